"""Spark gives DuckDB's results, under a time zone that has daylight saving."""

import pandas as pd
import pytest
from hospital import Sql, earlyward
from ward import ward_tables

from pipelines.runtime.errors import UserError
from pipelines.studies.steps.extract import CHECKS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        yield


@pytest.fixture(scope="module")
def demo(open_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "lake [1]"
    folder.mkdir()
    for path in (open_data / "mimic-iii-demo").glob("[!D]*.csv.gz"):
        table = pd.read_csv(path, low_memory=False)
        for name in table.filter(regex="(?i)(time|startdate)$"):
            table[name] = pd.to_datetime(table[name]).dt.as_unit(
                "ns" if "LAB" in path.name else "us"
            )
        if "LAB" in (name := path.name.split(".")[0]):
            table.to_parquet(folder / name, partition_cols=list(table.filter(regex="(?i)^flag$")))
        else:
            table.to_parquet(folder / f"{name}.parquet")
    return folder


def assert_same(source, workspace, task, names, **settings):
    found = Sql(source, workspace, task, engine="spark", **settings).queries(*names)
    assert not list(workspace.sources.glob("*/[cle]*vents.*")), "Events came to the driver."
    for name, expected in Sql(source, workspace, task, **settings).queries(*names).items():
        pd.testing.assert_frame_equal(found[name], expected, rtol=1e-12, obj=name)
    return found


def test_the_demo(demo, workspace):
    names = ("cohort", "hourly", "checked_cultures", *CHECKS)
    assert len(assert_same(demo, workspace, "mrsa", names, protocol="clinical")["cohort"]) == 118


def test_the_concepts(demo, workspace):
    found = assert_same(demo, workspace, "sepsis", ("kdigo_stages", "outcomes"), protocol="alarm")
    assert min(map(len, found.values())) > 40


@pytest.fixture
def ward(tmp_path):
    """Its first stay spans the hour that New York's clocks skip."""
    stays, events = ward_tables(40)
    shift = pd.Timestamp("2024-03-10 00:30") - stays["start_time"][0]
    stays.assign(start_time=stays["start_time"] + shift).to_csv(tmp_path / "stays.csv", index=False)
    (tmp_path / "events").mkdir()
    events = events.assign(time=events["time"] + shift, variable=events["variable"].str.upper())
    events.to_parquet(tmp_path / "events", partition_cols=["variable"])
    return tmp_path


@pytest.mark.parametrize("is_prediction", [False, True])
def test_own_tables_across_a_change_of_the_clocks(ward, workspace, is_prediction):
    names = ("cohort", "hourly")
    hourly = assert_same(ward, workspace, "sepsis", names, is_prediction=is_prediction)[names[1]]
    assert hourly["hour"][:8].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_the_command_is_quiet_and_a_damaged_part_is_refused(ward, workspace, capfd):
    extract = ["extract", "--source", ward, "--engine", "spark", "--workspace", workspace.root]
    assert earlyward(*extract).exit_code == 0
    max(ward.glob("events/*/*.parquet")).write_bytes(b"PAR1")
    with pytest.raises(UserError, match="Spark at local"):
        Sql(ward, workspace, "sepsis", engine="spark").query("cohort")
    assert capfd.readouterr().err == ""
