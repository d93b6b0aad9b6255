"""Schedules, sensors and dead runs, without the daemon."""

import os
import re
import threading
import time
from pathlib import Path

import dagster as dg
import pytest
import sqlalchemy
from hypothesis import given, settings
from hypothesis import strategies as st
from ward import write_ward

from pipelines.assets import liveness, retraining
from pipelines.assets.graph import definitions_for
from pipelines.assets.housekeeping import housekeeping
from pipelines.assets.launch import open_instance
from pipelines.assets.liveness import alive, close_dead_runs
from pipelines.assets.resources import Settings
from pipelines.config.study import parse_study
from pipelines.definitions import defs
from pipelines.runtime.errors import UserError


@pytest.fixture
def instance(workspace, tmp_path):
    workspace.save_study("ward", {"source": str(write_ward(tmp_path / "export")), "task": "sepsis"})
    with open_instance(workspace, ["ward"]) as opened:
        yield opened


def test_each_study_without_a_mistake_has_its_own_schedule(workspace):
    workspace.save_study("a-b", {"task": "mrsa"})
    workspace.save_study("a_b", {"task": "mrsa", "schedule": "5 4 1 * *", "timezone": "Asia/Tokyo"})
    with workspace.studies_file.open("a") as file:
        file.write("[studies.mistaken]\nhours = 0\n")
    definitions = definitions_for(workspace.root)
    weekly, monthly = definitions.schedules
    said = {sensor.name: sensor.description for sensor in definitions.sensors}
    for sensor in "watch_mistaken", "MISTAKE_IN_STUDIES_TOML":
        assert re.search("hours: .*line [0-9]+", said[sensor])
    assert (weekly.name, weekly.cron_schedule) == ("retrain_a_b", "0 3 * * 1")
    assert (monthly.cron_schedule, monthly.execution_timezone) == ("5 4 1 * *", "Asia/Tokyo")
    assert weekly.name != monthly.name
    assert weekly.default_status == dg.DefaultScheduleStatus.STOPPED


@pytest.mark.parametrize(
    "wrong",
    [
        {"schedule": "weekly"},
        {"schedule": "0 25 * * *"},
        {"schedule": "0 3 * * 5L"},
        {"schedule": "0 3 LW * *"},
        {"timezone": "Mars/Olympus"},
    ],
)
def test_a_wrong_schedule_is_named(wrong):
    with pytest.raises(UserError, match=f"{next(iter(wrong))}: .*such as"):
        parse_study("a", {"task": "mrsa", **wrong})


FIELDS = """
    * 0 1 7 2 30 31 1-5 5-1 */2 1/2 1-5/2 */90 1,3 L l LW 5L L5 1,L 5#2 5#2,1 1W ? H R
    mon MON-FRI SUN-SAT feb
"""
FIELD = st.sampled_from(FIELDS.split())


@pytest.mark.filterwarnings("ignore:Found a cron schedule with an interval")
@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["0 3", "*/5 *", "0 1-5/2", "59 23"]), FIELD, st.just("*") | FIELD, FIELD)
def test_a_schedule_that_is_accepted_is_one_that_dagster_loads(clock, day, month, weekday):
    try:
        study = parse_study("a", {"task": "mrsa", "schedule": f"{clock} {day} {month} {weekday}"})
    except UserError:
        return
    schedule = dg.ScheduleDefinition("a", cron_schedule=study.schedule, job_name="run_study")
    assert schedule.cron_schedule == study.schedule


def test_the_sensor_waits_until_writing_stops_and_tries_each_state_once(
    workspace, instance, tmp_path, monkeypatch
):
    sensor = retraining.sensor_for(workspace.studies(), "ward")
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


