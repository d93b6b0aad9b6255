"""Wall-clock times, the end of a day, and dates without a time."""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hospital import HOUR, Hospital, Sql
from reading_files import (
    FORMS,
    LONG,
    MAPPED_STAYS,
    STAYS,
    columns,
    events_as,
    folder_with,
    rows_of,
    utc,
)

from pipelines.runtime.errors import UserError
from pipelines.serving.new_source import as_written, settled
from pipelines.sources.formats.clocks import to_utc, wall_clock

BERLIN = {"timezone": "Europe/Berlin"}
EVENTS = "stay_id,time,variable,value\n1,2024-03-01 09:00,heart_rate,80\n"


def events_at(times, more=""):
    header = "stay_id,time,variable,value" + ",known_time" * bool(more)
    return header + "".join(f"\n1,{time},heart_rate,80{more}" for time in times)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("has_offset", [False, True])
def test_readings_across_both_clock_changes(form, has_offset, tmp_path):
    times = {
        "2024-03-31 01:59": "03-31 00:59",
        "2024-03-31 02:30": None,
        "2024-03-31 03:00": "03-31 01:00",
        "2024-10-27 01:59": "10-26 23:59",
        "2024-10-27 02:30": None,
        "2024-10-27 03:00": "10-27 02:00",
    } | ({"2024-10-27 02:30+01:00": "10-27 01:30"} if has_offset else {})
    assert utc(events_as(form, tmp_path, events_at(times), **BERLIN), "time") == [*times.values()]


@pytest.mark.parametrize("form", FORMS)
def test_a_result_of_the_repeated_hour_is_known_at_the_later_time(form, tmp_path):
    text = events_at(["2024-10-27 01:00"], ",2024-10-27 02:30")
    assert utc(events_as(form, tmp_path, text, **BERLIN), "known_time") == ["10-27 01:30"]


@pytest.mark.parametrize("zone", ["Europe/Dublin", "America/St_Johns", "Australia/Lord_Howe"])
def test_a_year_of_times_agrees_with_pandas(zone):
    wall = pd.date_range("2024-01-01", "2025-01-01", freq="7min", unit="us")
    expected = wall.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    found = to_utc(pa.array(wall), zone)
    np.testing.assert_array_equal(found.to_numpy(zero_copy_only=False), expected)
    back = wall_clock(found, zone).drop_null()
    np.testing.assert_array_equal(back.to_numpy(), wall[expected.notna()])


def stays_as(form, root, text, keys="", **files):
    if form == "mapping":
        mapping = MAPPED_STAYS + keys + LONG
        return folder_with(root, visits_csv=text, obs_csv=EVENTS, mapping_toml=mapping, **files)
    return folder_with(root, stays_csv=text, events_csv=EVENTS)


OUTCOME = 'end_time = "end_time"\ndied = "died"\ndied_time = "died_time"\n'
HEADER = "stay_id,subject_id,start_time,end_time,died,died_time\n"


@pytest.mark.parametrize("form", ["csv", "mapping"])
def test_a_stay_keeps_its_unclear_times(form, tmp_path):
    text = HEADER + "".join(
        f"{n},{n},{time},{time},1,{time}\n"
        for n, time in enumerate(["2024-10-27 02:30", "2024-03-31 02:20"])
    )
    rows = rows_of(stays_as(form, tmp_path, text, keys=OUTCOME), "stays", "died", **BERLIN)
    assert utc(rows, "start_time") == utc(rows, "onset") == ["10-27 00:30", "03-31 01:00"]
    assert utc(rows, "end_time") == ["10-27 01:30", "03-31 01:00"]


@pytest.mark.parametrize("form", ["csv", "mapping"])
def test_an_onset_is_a_date_by_the_wall_clock(form, tmp_path):
    onsets = {
        "2024-03-02": 1,
        "2 Mar 2024": 1,
        "2024-03-02 00:00:00": 1,
        "2024-03-02T00:00+01:00": 1,
        "2024-03-01T23:00Z": 1,
        "2024-03-02 12:00 AM": 1,
        "2024-03-02 01:00": 0,
        "2024-03-02 10:00:00": 0,
        "2024-03-02 00:00:01": 0,
        "2024-03-02 24:00": 0,
        "": None,
    }
    text = HEADER + "".join(f"{n},{n},2024-03-01 08:00,,1,{t}\n" for n, t in enumerate(onsets))
    rows = rows_of(stays_as(form, tmp_path, text, keys=OUTCOME), "stays", "died", **BERLIN)
    assert rows["onset_is_date"].to_pylist() == [*onsets.values()]


