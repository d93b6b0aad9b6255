"""Schedules, sensors and dead runs, without the daemon."""

import os
import time

import dagster as dg
import pytest
import sqlalchemy
from ward import write_ward

from pipelines.assets import retraining
from pipelines.assets.liveness import alive, close_dead_runs
from pipelines.assets.step import Settings
from pipelines.definitions import defs
from pipelines.errors import UserError
from pipelines.launch import open_instance
from pipelines.study import parse_study


@pytest.fixture
def instance(workspace, tmp_path):
    workspace.save_study("ward", {"source": str(write_ward(tmp_path / "export")), "task": "sepsis"})
    with open_instance(workspace, ["ward"]) as opened:
        yield opened


def test_each_sound_study_has_its_own_schedule(workspace):
    workspace.save_study("a-b", {"task": "mrsa"})
    workspace.save_study("a_b", {"task": "mrsa", "schedule": "5 4 1 * *", "timezone": "Asia/Tokyo"})
    with workspace.studies_file.open("a") as file:
        file.write("[studies.mistaken]\nhours = 0\n")
    weekly, monthly = (
        retraining.schedule_for(*each) for each in retraining.studies_in(workspace.root)
    )
    assert (weekly.name, weekly.cron_schedule) == ("retrain_a_b", "0 3 * * 1")
    assert (monthly.cron_schedule, monthly.execution_timezone) == ("5 4 1 * *", "Asia/Tokyo")
    assert weekly.name != monthly.name
    assert weekly.default_status == dg.DefaultScheduleStatus.STOPPED


@pytest.mark.parametrize(
    "wrong", [{"schedule": "weekly"}, {"schedule": "0 25 * * *"}, {"timezone": "Mars/Olympus"}]
)
def test_a_wrong_schedule_is_named(wrong):
    with pytest.raises(UserError, match=f"{next(iter(wrong))}: .*such as"):
        parse_study("a", {"task": "mrsa", **wrong})


def test_the_sensor_waits_until_writing_stops_and_tries_each_state_once(
    workspace, instance, tmp_path, monkeypatch
):
    sensor = retraining.sensor_for("ward", workspace.study("ward"))
    settings = Settings(workspace=str(workspace.root))
    context = dg.build_sensor_context(instance, resources={"settings": settings})
    start = time.time()

    def asks_for_a_run(seconds):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: start + seconds)
            return isinstance(sensor(context), dg.RunRequest)

    assert not asks_for_a_run(0)
    write_ward(tmp_path / "export", 201)
    assert [asks_for_a_run(seconds) for seconds in (601, 1200, 1202, 2000)] == [0, 0, 1, 0]
    write_ward(tmp_path / "export", 202)
    assert [asks_for_a_run(seconds) for seconds in (2001, 2602)] == [0, 1]


def test_only_a_run_whose_process_is_gone_is_closed(workspace, instance):
    job = defs.resolve_job_def("run_study")
    run = instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
    with alive(workspace, run.run_id):
        os.utime(workspace.dagster_home / "alive" / run.run_id, (0, 0))
        close_dead_runs(workspace, instance)
        assert not instance.get_run_by_id(run.run_id).is_finished
    close_dead_runs(workspace, instance)
    assert instance.get_run_by_id(run.run_id).is_failure
    assert list((workspace.dagster_home / "alive").iterdir()) == []


def test_a_history_that_a_kill_left_half_made_is_made_again(workspace):
    def die(connection, cursor, statement, *_):
        if "CREATE TABLE dynamic_partitions" in statement:
            raise KeyboardInterrupt

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", die)
    try:
        with pytest.raises(KeyboardInterrupt):
            open_instance(workspace, ["ward"])
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", die)
    with open_instance(workspace, ["ward"]) as instance:
        assert instance.get_dynamic_partitions("studies") == ["ward"]
