"""An export with a mapping gives what clean tables give, or an error that names the cause."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tomlkit
from exports import clean_tables, exported, write_export
from hospital import Sql, earlyward
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from onsets import ALARM, write
from postgres import PASSWORD

from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import Workspace

TABLES = clean_tables(12)
FORMS = st.sampled_from(["xlsx", "parquet", "utf-8", "cp1252", "utf-16"])


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    return Sql(write(TABLES, root / "ward"), Workspace.open(root / "w"), **ALARM).queries(
        "cohort", "hourly"
    )


def assert_clean(sql, expected):
    found = sql.queries("cohort", "hourly", "checked_readings")
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, rtol=1e-9)
    assert found["checked_readings"]["n_not_mapped"].sum() == 5


@settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.tuples(FORMS, FORMS, FORMS))
def test_any_export_gives_the_clean_cohort_and_hourly_values(
    expected, tmp_path_factory, seed, forms
):
    root = tmp_path_factory.mktemp("export")
    folder = write_export(*exported(TABLES, np.random.default_rng(seed)), root / "ward", forms)
    assert_clean(Sql(folder, Workspace.open(root / "w"), **ALARM), expected)


def test_the_same_export_on_postgres(expected, server, workspace, tmp_path, monkeypatch):
    frames, parts = exported(TABLES, np.random.default_rng(1))
    server.execute("postgres", "CREATE DATABASE export")
    for (name, frame), part in zip(frames.items(), parts, strict=True):
        frame.to_sql(
            name, f"postgresql+psycopg2://admin@127.0.0.1:{server.port}/export", index=False
        )
        part["table"] = f"public.{name}"
    server.execute("export", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    (mapping := tmp_path / "m.toml").write_text(
        tomlkit.dumps({"stays": parts[0], "events": parts[1:]})
    )
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert_clean(
        Sql(server.url("export", password=None), workspace, mapping=str(mapping), **ALARM), expected
    )


@pytest.fixture
def export(tmp_path):
    return write_export(
        *exported(TABLES, np.random.default_rng(0)), tmp_path / "ward", ["xlsx", "xlsx", "cp1252"]
    )


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("start_time =", "start_tme =", "The nearest is 'start_time'"),
        ("variable =", "varable =", "The nearest is 'variable'"),
        ('"Pulse"', '"Puls"', "no column 'Puls'. The nearest is 'Pulse'"),
        ("admissions.xlsx#data", "admissions.xlsx#dta", "no sheet 'dta'. The nearest is 'Data'"),
        ("admissions.xlsx#data", "admissions.xlsx", "has several sheets"),
        ("labs.csv", "lab.csv", "The nearest is 'labs.csv'"),
        ('"crea"', '{ name = "crea", unit = "umol/m" }', "cannot be in 'umol/m'. The nearest is"),
        ('"crea"', '"craa"', "no 'craa' in its column Test. The nearest is 'crea'"),
        ("heart_rate =", "heart_rte =", "The nearest is 'heart_rate'"),
        ('"cp1252"', '"utf-8"', "state its `encoding`"),
        ('"cp1252"', '"windoze"', "encoding: give a name"),
        ('"ICU In"', '"Gender"', "row 4, column Gender, is not a date"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(export, workspace, right, wrong, said):
    text = (export / "mapping.toml").read_text()
    assert right in text
    (export / "mapping.toml").write_text(text.replace(right, wrong))
    with pytest.raises(UserError, match=re.escape(said)):
        Sql(export, workspace, **ALARM).query("cohort")


def edit_sheet(export, change):
    book = openpyxl.load_workbook(export / "observations.xlsx")
    sheet = book["Data"]
    change(sheet, [cell.value for cell in sheet[3]].index("Pulse") + 1)
    book.save(export / "observations.xlsx")


def merge_sideways(sheet, pulse):
    sheet.insert_cols(pulse + 1)
    sheet.cell(9, pulse + 1, 70)
    sheet.merge_cells(start_row=3, end_row=3, start_column=pulse, end_column=pulse + 1)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda sheet, pulse: sheet.cell(9, pulse, "#DIV/0!"),
            "row 9, column Pulse, holds the formula error",
        ),
        (lambda sheet, pulse: sheet.cell(9, pulse, "=70+1"), "a formula with no result"),
        (lambda sheet, pulse: sheet.cell(2**16, pulse, 70), "Excel's limit"),
        (merge_sideways, "may be merged"),
    ],
)
def test_what_a_spreadsheet_can_hide_is_named(export, workspace, change, said):
    edit_sheet(export, change)
    with pytest.raises(UserError, match=said):
        Sql(export, workspace, **ALARM).query("cohort")


def test_a_heading_that_is_merged_downward_is_read(export, workspace, expected):
    def merge(sheet, pulse):
        sheet.cell(2, pulse, "Pulse")
        sheet.merge_cells(start_row=2, end_row=3, start_column=pulse, end_column=pulse)

    edit_sheet(export, merge)
    assert_clean(Sql(export, workspace, **ALARM), expected)


def test_inspect_drafts_a_mapping_and_shows_no_patients_value(export):
    (export / "mapping.toml").unlink()
    (export / "notes.csv").write_text("7001,Smith,very ill\n7002,Jones,well\n")
    said = earlyward("inspect", export).output
    draft = tomlkit.parse(said[said.index("# A draft") :])
    assert draft["stays"]["start_time"] == "ICU In"
    assert draft["stays"]["shock"] == "Shock?"
    assert draft["events"][-1]["variables"]["heart_rate"] == "Pulse"
    assert "# guessed" in said
    assert not re.search(r"Smith|7001|2131|North|TSH", said)
