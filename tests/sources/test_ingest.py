import gzip
import os
import shutil

import pandas as pd
import pytest
from filelock import FileLock
from hospital import ENTRY, Hospital, Sql, earlyward

from pipelines.runtime.errors import UserError


def stored(workspace):
    """Each ingested table's file, and which writing of it that is."""
    paths = workspace.sources.glob("*/*.parquet")
    return {path.name.split(".")[0]: (path, path.stat().st_ino) for path in paths}


def tables_read(source, workspace, **settings):
    before = stored(workspace)
    Sql(source, workspace, **settings).query("cohort")
    return {name for name, file in stored(workspace).items() if before.get(name) != file}


@pytest.mark.parametrize("form", ["plain", "lower case", "parquet", "parquet of text", "parts"])
def test_every_form_of_file_gives_the_same_results(small_source, workspace, tmp_path, form):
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
        elif form == "parquet of text":
            pd.read_csv(path, dtype=str).to_parquet(folder / f"{name}.PARQUET")
        else:
            (folder / name).mkdir()
            for part in range(2):
                rows = pd.read_csv(path, engine="pyarrow")[part::2]
                rows.to_parquet(folder / name / f"part-{part}.parquet", index=False)
    expected, found = (
        Sql(source, workspace, "mrsa", protocol="clinical").queries("cohort", "hourly")
        for source in (small_source, folder)
    )
    found["cohort"]["care_unit"] = found["cohort"]["care_unit"].str.upper()
    for name, table in found.items():
        pd.testing.assert_frame_equal(table, expected[name])


def test_only_the_needed_items_and_columns_are_kept(workspace):
    Hospital().admit(1).chart(1, ENTRY, "Sinus rhythm", item=212).sql(workspace).query("cohort")
    chart = pd.read_parquet(stored(workspace)["chartevents"][0])
    is_counted = chart["unread_rows"].notna()
    assert chart["itemid"][~is_counted].tolist() == [211]
    assert chart[is_counted].dropna(axis=1).to_numpy().tolist() == [[212, 1]]
    assert "icustay_id" not in chart


def test_a_file_is_read_again_only_when_it_changes(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    assert tables_read(source, workspace) == {"patients", "admissions", "icustays", "chartevents"}
    assert tables_read(source, workspace, task="mrsa") == {"microbiologyevents"}
    assert tables_read(source, workspace, hours=24) == set()
    assert tables_read(source, workspace, protocol="clinical") == {"labevents"}

    chart = source / "CHARTEVENTS.csv"
    chart.write_text(chart.read_text().replace(",80,", ",81,"))
    assert tables_read(source, workspace) == {"chartevents"}
    assert Sql(source, workspace).query("hourly")["value"].tolist() == [81]
    assert len(list(workspace.sources.rglob("chartevents*"))) == 1


def test_pruning_spares_what_is_in_use_and_loses_nothing(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    tables_read(source, workspace, task="mrsa")
    for path, _ in stored(workspace).values():
        os.utime(path, (0, 0))
    with FileLock(path.parent / ".lock"):
        assert "deleted: 0" in earlyward("prune", "--workspace", workspace.root).output
    assert tables_read(source, workspace) == set()
    assert "deleted: 1" in earlyward("prune", "--workspace", workspace.root).output
    assert tables_read(source, workspace, task="mrsa") == {"microbiologyevents"}
    earlyward("prune", "--days", 0, "--workspace", workspace.root)
    assert stored(workspace) == {}


def test_a_column_is_required_only_by_the_studies_that_use_it(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    chart = source / "CHARTEVENTS.csv"
    pd.read_csv(chart).drop(columns="STORETIME").to_csv(chart, index=False)
    assert len(Sql(source, workspace).query("cohort")) == 1
    with pytest.raises(UserError, match=r"CHARTEVENTS\.csv.*no column storetime"):
        Sql(source, workspace, protocol="clinical").query("cohort")


def test_two_files_for_one_table_are_refused(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    shutil.copy(source / "PATIENTS.csv", source / "patients.csv.gz")
    with pytest.raises(UserError, match=r"PATIENTS\.csv and patients\.csv\.gz"):
        Sql(source, workspace).query("cohort")


def test_the_synthetic_source_has_mimics_traps(workspace):
    results = Sql("synthetic", workspace).queries("left_out", "reading_counts", "icu_stays")
    assert results["left_out"]["rule"].nunique() == 4
    assert results["reading_counts"]["outcome"].nunique() == 5
    assert results["icu_stays"]["age"].max() >= 300
    assert results["icu_stays"]["admission_id"].duplicated().any()
    itemids = pd.read_parquet(stored(workspace)["chartevents"][0])["itemid"]
    assert {211, 220045, 678, 223761} <= set(itemids)


def test_an_extractions_working_files_go_with_it_and_a_killed_ones_are_never_read(
    small_source, workspace
):
    sql = Sql(small_source, workspace, protocol="clinical")
    with sql.reading() as reading:
        expected = reading.query("checked_readings")
        [kept] = workspace.sources.glob("*/.spill/judged_readings_*.parquet")
    assert not kept.parent.exists()

    kept.parent.mkdir()
    kept.write_bytes(b"PAR1")
    assert sql.query("checked_readings")["n_rows"].sum() == expected["n_rows"].sum()
    assert not kept.parent.exists()
