import gzip
import shutil

import pandas as pd
import pytest
from hospital import ENTRY, Hospital, build_of

from pipelines.errors import UserError


def contents(build):
    tables = build.source.tables
    return {
        name: pd.read_parquet(build.workspace.root / each.file) for name, each in tables.items()
    }


def files_read(build):
    return {name for name, table in build.source.tables.items() if not table.was_reused}


@pytest.mark.parametrize("form", ["plain", "lower case", "parquet", "parquet of text"])
def test_every_form_of_file_gives_the_same_tables(small_source, workspace, tmp_path, form):
    folder = tmp_path / "source [1] it's"
    folder.mkdir()
    for path in small_source.glob("*.csv.gz"):
        name, text = path.name.split(".")[0], gzip.decompress(path.read_bytes())
        if form == "plain":
            (folder / f"{name}.csv").write_bytes(text)
        elif form == "lower case":
            (folder / path.name.lower()).write_bytes(gzip.compress(text.lower()))
        elif form == "parquet":
            pd.read_csv(path, engine="pyarrow").to_parquet(folder / f"{name}.parquet")
        else:
            pd.read_csv(path, dtype=str).to_parquet(folder / f"{name}.PARQUET")
    expected = contents(build_of(small_source, workspace, "mrsa"))
    for name, table in contents(build_of(folder, workspace, "mrsa")).items():
        pd.testing.assert_frame_equal(table, expected[name])


def test_only_the_needed_items_and_columns_are_kept(workspace):
    hospital = Hospital().admit(1).chart(1, ENTRY, "Sinus rhythm", item=212)
    chart = contents(hospital.build(workspace))["chartevents"]
    assert chart["itemid"].tolist() == [211]
    assert "icustay_id" not in chart


def test_a_file_is_read_again_only_when_it_changes(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    assert files_read(build_of(source, workspace)) == {
        "patients",
        "admissions",
        "icustays",
        "chartevents",
    }
    assert files_read(build_of(source, workspace, "mrsa")) == {"microbiologyevents"}
    assert files_read(build_of(source, workspace, hours=24)) == set()

    chart = source / "CHARTEVENTS.csv"
    chart.write_text(chart.read_text().replace(",80,", ",81,"))
    build = build_of(source, workspace)
    assert files_read(build) == {"chartevents"}
    assert build.query("hourly_means")["value"].tolist() == [81]
    assert len(list(workspace.sources.rglob("chartevents*"))) == 1


def test_two_files_for_one_table_are_refused(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    shutil.copy(source / "PATIENTS.csv", source / "patients.csv.gz")
    with pytest.raises(UserError, match=r"PATIENTS\.csv and patients\.csv\.gz"):
        build_of(source, workspace)


def test_the_synthetic_source_has_mimics_traps(workspace):
    build = build_of("synthetic", workspace)
    assert build.source.is_synthetic
    assert len(build.query("attrition")) == 5
    assert build.query("reading_counts")["outcome"].nunique() == 4
    assert build.query("icu_stays")["age"].max() >= 300
    assert build.query("icu_stays")["admission_id"].duplicated().any()
    assert {211, 220045, 678, 223761} <= set(contents(build)["chartevents"]["itemid"])
