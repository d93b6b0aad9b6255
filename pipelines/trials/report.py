"""Score a trial's log against the outcomes known so far, and write its report."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.timeline import BURDEN
from pipelines.evaluation import sample_size
from pipelines.evaluation.alert_load import alerts_by_shift, alerts_by_unit
from pipelines.evaluation.bootstrap import Sample, estimates
from pipelines.features.dataset import as_learnt, lengths_of
from pipelines.features.onsets import Onsets
from pipelines.protocols.alarm import AlarmEvaluator
from pipelines.protocols.evaluator import DEPLOYED, Tables
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.provenance import as_table
from pipelines.reporting.trial import DEVELOPMENT, HINDSIGHT, TrialResults, trial_files
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display, Progress
from pipelines.storage.output_folder import output_folder
from pipelines.storage.publication import Headline
from pipelines.storage.tables import write_table
from pipelines.storage.trial import Trial, TrialState
from pipelines.trials.drift import weekly_drift
from pipelines.trials.feed import HOUR, hours_until
from pipelines.trials.fixed_model import fixed_model
from pipelines.trials.follow_up import FollowUp, follow_up
from pipelines.trials.log import Log

_WEEK = 168


def write_report(trial: Trial, display: Display) -> Headline:
    model, state = fixed_model(trial), Log(trial).state()
    if not (state.started_at and state.last_step) or (log := Log(trial).read(state)).empty:
        raise UserError(f"Trial {trial.name} has logged no hour yet. Use `earlyward trial step`.")
    with display.step("Read the source") as progress:
        found = follow_up(trial, model, log, state, progress)
    with display.step("Score the log") as progress:
        log = _placed(log, found.stays, state, model.study.horizon_hours)
        zone = trial.settings.site.source_timezone if log["issued_at"].dt.tz else None
        tables = _of_the_log(model, found, log, zone) | _of_outcomes(model, found, log, progress)
    with display.step("Write the report"):
        n_weeks = (state.last_step - state.started_at) / HOUR / _WEEK
        late = (log["hours_late"][log["week"] >= 0] > 1).mean()
        results = TrialResults(
            trial.name, trial.settings.model, model, found.task, found.origin, tables, found.notes,
            state.is_replay, n_weeks, float(np.nan_to_num(late)),
        )  # fmt: skip
        headline, files = trial_files(results)
        with output_folder(trial.folder) as draft:
            (draft / "figures").mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
            for name, table in tables.items():
                write_table(table, draft / ("" if name == "summary" else "tables") / f"{name}.csv")
    return headline


def _placed(
    log: pd.DataFrame, stays: pd.DataFrame, state: TrialState, horizon: int
) -> pd.DataFrame:
    """With each row's `stay` by its place, `week`, `hours_late`, and any known `target`.

    `stay` is -1 if the source no longer has it. Hours that were logged after a stay's end, because
    that was entered late, are left out.
    """
    columns = ["subject_id", "care_unit", "time_zero", "onset_hour", "n_known", "hours_to_end"]
    log = log.merge(stays[["stay_id", *columns]].reset_index(names="stay"), how="left")
    log = log[~(log["hour"] >= log["hours_to_end"].clip(lower=1))].reset_index(drop=True)
    log = log.fillna({"stay": -1, "subject_id": "stay " + log["stay_id"]}).astype({"stay": int})
    issued, hour = log["issued_at"].dt.tz_localize(None), log["hour"].to_numpy()
    due = (log["time_zero"] + (log["hour"] + 1) * HOUR).fillna(issued)
    onsets = Onsets(hour, log["onset_hour"].to_numpy(float), horizon)
    since = -hours_until(state.started_at, due).to_numpy()
    return log.assign(
        due_at=due,
        # The first step also logs the earlier hours of the stays that are open, as week -1.
        week=np.where(since < 0, -1, np.ceil(since / _WEEK).clip(min=1) - 1).astype(int),
        hours_late=hours_until(issued, due),
        target=np.where(onsets.at_risk & (hour < log["n_known"]), onsets.targets, np.nan),
    )


def _of_the_log(
    model: DeployedModel, found: FollowUp, log: pd.DataFrame, zone: str | None
) -> Tables:
    """What needs no outcome."""
    min_cell, stays = model.study.min_cell, found.stays
    series = model.observe(stays, stays["n_hours"].to_numpy(), found.hourly.inputs)
    values, listed = np.full((len(log), series.values.shape[1]), np.nan), log[log["stay"] >= 0]
    values[listed.index] = series.values[series.starts[listed["stay"]] + listed["hour"]]
    during = log[log["week"] >= 0] if (log["week"] >= 0).any() else log
    clock = during["due_at"].dt.tz_localize("UTC").dt.tz_convert(zone or "UTC")
    return {
        "drift": weekly_drift(log, values, model.preparation, min_cell),
        "alerts_by_shift": alerts_by_shift(during, clock, min_cell),
        "alerts_by_unit": alerts_by_unit(during, min_cell),
    }


def _of_outcomes(
    model: DeployedModel, found: FollowUp, log: pd.DataFrame, progress: Progress
) -> Tables:
    study, design = model.study, model.study.protocol.design
    data = model.provenance.recalibrated_on or model.provenance.trained_on
    earlier = as_table(data.figures if data else []).assign(model=DEVELOPMENT)
    stays = found.stays.assign(n_hours=found.stays["n_known"].clip(upper=study.hours))
    stays, lengths = (
        as_learnt(stays, design, study.horizon_hours),
        lengths_of(stays, design).clip(min=0),
    )
    is_at_risk = ~(stays["onset_hour"] < stays["first_hour"] + 1)
    places = np.flatnonzero((lengths > stays["first_hour"]) & is_at_risk)
    if stays["label"].iloc[places].nunique() < 2:
        return {"summary": pd.concat([_burden(log, model), earlier], ignore_index=True)}

    evaluator, scored = AlarmEvaluator(study), stays.iloc[places]
    series = model.observe(scored, lengths[places], found.hourly.inputs)
    rows = pd.DataFrame({"stay": places[series.stay], "hour": series.hour}).merge(log, how="left")
    logged = rows["risk"].fillna(0).to_numpy()  # The log's risks are recalibrated already.
    as_logged = evaluator.apply(
        replace(model, adjustment=None), stays, places, series, logged, found.scores
    )
    late = rows["hours_late"].to_numpy()[series.is_recorded]
    predictions = {name: [each.assign(hours_late=late)] for name, each in as_logged.items()}
    hindsight = evaluator.apply(
        model, stays, places, series, model.risks(series, progress), found.scores
    )
    predictions[HINDSIGHT] = [hindsight[DEPLOYED].assign(hours_late=0.0)]
    tables = evaluator.tabulate(Predictions(predictions), stays)
    tables["summary"] = pd.concat([tables["summary"], earlier], ignore_index=True)
    return tables | {
        "ward_scores": found.scores.described,
        "sample_size": _needed(scored, study.min_cell),
    }


def _burden(log: pd.DataFrame, model: DeployedModel) -> pd.DataFrame:
    """Of all logged hours. It is blank if few patients had an alert."""
    rate = 2400 * Sample.of(log["subject_id"], model.study.seed).mean(log["alert"].to_numpy())
    is_few = 0 < log["subject_id"][log["alert"]].nunique() < model.study.min_cell
    table = estimates({BURDEN: rate * np.nan if is_few else rate})
    return table.assign(model=DEPLOYED)[["model", *table]]


def _needed(stays: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """`aim, events_needed, more_events`, by Riley's criteria. The last is rounded up."""
    step = max(10, 2 * min_cell) if min_cell > 1 else 1
    n_events = int(stays["label"].sum())
    # From a rounded count, since the prevalence would give a small one away.
    prevalence = min(max(round(n_events / step), 0.5) * step / len(stays), 0.5)
    rows = [
        (aim, needed := math.ceil(n * prevalence), max(needed - n_events // step * step, 0))
        for aim, n in sample_size.to_validate(prevalence).items()
    ]
    return pd.DataFrame(rows, columns=["aim", "events_needed", "more_events"])
