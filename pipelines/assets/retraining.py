"""Each study's schedule, and its sensor for a changed source. Both start switched off."""

import json
import re
import time
from contextlib import suppress

import dagster as dg

from pipelines.assets.jobs import run_study
from pipelines.assets.liveness import PARTITION_TAG
from pipelines.assets.resources import STUDIES, Settings, plain_failures
from pipelines.config.studies_file import StudiesFile
from pipelines.config.study import Study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.steps.freshness import UP_TO_DATE, is_up_to_date, source_state
from pipelines.steps.run import Run

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def _as_written(file: StudiesFile, name: str) -> tuple[Study, str]:
    """A study with a mistake keeps its schedule and sensor, which then say what it is."""
    try:
        return file.study(name), ""
    except UserError as error:
        return Study(task="unknown"), f"Cannot run. {error}"


def schedule_for(file: StudiesFile, name: str) -> dg.ScheduleDefinition:
    study, mistake = _as_written(file, name)

    @dg.schedule(
        study.schedule,
        name=f"retrain_{_identifier(name)}",
        description=mistake or f"Retrains {name} if its data, settings or code have changed.",
        execution_timezone=study.timezone,
        job=run_study,
    )
    def schedule(
        context: dg.ScheduleEvaluationContext, settings: Settings
    ) -> dg.RunRequest | dg.SkipReason:
        with plain_failures("The schedule"):
            return _request(context.instance, settings.run(name))

    return schedule


def sensor_for(file: StudiesFile, name: str) -> dg.SensorDefinition:
    study, mistake = _as_written(file, name)

    @dg.sensor(
        name=f"watch_{_identifier(name)}",
        description=mistake
        or f"Retrains {name} once its source has changed and is no longer being written.",
        minimum_interval_seconds=min(study.settle_seconds, 60),
        job=run_study,
    )
    def sensor(
        context: dg.SensorEvaluationContext, settings: Settings
    ) -> dg.RunRequest | dg.SkipReason:
        with plain_failures("The sensor"):
            run = settings.run(name)
            present, state = run.study, source_state(run)
        seen, since, was_tried = json.loads(context.cursor or "[null, 0, false]")
        if state != seen:
            since, was_tried = time.time(), False
        answer: dg.RunRequest | dg.SkipReason
        if was_tried:
            answer = dg.SkipReason("The source has not changed since the last run.")
        elif time.time() - since < present.settle_seconds:
            answer = dg.SkipReason(f"Waiting for {present.settle_seconds} s with no write.")
        else:
            answer = _request(context.instance, run)
        was_tried |= isinstance(answer, dg.RunRequest)
        context.update_cursor(json.dumps([state, since, was_tried]))
        return answer

    return sensor


def _request(instance: dg.DagsterInstance, run: Run) -> dg.RunRequest | dg.SkipReason:
    name = run.name
    run.workspace.study(name)  # A mistake in its settings fails the tick.
    if instance.get_runs_count(dg.RunsFilter(statuses=_UNFINISHED, tags={PARTITION_TAG: name})):
        return dg.SkipReason("A run of the study is under way.")
    # A broken source gets its run, whose failure is then there for all to see.
    with suppress(UserError, OSError):
        if is_up_to_date(run):
            return dg.SkipReason(UP_TO_DATE)
    instance.add_dynamic_partitions(str(STUDIES.name), [name])
    return dg.RunRequest(partition_key=name)


def _identifier(name: str) -> str:
    """Dagster's names are ASCII letters, digits and underscores. `a-b` and `a_b` stay apart."""
    plain = re.sub(r"[^A-Za-z0-9]", "_", name)
    return plain if re.fullmatch(r"[A-Za-z0-9-]+", name) else f"{plain}__{digest(name)[:4]}"
