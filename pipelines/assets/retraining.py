"""Each study's schedule, and its sensor for a changed source. Both start switched off."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg

from pipelines.assets.jobs import run_study
from pipelines.assets.liveness import PARTITION_TAG
from pipelines.assets.step import STUDIES, Settings
from pipelines.errors import UserError, explain
from pipelines.files import digest
from pipelines.freshness import UP_TO_DATE, is_up_to_date
from pipelines.snapshot import source_state
from pipelines.study import Study
from pipelines.workspace import Workspace

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def studies_in(root: Path) -> Iterator[tuple[str, Study]]:
    """Those that are sound. A mistake in one must not keep the UI from loading."""
    workspace = Workspace(root)
    with suppress(UserError, OSError):
        for name in workspace.stored_settings():
            with suppress(UserError):
                yield name, workspace.study(name)


def schedule_for(name: str, study: Study) -> dg.ScheduleDefinition:
    @dg.schedule(
        study.schedule,
        name=f"retrain_{_identifier(name)}",
        description=f"Retrains {name} if its data, settings or code have changed.",
        execution_timezone=study.timezone,
        job=run_study,
    )
    def schedule(
        context: dg.ScheduleEvaluationContext, settings: Settings
    ) -> dg.RunRequest | dg.SkipReason:
        return _request(context.instance, settings.open_workspace(), name)

    return schedule


def sensor_for(name: str, study: Study) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"watch_{_identifier(name)}",
        description=f"Retrains {name} once its source has changed and is no longer being written.",
        minimum_interval_seconds=min(study.settle_seconds, 60),
        job=run_study,
    )
    def sensor(
        context: dg.SensorEvaluationContext, settings: Settings
    ) -> dg.RunRequest | dg.SkipReason:
        workspace = settings.open_workspace()
        try:
            present = workspace.study(name)
            state = source_state(present, workspace)
        except (UserError, OSError) as error:
            error.__context__ = None
            raise dg.Failure(explain(error)) from None
        seen, since, was_tried = json.loads(context.cursor or "[null, 0, false]")
        if state != seen:
            since, was_tried = time.time(), False
        answer: dg.RunRequest | dg.SkipReason
        if was_tried:
            answer = dg.SkipReason("The source has not changed since the last run.")
        elif time.time() - since < present.settle_seconds:
            answer = dg.SkipReason(f"Waiting for {present.settle_seconds} s with no write.")
        else:
            answer = _request(context.instance, workspace, name)
        was_tried |= isinstance(answer, dg.RunRequest)
        context.update_cursor(json.dumps([state, since, was_tried]))
        return answer

    return sensor


def _request(
    instance: dg.DagsterInstance, workspace: Workspace, name: str
) -> dg.RunRequest | dg.SkipReason:
    if instance.get_runs_count(dg.RunsFilter(statuses=_UNFINISHED, tags={PARTITION_TAG: name})):
        return dg.SkipReason("A run of the study is under way.")
    # A broken source gets its run, whose failure is then there for all to see.
    with suppress(UserError, OSError):
        if is_up_to_date(workspace, name):
            return dg.SkipReason(UP_TO_DATE)
    instance.add_dynamic_partitions(str(STUDIES.name), [name])
    return dg.RunRequest(partition_key=name)


def _identifier(name: str) -> str:
    """Dagster's names are ASCII letters, digits and underscores. `a-b` and `a_b` stay apart."""
    plain = re.sub(r"[^A-Za-z0-9]", "_", name)
    return plain if re.fullmatch(r"[A-Za-z0-9-]+", name) else f"{plain}__{digest(name)[:4]}"
