"""The log has each hour once, from what was known when it was issued, whatever goes wrong."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital, earlyward
from live_ward import COLUMNS, MODEL, LiveWard, at, charted_late
from onsets import hours, onset_tables
from pandas.testing import assert_frame_equal
from postgres import PASSWORD

from pipelines.api import predict
from pipelines.assets.graph import definitions_for
from pipelines.runtime.progress import unwatched
from pipelines.storage.trial import Trial
from pipelines.storage.workspace import Workspace
from pipelines.trials.step import step

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = MODEL.parents[1]


def small():
    return onset_tables(6, seed=2, prevalence=0.7)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_replay_logs_what_predict_gives_within_an_hour_of_each_row(begin, is_late):
    ward = begin(charted_late(small()) if is_late else small())
    ward.command("replay", "--until", at(20))
    ward.command("replay")
    log = ward.log
    assert_frame_equal(log[COLUMNS], ward.predict(), rtol=1e-9)
    assert log["alert"].any()
    start = log["stay_id"].map(ward.tables["stays"].set_index("stay_id")["start_time"])
    assert (log["issued_at"] == (start + hours(log["hour"] + 1)).dt.ceil("h")).all()


def test_steps_on_a_growing_export_log_what_a_replay_does(begin):
    live, past = begin(charted_late(small())), begin(charted_late(small()), name="past")
    for hour in np.arange(12.5, 17):
        live.step(hour)
    past.command("replay", "--from", at(12.5), "--until", at(16.5))
    assert_frame_equal(live.log, past.log, rtol=1e-9)
    assert "run live" in live.command("replay", fails=True)


def test_late_readings_change_later_risks_only_and_snoozing_follows_the_log(begin):
    """The export does not say when a reading came, so a late one falls into a logged hour."""
    tables = onset_tables(6, seed=2, prevalence=1)
    delay = hours(np.random.default_rng(0).uniform(0, 6, len(tables["events"])))
    tables["events"]["arrived"] = tables["events"]["time"] + delay
    ward, expected = begin(tables), []
    for hour in 3, 14, 21, 33, 90:
        ward.step(hour)
        new = ward.log.loc[lambda it, now=hour: it["issued_at"] == at(now), ["stay_id", "hour"]]
        expected.append(new.merge(ward.predict(at(hour)), how="left"))
    log = ward.log
    expected = pd.concat(expected).sort_values(["stay_id", "hour"], ignore_index=True)
    is_known = expected["risk"].notna()  # `predict` ends an open stay at the export's last reading.
    assert is_known.mean() > 0.9
    np.testing.assert_allclose(log["risk"][is_known], expected["risk"][is_known], rtol=1e-9)
    hindsight = ward.predict()
    assert_frame_equal(log[["stay_id", "hour"]], hindsight[["stay_id", "hour"]])
    assert not np.allclose(log["risk"], hindsight["risk"])
    for _, own in log.groupby("stay_id"):
        last = -99
        for row in own.itertuples():
            assert row.alert == (row.alarm and row.hour > last + 6)
            last = row.hour if row.alert else last


def test_the_first_step_logs_the_open_stays_alone(begin):
    ward = begin()
    ward.step(30)
    stays = ward.tables["stays"]
    is_open = (stays["start_time"] <= at(29)) & (stays["end_time"] > at(30))
    assert 0 < is_open.sum() < (stays["start_time"] <= at(29)).sum()
    assert {*ward.log["stay_id"]} == {*stays["stay_id"][is_open]}
    assert "Hours logged: 0." in ward.step(30)
    before = ward.log
    ward.command("step", "--now", at(25))
    assert_frame_equal(ward.log, before)


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_loses_and_doubles_nothing(begin, monkeypatch):
    whole, killed = begin(), begin(name="killed")
    trial, rename, n_kills = Trial(Workspace(killed.root), "killed"), Path.replace, 0

    def dying_after(n_writes):
        def replace(draft, path):
            if "sources" not in path.parts and not next(writes, False):
                raise Killed
            return rename(draft, path)

        writes = iter([True] * n_writes)
        return replace

    for hour, n_writes in (9, 1), (20, 0), (20, 1), (90, 1):
        whole.step(hour)
        killed.export(at(hour))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying_after(n_writes))
            with suppress(Killed):
                n_kills += 1
                step(trial, str(at(hour)), unwatched)
                n_kills -= 1
        if n_writes:
            killed.step(hour)
    assert n_kills == 4
    assert_frame_equal(killed.log, whole.log)


def test_two_steps_at_once_log_each_hour_once(begin):
    ward = begin()
    ward.step(1)
    ward.export(at(90))
    trial = Trial(Workspace(ward.root), ward.name)
    with ThreadPoolExecutor(2) as threads:
        done = list(threads.map(lambda _: step(trial, str(at(90)), unwatched)[0], range(2)))
    assert min(each.n_hours for each in done) == 0
    assert_frame_equal(ward.log[COLUMNS], ward.predict(), rtol=1e-9)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-400].rstrip())


def halve(path):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: len(lines) // 2]))


def test_a_source_that_is_down_or_half_written_changes_nothing(begin):
    ward = begin()
    ward.step(1)
    ward.step(16)
    before = ward.log
    for damage in os.remove, cut_off, halve, lambda path: path.write_text(""):
        damage(ward.export(at(18)) / "events.csv")
        ward.command("step", "--now", at(18), fails=True)
        assert_frame_equal(ward.log, before)
    ward.step(90)
    assert_frame_equal(ward.log[COLUMNS], ward.predict(), rtol=1e-9)


def test_a_loss_that_lasts_holds_the_trial_up_for_six_hours_only(begin):
    ward = begin()
    ward.step(1)
    ward.step(6)
    events = ward.tables["events"]
    ward.tables["events"] = events[events["time"] > at(5)]
    ward.export(at(7))
    ward.command("step", "--now", at(7), fails=True)
    assert "lost earlier readings" in ward.step(13)
    assert "lost" not in ward.step(14)
    assert ward.log.query("stay_id == 1")["hour"].tolist() == [*range(14)]


def test_stays_with_no_end_get_no_hours_that_predict_lacks(begin):
    tables = small()
    tables["stays"]["end_time"] = pd.NaT
    past, live = begin(tables, name="past"), begin(tables)
    past.command("replay")
    assert_frame_equal(past.log[COLUMNS], past.predict(), rtol=1e-9)
    live.step(3)
    live.export(at(5.5))
    live.command("step", "--now", at(800))  # The wrong month.
    assert len(live.log) == 6


def test_new_admissions_do_not_hide_a_dead_feed(begin):
    tables = small()
    tables["events"] = tables["events"][tables["events"]["time"] < at(10)]
    assert "quiet" in begin(tables).step(15.5)


def test_an_end_that_is_taken_back_doubles_no_hour(begin):
    tables = onset_tables(2, seed=2)
    for table in tables.values():
        for name in table.select_dtypes("datetime"):
            table[name] += hours(900 * (table["stay_id"] - 1))
    ward = begin(tables)
    ward.step(1)
    ward.step(40)
    tables["stays"].loc[0, "end_time"] = pd.NaT
    for hour in 909, 910:
        ward.step(hour)
    assert not ward.log.duplicated(["stay_id", "hour"]).any()


def test_bad_rows_are_counted_and_stop_no_bed(begin):
    ward = begin()
    ward.step(1)
    ward.export(at(90))
    with (ward.folder / "events.csv").open("a", encoding="latin-1") as file:
        file.write(f"1,05/06/2131 10:00,heart_rate,80\n1,{at(9)},temperature,37 °C\n")
        file.write(f"1,soon,heart_rate,80\n2,{at(9)},heart_rate\n2,{at(9)},heart_rate,9999\n")
    with (ward.folder / "stays.csv").open("a") as file:
        file.write(f"77,5,{at(3)},,60,F,North,0,\n77,6,{at(4)},,60,F,North,0,\n")
    said = ward.command("step", "--now", at(90))
    assert "could not be read: 4." in said
    assert "no plausible number: 1." in said
    assert "repeated id" in said
    assert_frame_equal(ward.log[COLUMNS], ward.predict(), rtol=1e-9)


def test_ids_that_become_text_leave_one_readable_log(begin):
    tables = small()
    for table in tables.values():
        table["stay_id"] = table["stay_id"].astype("str").replace("5", "=E5")
    ward = begin(tables)
    for hour in 1, 10, 90:
        ward.step(hour)
    assert_frame_equal(ward.log[COLUMNS], ward.predict(), rtol=1e-9)


def test_the_night_when_the_clocks_go_back(begin):
    tables = small()
    shift = pd.Timestamp("2031-10-25 22:00") - tables["stays"]["start_time"][0]
    for table in tables.values():
        for name in table.select_dtypes("datetime"):
            table[name] += shift
    ward = begin(tables, "--source-timezone", "Europe/Berlin")
    for now in "02:30", "02:10", "03:00":
        ward.command("step", "--now", f"2031-10-26 {now}")
    log = ward.log.query("stay_id == 1")
    assert log["issued_at"].dt.strftime("%H:%M").tolist() == [*["00:30"] * 4, "01:10", "02:00"]


def test_retraining_does_not_change_a_running_trial(begin, tmp_path):
    root = shutil.copytree(STORED / "format-2", tmp_path / "workspace")
    ward = begin(model="alarm")
    flags = "--source", ward.folder, "--output", tmp_path / "risks.parquet", "--workspace", root
    assert earlyward("predict", "alarm", *flags).exit_code == 0
    shutil.rmtree(root / "studies")
    ward.command("replay")
    assert_frame_equal(ward.log[COLUMNS], pd.read_parquet(tmp_path / "risks.parquet")[COLUMNS])
    assert (root / "trials/.gitignore").exists() or (root / ".gitignore").exists()


def test_mistakes_are_refused(begin):
    ward = begin()
    flags = "--source", ward.folder, "--model"
    assert "already a trial" in ward.command("start", *flags, MODEL, fails=True)
    assert "logged no hour" in ward.command("report", fails=True)
    ward.command("step", "--now", "yesterday-ish", fails=True)
    ward.command("step", "--now", "2131-05-17 12:00+02:00", fails=True)
    ward.command("replay", "--from", at(9), "--until", at(3), fails=True)
    ward.name = "other"
    window = STORED / "format-1/studies/clinical/models/1/model.safetensors"
    assert "for an alarm" in ward.command("start", *flags, window, fails=True)
    assert "cron" in ward.command("start", *flags, MODEL, "--schedule", "hourly", fails=True)
    assert "Choose shadow" in ward.command("step", fails=True)
    ward.name = "../up"
    ward.command("start", *flags, MODEL, fails=True)


def test_dagster_runs_a_step_and_shows_a_quiet_feed(begin):
    tables = onset_tables(1, seed=2)
    shift = pd.Timestamp.now().floor("s") - hours(12.5) - tables["stays"]["start_time"][0]
    tables["stays"] = tables["stays"].assign(start_time=at(0) + shift, end_time=pd.NaT)
    early = tables["events"][tables["events"]["time"] < at(5)]
    tables["events"] = early.assign(time=early["time"] + shift)
    ward = begin(tables, "--schedule", "5 * * * *")
    definitions = definitions_for(ward.root)
    schedule = definitions.resolve_schedule_def("step_trial_shadow_schedule")
    assert schedule.cron_schedule == "5 * * * *"
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    result = definitions.resolve_job_def(schedule.job_name).execute_in_process()
    assert len(ward.log) == 5  # With no time zone, the clock alone does not end an hour.
    [check] = result.get_asset_check_evaluations()
    assert not check.passed
    sensor = definitions.resolve_sensor_def("watch_trials")
    with dg.build_sensor_context(resources=definitions.resources) as context:
        seen = sensor(context)
    assert "quiet" in seen.asset_events[0].metadata["feed"].text


MAPPING = """
[stays]
table = "stays"
stay_id = "stay_id"
subject_id = "subject_id"
start_time = "start_time"
end_time = "end_time"
age = "age"
sex = "sex"

