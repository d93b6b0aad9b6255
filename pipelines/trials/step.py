"""Log each hour that has finished since the last step, as `predict` gives it on the source now."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from filelock import FileLock

from pipelines.cohort.eligibility import new_cohort
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.reading import Reading
from pipelines.decisions.deployed import DeployedModel
from pipelines.features.follow_up import follow_up_of
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, unwatched
from pipelines.storage.trial import LoggedStay, Trial, TrialState
from pipelines.trials.feed import (
    HOUR,
    LONGEST_GAP,
    hours_until,
    on_its_clock,
    open_feed,
    require_whole,
)
from pipelines.trials.fixed_model import fixed_model
from pipelines.trials.log import Log
from pipelines.trials.lost_readings import must_wait

_LATEST_ENTRY = pd.Timedelta(days=30)
"""A stay that the source first lists longer than this after its end is not logged."""
_GONE_AFTER = 168
"""Hours without a reading, after which a stay with no end is not looked at again."""
_HOURS_AT_ONCE = 4 * 168


@dataclass
class Logged:
    """What a step or a replay did."""

    n_hours: int = 0
    n_alerts: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)
    """What it could not use, at its last step."""


def step(trial: Trial, now: str | None, progress: Progress) -> tuple[Logged, TrialState]:
    with _stepper(trial, progress) as stepper:
        reading, stepper.state.is_replay = stepper.reading, False
        stepper.has_unsure_clock = not (
            now or reading.is_zoned or reading.request.spelling.timezone
        )
        stepper.advance(on_its_clock(now, reading, stepper.state.last_step))
        return stepper.logged, stepper.state


def replay(
    trial: Trial, first: str | None, last: str | None, progress: Progress
) -> tuple[Logged, TrialState]:
    """As a step at every hour would, each on what was known then.

    A value counts in the hour in which it became known, and no risk depends on a later hour. So one
    reading of the source serves weeks of steps, and only `issued_at` tells them apart.
    """
    with _stepper(trial, unwatched) as stepper:
        state, spans = stepper.state, stepper.spans
        if state.last_step and not state.is_replay:
            raise UserError(
                f"Trial {trial.name} has run live, and a replay would log hours as if they had "
                "been issued in time. Use `earlyward trial step`, or rehearse in another trial."
            )
        if spans.empty:
            raise UserError("The source has no stay to replay.")
        times, has_no_end = spans[["entered_at", "ended_at"]], int(spans["ended_at"].isna().any())
        start, end = (
            on_its_clock(time, stepper.reading, None) if time else pd.Timestamp(default)
            for time, default in (
                (first, state.last_step or times["entered_at"].min().floor("h")),
                (last, times.max().max().ceil("h") + HOUR + has_no_end * _GONE_AFTER * HOUR),
            )
        )
        if end < start:
            raise UserError("The replay would end before it begins. Check --from and --until.")
        state.is_replay, n_steps = True, (end - start) // HOUR
        for done in range(0, n_steps + 1, _HOURS_AT_ONCE):
            progress(done / max(n_steps, 1))
            stepper.advance(start + min(done + _HOURS_AT_ONCE, n_steps) * HOUR, hourly_from=start)
        return stepper.logged, state


@contextmanager
def _stepper(trial: Trial, progress: Progress) -> Iterator["_Stepper"]:
    """A second step waits for the first, and then finds its hours logged."""
    model, log = fixed_model(trial), Log(trial)
    with FileLock(trial.folder / ".lock"), open_feed(trial, model, progress) as reading:
        state = log.state()
        require_whole(reading.source, reading.request, state)
        yield _Stepper(model, log, state, reading)


class _Stepper:
    has_unsure_clock = False
    """Whether this computer's time may be ahead of the ward's, so no hour is logged on its word."""

    def __init__(self, model: DeployedModel, log: Log, state: TrialState, reading: Reading) -> None:
        self.model, self.log, self.state, self.reading = model, log, state, reading
        spans, self.logged = reading.query("stay_spans"), Logged()
        is_bad = (
            spans["stay_id"].isna() | spans["stay_id"].duplicated(keep=False) | spans["is_repeated"]
        )
        self.spans, self._waiting = spans[~is_bad].astype({"stay_id": "str"}), set[str]()
        self.logged.set_aside = {
            "cells or rows that could not be read": reading.n_unreadable,
            "stays with a blank or repeated id": int(is_bad.sum()),
        }

    def advance(self, now: pd.Timestamp, hourly_from: pd.Timestamp | None = None) -> None:
        state = self.state
        if state.last_step and now < state.last_step and hourly_from is not None:
            return  # A replay that was cut short goes on where it stopped.
        if state.started_at is None:
            # Saved first, so that a kill cannot make a later step the first.
            state.started_at = state.closed_before = (hourly_from or now).to_pydatetime()
            self.log.trial.save(state)
        spans = self._unfinished(now)
        self.reading.restrict(spans["admission_id"])
        stays = new_cohort(self._query("followed_stays"), self.reading.request, self._query)[0]
        stays = stays[stays["stay_id"].isin(spans["stay_id"])]
        rows = self._new_rows(stays, now)
        ends = rows.pop("time_zero") + (rows["hour"] + 1) * HOUR
        if hourly_from is None:
            issued = pd.Series(now, rows.index, "datetime64[us]")
        else:
            n_steps = np.ceil(-hours_until(hourly_from, ends).clip(upper=0).to_numpy())
            issued = pd.Series(hourly_from + pd.to_timedelta(n_steps, "h"), rows.index)
        issued = issued.dt.as_unit("us").dt.tz_localize("UTC" if self.reading.is_zoned else None)
        self._close(spans, stays, now)
        state.last_step, state.stepped_at = now.to_pydatetime(), datetime.now(UTC)
        self.log.append(state, rows.assign(issued_at=issued))
        self.logged.n_hours += len(rows)
        self.logged.n_alerts += int(rows["alert"].sum())

    def _query(self, name: str) -> pd.DataFrame:
        return self.reading.query(name).astype({"stay_id": "str"})

    def _unfinished(self, now: pd.Timestamp) -> pd.DataFrame:
        spans, state = self.spans, self.state
        spans = spans[(spans["entered_at"] <= now) & ~(spans["ended_at"] <= state.closed_before)]
        ends = {name: each.ended_at for name, each in state.stays.items() if each.ended_at}
        is_gone = spans["stay_id"].isin(
            [name for name, each in state.stays.items() if each.is_gone]
        )
        spans = spans[~(is_gone & spans["ended_at"].isna())]
        return spans[~(spans["ended_at"] <= spans["stay_id"].map(ends).astype("datetime64[us]"))]

    def _new_rows(self, stays: pd.DataFrame, now: pd.Timestamp) -> pd.DataFrame:
        request, state = self.reading.request, self.state
        stays = stays.assign(n_hours=self._finished_hours(stays, now)).astype({"n_hours": int})
        stays = stays[stays["n_hours"] > stays["first_hour"]].reset_index(drop=True)
        ids = stays[["stay_id"]]
        hourly = Hourly.of(self.reading.pieces("hourly_values"), ids, request.amounts)
        hourly = hourly.only(self.model.preparation.variables)
        series = self.model.observe(stays, stays["n_hours"].to_numpy(), hourly.inputs)
        known = [state.stays.get(name) or LoggedStay() for name in stays["stay_id"]]
        is_new = series.hour >= np.array([each.next_hour for each in known], int)[series.stay]
        is_whole = self._have_their_history(stays, series, known, is_new, now)
        self._note_feed(stays, series, now)
        dropped = hourly.readings["outcome"].isin(["no number", "out of range"])
        self.logged.set_aside["readings of open stays with no plausible number"] = int(
            hourly.readings["n_readings"][dropped].sum()
        )
        is_new &= is_whole[series.stay]
        risks = self.model.risks(series) if is_new.any() else np.zeros(len(is_new))
        rows = self.model.predict(stays, series, risks, is_new)
        stay = series.stay[rows.index]
        last_alerts = np.array([each.last_alert for each in known], float)[stay]
        rows = self.model.caller.resumed(self.model, rows, last_alerts)
        return rows.assign(time_zero=stays["time_zero"].to_numpy()[stay]).reset_index(drop=True)

    def _finished_hours(self, stays: pd.DataFrame, now: pd.Timestamp) -> pd.Series:
        """As in `predict`, a stay with no end is followed until a day has had no reading."""
        request, so_far = self.reading.request, hours_until(now, stays["time_zero"])
        latest, last_charted = stays["hours_to_latest"], np.floor(stays["hours_to_latest"]) + 1
        if self.state.is_replay:
            if_open = stays["n_hours"]
        else:
            if_open = so_far.where(so_far <= latest + LONGEST_GAP, last_charted)
        if self.has_unsure_clock:
            if_open = np.fmin(if_open, np.floor(stays["hours_to_export"]) + 1)
        to_end = stays["hours_to_end"].fillna(if_open).to_numpy(float)
        last = follow_up_of(request.design).hours_until_end(to_end, request.hours)
        was_gone = latest + LONGEST_GAP < hours_until(self.state.started_at, stays["time_zero"])
        return (so_far // 1).clip(upper=last).mask(was_gone & stays["hours_to_end"].isna(), 0)

    def _have_their_history(
        self,
        stays: pd.DataFrame,
        series: TimeSeries,
        known: list[LoggedStay],
        is_new: np.ndarray,
        now: pd.Timestamp,
    ) -> np.ndarray:
        state, n_variables = self.state, len(self.model.preparation.variables)
        n_values = (~np.isnan(series.values[:, :n_variables])).sum(axis=1)
        before = np.array([each.n_values for each in known], int)
        before *= series.lengths >= np.array([each.next_hour for each in known], int)
        still, total = (
            np.bincount(series.stay, each, len(stays)) for each in (n_values * ~is_new, n_values)
        )
        is_whole = ~must_wait(self.log.trial, state, now, before, still, _is_open(stays, now))
        self._waiting = {*stays["stay_id"][~is_whole]}
        self.logged.set_aside["stays that wait because their readings are gone"] = len(
            self._waiting
        )
        for name, n in zip(stays["stay_id"][is_whole], total[is_whole], strict=True):
            state.stays.setdefault(name, LoggedStay()).n_values = int(n)
        return is_whole

    def _note_feed(self, stays: pd.DataFrame, series: TimeSeries, now: pd.Timestamp) -> None:
        since_zero = hours_until(now, stays["time_zero"]).to_numpy()
        is_open = _is_open(stays, now)
        has_value = ~np.isnan(series.values[:, : len(self.model.preparation.variables)]).all(axis=1)
        latest = np.zeros(len(stays))
        np.maximum.at(latest, series.stay[has_value], series.hour[has_value] + 1)
        # A new admission is no sign of life from the feed of readings.
        silences, is_charted = (since_zero - latest)[is_open], latest[is_open] > 0
        self.state.n_open = int(is_open.sum())
        self.state.hours_quiet = float(silences[is_charted].min(initial=silences.max(initial=0)))

    def _close(self, spans: pd.DataFrame, stays: pd.DataFrame, now: pd.Timestamp) -> None:
        """Stays that are over need no further step, and in the end no place in the state."""
        state = self.state
        for name in state.stays.keys() & {*spans["stay_id"]}:  # Its end may have been taken back.
            state.stays[name].ended_at = None
        # By the source's own last reading too, so that a feed that is down closes nothing.
        so_far = np.fmin(hours_until(now, stays["time_zero"]), stays["hours_to_export"].fillna(0))
        is_gone = stays["hours_to_end"].isna() & (so_far > stays["hours_to_latest"] + _GONE_AFTER)
        for name in stays["stay_id"][is_gone]:
            state.stays.setdefault(name, LoggedStay()).is_gone = True
        over = spans[spans["ended_at"] + HOUR <= now]
        # Readings may yet come that bring a stay into the cohort, or that it has lost.
        is_sure = over["stay_id"].isin({*stays["stay_id"]} - self._waiting)
        is_sure |= over["ended_at"] + 24 * HOUR <= now
        for name, end in over.loc[is_sure, ["stay_id", "ended_at"]].itertuples(index=False):
            state.stays.setdefault(name, LoggedStay()).ended_at = end.to_pydatetime()
        # By the source's own latest stay too, so that a mistyped `now` closes nothing.
        limit = (
            min(now, self.spans["entered_at"].max()) - _LATEST_ENTRY if len(self.spans) else None
        )
        if limit is not None and state.closed_before and limit > state.closed_before:
            state.closed_before = limit.to_pydatetime()
            state.stays = {
                k: v for k, v in state.stays.items() if not v.ended_at or v.ended_at > limit
            }


def _is_open(stays: pd.DataFrame, now: pd.Timestamp) -> np.ndarray:
    return ~(stays["hours_to_end"] <= hours_until(now, stays["time_zero"])).to_numpy()
