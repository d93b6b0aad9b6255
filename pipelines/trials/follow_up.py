"""Join a trial's log to what the source now knows of those stays, and of their outcomes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request
from pipelines.config.tasks import Task
from pipelines.decisions.deployed import DeployedModel
from pipelines.features.scores import WardScores, score_stays
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.serving.for_sharing import WITHHELD_LABEL
from pipelines.serving.new_source import study_at
from pipelines.sources.source import Origin
from pipelines.storage.trial import Trial, TrialState
from pipelines.trials.feed import LONGEST_GAP, hours_until, new_source, open_feed
from pipelines.validation.counts import rough_count
from pipelines.validation.unused_rows import unused_readings


@dataclass(frozen=True)
class FollowUp:
    stays: pd.DataFrame
    """The logged stays. `first_hour` and `n_hours` span their log, and `n_known` counts the hours
    whose target is known."""
    hourly: Hourly
    """With hindsight: final values, in the hours in which they were measured."""
    scores: WardScores
    origin: Origin
    task: Task | None
    """None if the source has no outcomes."""
    notes: list[str]


def follow_up(
    trial: Trial, model: DeployedModel, log: pd.DataFrame, state: TrialState, progress: Progress
) -> FollowUp:
    request, notes = _request(trial, model)
    min_cell = model.study.min_cell
    with open_feed(trial, model, portion(progress, 0, 1, 2), request) as reading:
        stays = _logged_stays(reading, log)
        if n_gone := log["stay_id"].nunique() - len(stays):
            notes.append(
                f"Logged stays that the source no longer has: {rough_count(n_gone, min_cell)}. "
                "They count only in the alert load, and in the drift of the risks and alerts."
            )
        if reading.source.shares_one_clock:
            notes.append(
                "These stays all begin at one made-up time, so weeks and shifts mean little."
            )
        if stays.empty:
            raise UserError(
                "The source no longer has any of the logged stays. A report needs them."
            )
        stays = _with_outcomes(stays, reading, state, model.study.horizon_hours)
        known = Hourly.of(reading.pieces("hourly_values"), stays, request.amounts)
        sofa = (
            each.to_pandas().astype({"stay_id": "str"}) for each in reading.pieces("sofa_scores")
        )
        scores = score_stays(stays, known.inputs, sofa if request.task else None)
        notes += unused_readings(reading.query("checked_readings"), min_cell)
        if reading.n_unreadable:
            count = rough_count(reading.n_unreadable, min_cell)
            notes.append(f"Cells or rows that could not be read, and were dropped: {count}.")
        origin = reading.source.origin.labelled(trial.settings.site.source_label)
    if n_unknown := stays["is_unknown"].sum() * bool(request.task):
        count = rough_count(n_unknown, min_cell)
        notes.append(f"Ended stays that are not scored, as their outcome is unknown: {count}.")
    by_charting = replace(request, has_hindsight=True)
    with open_feed(trial, model, portion(progress, 1, 1, 2), by_charting) as reading:
        final = Hourly.of(reading.pieces("hourly_values"), stays, request.amounts)
    return FollowUp(
        stays, final.only(model.preparation.variables), scores, origin, request.task, notes
    )


def _request(trial: Trial, model: DeployedModel) -> tuple[Request, list[str]]:
    """A live feed may have no outcomes yet. Drift and alerts need none."""
    source = new_source(trial.settings, trial.workspace.root).open(model)
    study, task = model.study, trial.settings.site.task
    named = study_at(source, study, task if task != study.task else None)
    bare = Request.to_predict(study)
    try:
        if WITHHELD_LABEL in (named.label, *named.first_of.values()):
            raise UserError(
                "The model's file leaves out the outcome's SQL, and the trial names no task."
            )
        request = Request.of(named, source)
    except UserError as reason:
        # Its message can name the source's path.
        said = str(reason).replace(f"{source.place}/", "").replace(str(source.place), "The source")
        return bare, [f"The outcomes cannot be read, so no alert is scored. {said}"]
    return replace(request, hours=bare.hours, criteria=()), []


def _logged_stays(reading: Reading, log: pd.DataFrame) -> pd.DataFrame:
    def query(name: str) -> pd.DataFrame:
        rows = reading.query(name).dropna(subset="stay_id").astype({"stay_id": "str"})
        return rows.drop_duplicates("stay_id")

    spans = log.groupby("stay_id", as_index=False).agg(
        first_hour=("hour", "min"), n_hours=("hour", "max")
    )
    stays = query("followed_stays").drop(columns=["first_hour", "n_hours"]).merge(spans)
    stays = stays.assign(n_hours=stays["n_hours"] + 1).merge(query("stay_ids"))
    if added := [name for name in reading.request.subgroups if name not in stays]:
        stays = stays.merge(query("named_columns")[["stay_id", *added]], how="left")
    outcome = ["stay_id", "label", "hours_to_outcome", "unknown_outcome", "not_recorded"]
    found = query("screening")[outcome] if reading.request.task else pd.DataFrame(columns=outcome)
    stays = stays.merge(found.astype({"stay_id": "str"}), how="left")
    # A stay with no patient is one of its own.
    patients = stays["subject_id"].astype("str").fillna("stay " + stays["stay_id"])
    return stays.assign(subject_id=patients).sort_values("stay_id", ignore_index=True)


def _with_outcomes(
    stays: pd.DataFrame, reading: Reading, state: TrialState, horizon: int
) -> pd.DataFrame:
    """As they were known at the last step, so that a replay sees no later one."""
    task, to_now = reading.request.task, hours_until(state.last_step, stays["time_zero"])
    latest = stays["hours_to_latest"]
    last_charted = (latest // 1 + 1).where(latest + LONGEST_GAP < to_now)
    stays = stays.assign(hours_to_end=stays["hours_to_end"].fillna(last_charted))
    timed = stays["hours_to_outcome"].astype(float)
    onset, is_open = timed.where(timed <= to_now), ~(stays["hours_to_end"] <= to_now)
    # A death may come on another ward, after the stay.
    may_come = is_open | bool(task and task.is_death) & (stays["hours_to_end"] + horizon > to_now)
    is_untimed = stays["label"].eq(1) & timed.isna()
    is_unknown = (
        stays["not_recorded"].ne(False)
        | is_untimed
        | (stays["unknown_outcome"].eq(True) & ~is_open)
    )
    is_censored = onset.isna() & may_come
    n_known = np.fmin(stays["n_hours"], np.ceil(stays["hours_to_end"]).clip(lower=1))
    n_known = np.fmin(n_known, np.floor(to_now - horizon).where(is_censored)).clip(lower=0)
    # An onset before the trial began is an existing case, which no step could have called.
    is_earlier = onset <= hours_until(state.started_at, stays["time_zero"])
    return stays.assign(
        onset_hour=onset,
        hours_to_outcome=onset,
        is_unknown=is_unknown & ~is_open,
        n_known=n_known.where(~is_unknown & ~is_earlier, 0).astype(int),
    )