@pytest.mark.parametrize(
    ("source", "expected"), [("postgresql://reader@127.0.0.1/ward", [60, 121]), ("export", [])]
)
def test_a_database_that_is_never_quiet_is_retrained_and_growing_files_are_not(
    workspace, instance, monkeypatch, source, expected
):
    workspace.save_study("ward", {"source": source, "settle_seconds": 600})
    sensor = retraining.sensor_for(workspace.studies(), "ward")
    settings = Settings(workspace=str(workspace.root))
    context = dg.build_sensor_context(instance, resources={"settings": settings})
    start, asked = time.time(), []
    for minute in range(125):
        with monkeypatch.context() as patch:
            patch.setattr(retraining, "source_state", lambda run, minute=minute: str(minute))
            patch.setattr(time, "time", lambda minute=minute: start + 60 * minute)
            asked += [minute] * isinstance(sensor(context), dg.RunRequest)
    assert asked == expected


def test_a_schedules_tick_asks_for_a_run_unless_one_is_under_way(workspace, instance):
    definitions = definitions_for(workspace.root)
    repository = definitions.get_repository_def()

    def tick():
        resources = {"settings": Settings(workspace=str(workspace.root))}
        with dg.build_schedule_context(instance, None, resources, repository) as context:
            return repository.get_schedule_def("retrain_ward").evaluate_tick(context)

    [request] = tick().run_requests
    assert request.partition_key == "ward"
    job, started = definitions.resolve_job_def("run_study"), dg.DagsterRunStatus.STARTED
    instance.create_run_for_job(job, status=started, tags=request.tags)
    assert tick().run_requests == []


@pytest.mark.filterwarnings("ignore::dagster.PreviewWarning")
def test_a_deleted_study_leaves_no_result_of_a_check(workspace, instance):
    key = dg.AssetCheckKey(dg.AssetKey("source_tables"), "source_has_no_oddities")
    studies = dg.DynamicPartitionsDefinition(name="studies")

    @dg.asset(
        check_specs=[dg.AssetCheckSpec(key.name, asset=key.asset_key, partitions_def=studies)],
        partitions_def=studies,
    )
    def source_tables(context):
        passed = context.partition_key == "gone"
        return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=passed)])

    instance.add_dynamic_partitions("studies", ["gone"])
    for study in "ward", "gone":
        dg.materialize([source_tables], instance=instance, partition_key=study)
    settings = Settings(workspace=str(workspace.root))
    housekeeping(dg.build_sensor_context(instance, resources={"settings": settings}))
    assert instance.get_dynamic_partitions("studies") == ["ward"]
    results = instance.event_log_storage.get_asset_check_execution_history(key, limit=9)
    assert [(each.partition, each.evaluation.passed) for each in results] == [("ward", False)]


def test_a_step_that_outlives_its_run_still_holds_the_study(workspace):
    with workspace.step_under_way("a"), pytest.raises(UserError, match="already running"):
        workspace.reserve("a").__enter__()
    with workspace.reserve("a"), workspace.step_under_way("a"), workspace.step_under_way("a"):
        pass


@pytest.mark.slow
def test_under_another_executor_a_run_waits_for_its_study_and_then_holds_it(
    workspace, instance, monkeypatch
):
    monkeypatch.setenv(liveness.EXECUTOR_VARIABLE, "dagster:multiprocess_executor")
    monkeypatch.setenv("EARLYWARD_WORKSPACE", str(workspace.root))
    order, is_held = [], threading.Event()

    def hold():
        with workspace.reserve("ward"):
            is_held.set()
            while not workspace.runs_under_way():
                time.sleep(0.05)
            time.sleep(0.5)
            order.append("released")

    threading.Thread(target=hold, daemon=True).start()
    is_held.wait()
    job = dg.build_reconstructable_job(
        "lock_job", "probe", reconstructor_working_directory=str(Path(__file__).parents[1])
    )
    with dg.execute_job(job, instance, tags={liveness.PARTITION_TAG: "ward"}) as result:
        assert (order, result.output_for_node("is_refused")) == (["released"], True)
    with workspace.reserve("ward"):
        pass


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