def test_typed_onsets_are_dates_in_their_own_zone(tmp_path):
    times = pd.to_datetime(["2024-03-02 00:00", "2024-03-02 01:00"]).tz_localize("Europe/Berlin")
    stays = {"stay_id": [1, 2], "subject_id": [1, 2], "start_time": times, "died_time": times}
    folder = folder_with(tmp_path, events_csv=EVENTS)
    pd.DataFrame(stays | {"died": 1}).to_parquet(folder / "stays.parquet")
    rows = rows_of(folder, "stays", "died")
    assert rows["onset_is_date"].to_pylist() == [1, 0]
    assert utc(rows, "onset") == ["03-01 23:00", "03-02 00:00"]


def test_a_birthday_goes_by_the_wall_clock(tmp_path):
    text = "stay_id,subject_id,start_time,born\n"
    text += "1,1,2024-07-02 00:30,2006-07-02\n2,2,2024-07-01 23:30,2006-07-02\n"
    folder = stays_as("mapping", tmp_path, text, keys='birth_date = "born"\n')
    assert rows_of(folder, "stays", **BERLIN)["age"].to_pylist() == [18, 17]


@pytest.mark.parametrize("form", ["csv", "mapping"])
def test_dates_alone_are_refused_in_any_zone(form, tmp_path):
    with pytest.raises(UserError, match="no time of day"):
        events_as(form, tmp_path, events_at(["2024-03-01", "2024-03-02"]), **BERLIN)


@pytest.mark.parametrize("form", FORMS)
def test_24_00_is_the_next_midnight(form, tmp_path):
    times = ["2024-03-01 09:24:00", "2024-02-29 24:00", "2024-12-31T24:00:00", "30.03.2024 24:00"]
    rows = events_as(form, tmp_path, events_at(times), timezone="UTC")
    assert utc(rows, "time") == ["03-01 09:24", "03-01 00:00", "01-01 00:00", "03-31 00:00"]


def test_a_time_after_24_00_is_refused(tmp_path):
    with pytest.raises(UserError, match="row 2, column time"):
        events_as("csv", tmp_path, events_at(["2024-03-01 24:15"]))


def test_the_register_has_every_row(tmp_path):
    deaths = "subject_id,time\n1,2024-03-01\n,2024-03-02 10:00\n9,\n"
    keys = 'died = { table = "deaths.csv" }\n'
    folder = stays_as("mapping", tmp_path, STAYS, keys=keys, deaths_csv=deaths)
    rows = rows_of(folder, "register", "died", **BERLIN)
    assert columns(rows, "subject_id", "is_date") == [("1", 1), (None, 0), ("9", None)]
    assert utc(rows, "time") == ["02-29 23:00", "03-02 09:00", None]
    (folder / "deaths.csv").write_text("subject_id,time\n")
    assert len(rows_of(folder, "register", "died", **BERLIN)) == 0


def test_an_onset_that_is_looked_up_may_be_the_day_of_entry(tmp_path):
    keys = 'died = "died"\ndied_time = { table = "deaths.csv" }\n'
    deaths = "subject_id,time\n1,2024-02-29\n1,2024-03-01\n1,2024-03-05\n"
    folder = stays_as("mapping", tmp_path, STAYS, keys=keys, deaths_csv=deaths)
    rows = rows_of(folder, "stays", "died")
    assert columns(rows, "onset", "onset_is_date") == [(pd.Timestamp("2024-03-01"), 1)]


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("spark", marks=pytest.mark.slow)])
def test_the_hours_of_a_stay_are_true_hours(workspace, tmp_path, engine):
    folder = folder_with(tmp_path, stays_csv=STAYS.replace("03-01 08:00", "03-31 00:00"))
    times = pd.to_datetime(["2024-03-31 01:30", "2024-03-31 03:30"])
    events = {"stay_id": 1, "time": times, "variable": "heart_rate", "value": [101.0, 102.0]}
    pd.DataFrame(events).to_parquet(folder / "events.parquet")
    settings = {"source_timezone": "Europe/Berlin", "engine": engine}
    hourly = Sql(folder, workspace, "died", True, **settings).query("hourly")
    assert hourly[["hour", "value"]].to_numpy().tolist() == [[1, 101], [2, 102]]


def test_shifted_dates_cross_no_clock_change(workspace):
    entered = datetime(2150, 3, 29, 0, 10)
    hospital = Hospital().admit(1, entered=entered, charted=False).chart(1, entered + 2 * HOUR, 80)
    assert to_utc(pa.array([entered + 2 * HOUR]), "Europe/Berlin").null_count == 1
    sql = hospital.sql(workspace, is_prediction=True, source_timezone="Europe/Berlin")
    assert sql.query("hourly").query("variable == 'heart_rate'")["hour"].tolist() == [2]


def test_the_zone_of_a_study_is_the_default_for_new_stays():
    stored = {"source_timezone": "Europe/Berlin"}
    assert settled(as_written(None, None, None, None), stored)[0].timezone == "Europe/Berlin"
    assert settled(as_written(None, None, "Asia/Tokyo", None), stored)[0].timezone == "Asia/Tokyo"
    with pytest.raises(UserError, match="source_timezone"):
        settled(as_written(None, None, "Berlin", None))
