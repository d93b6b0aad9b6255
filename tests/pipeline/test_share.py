"""What `earlyward share` packs may leave the hospital, and reproduces the study."""

import re
import shutil
import tomllib
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hospital import earlyward
from onsets import ALARM, BRIEF, onset_tables

from pipelines.api import run
from pipelines.config.mapping import Mapping
from pipelines.config.study import SETTINGS, Study
from pipelines.sharing import archive as share
from pipelines.sharing.archive import shared_label, shared_mapping
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace

FIRST_ID = 73_000_000


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_archive_has_no_patient_or_place_and_every_setting_of_its_results(tmp_path):
    source, root, path = tmp_path / "secret-ward", tmp_path / "workspace", tmp_path / "study.zip"
    source.mkdir()
    for name, table in onset_tables(400, first_id=FIRST_ID).items():
        table.to_parquet(source / f"{name}.parquet")
    others = [str(source), str(tmp_path / "secret-and-gone")]
    found = run(
        "shock", source, workspace=root, repeats=1, training=BRIEF, validate_on=others, **ALARM
    )
    (found.folder / "notes.csv").write_text("secret")
    workspace = Workspace.open(root)
    trained = workspace.study("shock")
    workspace.save_study("shock", {"seed": 5})
    for _ in range(2):
        result = earlyward("share", "shock", "--output", path, "--workspace", root)
        assert result.exit_code == 0, result.output

    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        assert {each.date_time[0] for each in archive.infolist()} == {1980}
        archive.extractall(copy := tmp_path / "copy")
    assert {"report.html", "validation.html", "external/1/report.html"} <= {*files}
    assert {Path(name).suffix for name in files} == {
        ".html", ".csv", ".svg", ".pdf", ".toml", ".txt",
    }  # fmt: skip
    fingerprint = Registry(workspace, "shock").read().kept[-1].fingerprint
    private = (
        rf"secret|{re.escape(tmp_path.name)}|{fingerprint}|(?<![\d.])7[34]000\d{{3}}\b|2131-\d\d-"
    )
    for name, content in files.items():
        assert not re.search(private.encode(), content), name
    assert f"pandas=={pd.__version__}\n" in files["constraints.txt"].decode()
    assert Workspace.open(copy).study("shock") == trained.model_copy(
        update={"source": "PATH/TO/SOURCE", "validate_on": []}
    )


def test_results_of_an_earlier_release_are_not_shared(tmp_path):
    root = shutil.copytree(Path(__file__).parents[1] / "stored/format-2", tmp_path / "workspace")
    (root / "studies/alarm/report.html").write_text("under 11 of 414,399")
    result = earlyward("share", "alarm", "--output", tmp_path / "all.zip", "--workspace", root)
    assert (result.exit_code, (tmp_path / "all.zip").exists()) == (1, False)


def test_every_setting_is_shared_or_known_to_stay():
    places = {"source", "schema", "mapping", "spark_master", "validate_on", "adapted_from"}
    others = {"label", "own_variables", "expectations", "data_docs", *Study.OF_OPERATION}
    reworked = {"cohort", "first_of", "sources"}  # Written without their SQL or their paths.
    assert {*SETTINGS} - share._SETTINGS == places | others | reworked


def test_a_label_keeps_its_rule_and_loses_its_comments_and_ids():
    shared = shared_label(
        "-- Dr Jones, /data/icu\n"
        "SELECT stay_id, min(hour) FROM m WHERE value > 130 AND hour < :hours "
        "AND m.stay_id NOT IN (7001, 7002) AND subject_id <> '7003' "
        "AND stay_id IN (SELECT stay_id FROM m WHERE value < 90) "
        "AND stay_id NOT IN (SELECT * FROM (VALUES (7004))) GROUP BY 1"
    )
    assert re.findall(r"\d+|Jones|icu|hours", shared) == ["130", "hours", "90", "1"]


def test_a_mapping_keeps_its_columns_and_loses_its_comments_folders_and_ids():
    shared = shared_mapping("""
        [stays]  # From Dr Jones
        table = "/home/jones/adt.csv"
        subject_id = "MRN"
        start_time = "In"
        where = {mrn = ["7001"], Ward = "ICU"}
        shock = {table = "../jones/shock.csv"}
        [[events]]
        table = "labs/all.csv"
        subject_id = "MRN"
        time = "At"
        variables.heart_rate = "HR"
    """)
    assert not re.search("(?i)jones|7001", shared)
    mapping = Mapping.model_validate(tomllib.loads(shared))
    assert [each.table for each in mapping.parts()] == ["adt.csv", "labs/all.csv", "shock.csv"]
    assert mapping.stays.where["Ward"] == ["ICU"]
