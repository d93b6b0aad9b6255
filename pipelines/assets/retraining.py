"""Each study's schedule, and its sensor for a changed source. Both start switched off."""

import json
import re
import time
from contextlib import suppress
from typing import NamedTuple

import dagster as dg

from pipelines.assets.jobs import run_study
from pipelines.assets.liveness import PARTITION_TAG
from pipelines.assets.resources import STUDIES, Settings, plain_failures
from pipelines.config.address import is_url
from pipelines.config.studies_file import StudiesFile
from pipelines.config.study import Study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.studies.freshness import UP_TO_DATE, is_up_to_date, source_state
from pipelines.studies.run import Run

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
# A hospital's database may never be quiet, and each run reads it as it stood at one moment.
# Files have no such limit, since one that is being written would be read in part.
_MOST_SETTLES_FOR_A_DATABASE = 6


class _Seen(NamedTuple):
    """The sensor's cursor."""

    state: str | None = None
    since: float = 0
    was_tried: bool = False
    waiting_since: float | None = None
    """The first change that no run has been asked to take up."""


def schedule_for(file: StudiesFile, name: str) -> dg.ScheduleDefinition:
    study = file.study(name)

    @dg.schedule(
        study.schedule,
        name=f"retrain_{identifier(name)}",
        description=f"Retrains {name} if its data, settings or code have changed.",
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
    """A study with a mistake keeps its sensor, which then says what the mistake is."""
    try:
        study, said = file.study(name), f"Retrains {name} once its source has changed and settled."
    except UserError as error:
        study, said = Study(task="unknown"), f"Cannot run. {error}"

    @dg.sensor(
        name=f"watch_{identifier(name)}",
        description=said,
        minimum_interval_seconds=min(study.settle_seconds, 60),
        job=run_study,
    )
    def sensor(
        context: dg.SensorEvaluationContext, settings: Settings
    ) -> dg.RunRequest | dg.SkipReason:
        with plain_failures("The sensor"):
            run = settings.run(name)
            study, state = run.study, source_state(run)
        seen, now = _Seen(*json.loads(context.cursor or "[]")), time.time()
        if state != seen.state:
            seen = _Seen(state, now, False, seen.waiting_since or now)
        limit = _MOST_SETTLES_FOR_A_DATABASE * study.settle_seconds
        is_database = all(is_url(each.source) for each in study.by_source.values())
        is_overdue = is_database and now - (seen.waiting_since or now) >= limit
        answer: dg.RunRequest | dg.SkipReason
        if seen.was_tried:
            answer = dg.SkipReason("The source has not changed since the last run.")
        elif now - seen.since < study.settle_seconds and not is_overdue:
            answer = dg.SkipReason(f"Waiting for {study.settle_seconds} s with no write.")
        else:
            answer = _request(context.instance, run)
            seen = _Seen(state, seen.since, isinstance(answer, dg.RunRequest))
        context.update_cursor(json.dumps(seen))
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


def identifier(name: str) -> str:
    """Dagster's names are ASCII letters, digits and underscores. `a-b` and `a_b` stay apart."""
    plain = re.sub(r"[^A-Za-z0-9]", "_", name)
    return plain if re.fullmatch(r"[A-Za-z0-9-]+", name) else f"{plain}__{digest(name)[:4]}"