[[events]]
table = "events"
stay_id = "stay_id"
time = "time"
variable = "variable"
value = "value"
"""


def test_a_mapped_database_gives_the_log_that_its_files_do(begin, server, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    ward, names = begin(), small()["events"]["variable"].unique()
    variables = ", ".join(f'{name} = "{name}"' for name in names)
    (mapping := tmp_path / "ward.toml").write_text(f"{MAPPING}variables = {{ {variables} }}")
    url = server.load("live_ward", {"public": ward.folder})
    ward.name, ward.trial = "database", ward.trial.with_name("database")
    ward.command("start", "--model", MODEL, "--source", url, "--mapping", mapping)
    ward.command("step", "--now", at(1))
    ward.command("step", "--now", at(90))
    assert_frame_equal(ward.log[COLUMNS], ward.predict(), rtol=1e-9)


def test_mimic_in_a_database_is_followed_on_the_server(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    hospital = Hospital().admit(1).admit(2, entered=None).stay(2, 20, ENTRY, ENTRY + 3 * HOUR)
    files = hospital.chart(1, ENTRY + 4 * HOUR, 150).write(tmp_path / "files")
    ward = LiveWard(None, tmp_path, "mimic")
    ward.command("start", "--model", MODEL, "--source", server.load("live", {"mimiciii": files}))
    for hour in 2, 4, 5:
        ward.command("step", "--now", ENTRY + hour * HOUR)
    expected = predict(MODEL, files).query("hour < 5").reset_index(drop=True)
    assert_frame_equal(ward.log[COLUMNS], expected[COLUMNS], rtol=1e-9)
