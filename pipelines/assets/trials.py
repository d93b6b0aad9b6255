"""Each silent trial's schedule, and what the UI shows of its steps and its feed."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import dagster as dg

from pipelines.assets.resources import LogDisplay, Settings, plain_failures
from pipelines.assets.retraining import identifier
from pipelines.runtime.errors import UserError
from pipelines.storage.trial import Trial, TrialState
from pipelines.storage.workspace import Workspace
from pipelines.trials.step import step
from pipelines.validation.counts import rough_count

_CHECK = "feed_is_live"


def trial_definitions(workspace: Workspace) -> dg.Definitions:
    found, trials = [], Trial.all_in(workspace)
    for trial in trials:
        with suppress(UserError, OSError):  # The sensor names a trial that cannot be read.
            found.append(_of_one(trial))
    sensors = [watch_trials] if trials else []
    return dg.Definitions.merge(dg.Definitions(sensors=sensors), *found)


def _key(trial: Trial) -> str:
    return f"trial_{identifier(trial.name)}"


def _of_one(trial: Trial) -> dg.Definitions:
    key, name, site = _key(trial), trial.name, trial.settings.site

    @dg.asset(
        name=key,
        description=f"The log of the silent trial {name}. Materializing it runs a step.",
        group_name="trials",
        kinds={"parquet"},
        check_specs=[
            dg.AssetCheckSpec(_CHECK, asset=key, description="Open stays get new readings.")
        ],
        io_manager_key="no_value",
    )
    def log(settings: Settings) -> dg.MaterializeResult:
        with plain_failures("The step"), LogDisplay().step("Read the source") as progress:
            logged, state = step(Trial.existing(settings.open_workspace(), name), None, progress)
        counts = {"hours logged": logged.n_hours, "alerts": logged.n_alerts, **logged.set_aside}
        check = dg.AssetCheckResult(
            passed=state.is_sound, severity=dg.AssetCheckSeverity.WARN, description=state.feed
        )
        rough = {what: rough_count(n, site.min_cell) for what, n in counts.items()}
        return dg.MaterializeResult(metadata=_facts(trial, state) | rough, check_results=[check])

    job = dg.define_asset_job(f"step_{key}", [log], executor_def=dg.in_process_executor)
    status = dg.DefaultScheduleStatus["RUNNING" if trial.settings.is_scheduled else "STOPPED"]
    schedule = dg.ScheduleDefinition(
        name=f"step_{key}_schedule",
        description=f"Logs the finished hours of the silent trial {name}.",
        job=job,
        cron_schedule=site.schedule,
        execution_timezone=site.source_timezone or "UTC",
        default_status=status,
    )
    return dg.Definitions(
        assets=[log], jobs=[job], schedules=[schedule], resources={"no_value": dg.mem_io_manager}
    )


def _facts(trial: Trial, state: TrialState) -> dict[str, str]:
    return {
        "open stays": rough_count(state.n_open, trial.settings.site.min_cell),
        "feed": state.feed,
    }


@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=60)
def watch_trials(context: dg.SensorEvaluationContext, settings: Settings) -> dg.SensorResult:
    """Says when each silent trial last took a step, and whether its feed has gone quiet.
    It also sees the steps that were run from the command line."""
    seen, said, events = json.loads(context.cursor or "{}"), [], []
    with plain_failures("The sensor"):
        for trial in Trial.all_in(settings.open_workspace()):
            if not (state := trial.state()).stepped_at:
                said.append(f"Trial {trial.name} has taken no step.")
                continue
            minutes = (datetime.now(UTC) - state.stepped_at).total_seconds() / 60
            said.append(
                f"Trial {trial.name} took its last step {minutes:,.0f} min ago. {state.feed}"
            )
            if seen.get(trial.name) != (stamp := state.stepped_at.timestamp()):
                seen[trial.name] = stamp
                events.append(dg.AssetObservation(_key(trial), metadata=_facts(trial, state)))
    return dg.SensorResult(
        skip_reason=" ".join(said) or None, asset_events=events, cursor=json.dumps(seen)
    )
