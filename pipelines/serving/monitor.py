"""Score a live ward from new events alone."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.cohort.eligibility import new_cohort
from pipelines.cohort.engines.live import LiveReader
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.request import Request
from pipelines.config.catalogue import LONGEST_SILENCE
from pipelines.decisions.deployed import DeployedModel
from pipelines.features.follow_up import follow_up_of
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.errors import UserError
from pipelines.serving.stay_state import StayState
from pipelines.serving.ward_clock import HOUR, moment
from pipelines.serving.ward_events import WardEvents
from pipelines.sources.formats.spelling import Spelling
from pipelines.validation import new_stays, unused_rows

_FORGOTTEN_AFTER = 72 * HOUR
_REMINDED_AFTER = 24 * HOUR
_EARLIER = "(an earlier event)"


class Monitor:
    """It keeps each stay's events in memory, and writes nothing to disk.

    Their hourly values come from the SQL that `predict` runs, so the two follow the same rules.
    """

    def __init__(
        self,
        model: DeployedModel,
        spelling: Spelling,
        units: Mapping[str, str],
        since: datetime | str | None = None,
        earlier_rows: pd.DataFrame | None = None,
    ) -> None:
        self._model, self._states, self._events = model, dict[str, StayState](), WardEvents()
        self._timezone, self._zones = spelling.timezone, set[bool]()
        self._since = self._now = None if since is None else moment(since, self._timezone, None)[0]
        request, prepared = Request.to_predict(model.study), model.preparation
        self._reader = LiveReader(
            replace(request, pinned=prepared.variables, spelling=spelling, units=dict(units))
        )
        self._earlier_alerts = _last_alerts(model, earlier_rows)
        self._left_out: list[str] = []
        self._is_absent = np.ones(len(prepared.means), bool)
        self._absence_told_at: int | None = None

    def update(
        self, stays: pd.DataFrame, new_events: pd.DataFrame, now: datetime | str
    ) -> pd.DataFrame:
        """The rows of `predict` for the hours that have finished since the last update.

        `stays` is the whole ward. Events may be late, repeated or out of order, and may come before
        their stay does. An update that is refused changes nothing.
        """
        time, is_zoned = moment(now, self._timezone, self._now)
        if self._now is not None and time < self._now:
            advice = " If the clocks went back, set `source_timezone`, or give times their offsets."
            raise UserError(
                "`now` is earlier than at the last update. A monitor cannot go back."
                + advice * (not is_zoned)
            )
        ward, sent, zones = self._reader.read(stays, new_events, self._zones | {is_zoned})
        unseen = self._events.unseen(sent)
        watched = self._check(ward, unseen, time)

        self._now, self._zones = time, zones
        self._events.add(unseen)
        # A stay that is outside the cohort keeps its events too, since they are why it is outside.
        self._note_seen(
            {id for each in (ward, sent) for id in each["stay_id"].unique().drop_null().to_pylist()}
        )
        rows = self._advance(ward, watched.sort_values("stay_id", ignore_index=True))
        if len(rows) and (note := self._absence()):
            warnings.warn(note, stacklevel=2)
        if watched["stay_id"].str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            rows = rows.astype({"stay_id": "int64"})
        return rows.sort_values(["stay_id", "hour"], ignore_index=True)

    def _check(self, ward: pa.Table, unseen: pa.Table, now: int) -> pd.DataFrame:
        """Refuse or warn, of what is new in this update alone. It gives the stays to score."""
        # Without its earlier events, a long stay's new ones would seem to follow a long silence.
        is_long = pc.less(ward["start_time"].cast(pa.int64()), now - LONGEST_SILENCE * HOUR // 2)
        earlier = self._events.times_of(ward["stay_id"].filter(is_long).to_pylist(), _EARLIER)
        # Apart from its reading, a withdrawal would seem to lack a value, and may lack a time.
        is_reading = pc.or_(unseen["event_id"].is_null(), unseen["value"].is_valid())
        events = pa.concat_tables([unseen.filter(is_reading), earlier], promote_options="default")
        names = "checked_stays", "eligible_stays", "checked_readings"
        listed, watched, checked = (
            each.to_pandas() for each in self._reader.query(ward, events, *names)
        )
        checked, min_age = checked[checked["variable"] != _EARLIER], self._model.study.min_age
        new_stays.require_ids(listed, watched)
        units = self._reader.request.units
        notes = new_stays.require_units(self._model.preparation, checked, units)
        watched, outside, of_criteria = self._in_cohort(ward, unseen, watched)
        left_out = [*new_stays.left_out(listed, watched, min_age, outside), *of_criteria]
        notes += left_out if left_out != self._left_out else []
        for note in (*notes, *unused_rows.unused_readings(checked)):
            warnings.warn(note, stacklevel=3)
        self._left_out = left_out
        return watched

    def _in_cohort(
        self, ward: pa.Table, unseen: pa.Table, eligible: pd.DataFrame
    ) -> tuple[pd.DataFrame, dict[str, int], list[str]]:
        """A time zero or a criterion may rest on any of a stay's events so far."""
        request, events = self._reader.request, unseen
        if request.cohort.first_reading or any(not rule.columns for rule in request.criteria):
            earlier = self._events.of(ward["stay_id"].to_pylist())
            events = pa.concat_tables([earlier, unseen], promote_options="default")

        def query(name: str) -> pd.DataFrame:
            return self._reader.query(ward, events, name)[0].to_pandas()

        if request.cohort.first_reading:
            eligible = query("eligible_stays")
        return new_cohort(eligible, request, query)

    def _note_seen(self, stay_ids: set[str]) -> None:
        """A stay that has been neither listed nor charted for long is forgotten."""
        now = self._now or 0
        for stay_id in stay_ids:
            self._states.setdefault(
                stay_id, StayState(now, last_alert=self._earlier_alerts.pop(stay_id, np.nan))
            ).last_seen = now
        self._states = {
            k: state
            for k, state in self._states.items()
            if now - state.last_seen < _FORGOTTEN_AFTER
        }
        self._events.keep(self._states)

    def _advance(self, ward: pa.Table, stays: pd.DataFrame) -> pd.DataFrame:
        request = self._reader.request
        time_zero = stays["time_zero"].to_numpy("datetime64[us]").astype(np.int64)
        to_end = (stays["ended_at"] - stays["time_zero"]).to_numpy() / np.timedelta64(1, "h")
        last = follow_up_of(request.design).hours_until_end(to_end, request.hours)
        finished = np.minimum(((self._now or 0) - time_zero) // HOUR, last).astype(int)
        given = np.array([len(self._states[each].risks) for each in stays["stay_id"]], int)
        due = finished > given
        stays, time_zero, to_end = stays[due], time_zero[due], to_end[due]
        finished, given = finished[due], given[due]
        if not due.any():
            return self._no_rows
        states = [self._states[each] for each in stays["stay_id"]]
        series = self._observe(ward, stays, states, time_zero, finished)
        self._is_absent &= np.isnan(series.values).all(axis=0)
        self._score(states, series)
        if self._since is not None:
            given = np.maximum(given, (self._since - time_zero) // HOUR)
        risks, is_new = (
            np.concatenate([state.risks for state in states]),
            series.hour >= given[series.stay],
        )
        rows = self._model.predict(stays, series, risks, is_new)
        stay, caller = series.stay[rows.index], self._model.caller
        rows = caller.resumed(
            self._model, rows, np.array([each.last_alert for each in states])[stay]
        )
        for stay_id, hour in _last_alerts(self._model, rows).items():
            self._states[stay_id].last_alert = hour
        return rows.assign(ended=rows["hour"] >= to_end[stay], provisional=False)

    @cached_property
    def _no_rows(self) -> pd.DataFrame:
        """With a prediction's columns and types."""
        series = TimeSeries(self._model.preparation.means[None], np.array([1]))
        rows = self._model.predict(pd.DataFrame({"stay_id": ["0"]}), series, np.array([0.5]))
        return rows.assign(ended=False, provisional=False)[:0]

    def _observe(
        self,
        ward: pa.Table,
        stays: pd.DataFrame,
        states: list[StayState],
        time_zero: np.ndarray,
        finished: np.ndarray,
    ) -> TimeSeries:
        """All finished hours. Those that no new event can have changed are not read again."""
        is_same = np.array([state.time_zero for state in states]) == time_zero
        is_same &= not self._reader.request.cohort.first_reading  # That reading is needed again.
        events, unchanged = self._events.needed(
            stays["stay_id"],
            time_zero,
            np.array([len(state.values) for state in states]) * is_same,
            np.array([state.n_events for state in states]),
        )
        hourly = Hourly.of(
            self._reader.query(ward, events, "hourly_values"), stays, self._reader.request.amounts
        )
        series = self._model.observe(stays, finished, hourly.inputs)
        n_variables = len(self._model.preparation.variables)
        by_stay = np.split(series.values, series.starts[1:])
        for state, values, n_hours in zip(states, by_stay, unchanged, strict=True):
            values[:n_hours, :n_variables] = state.values[:n_hours, :n_variables]
        self._model.add_own_features(series, stays)
        for at, (state, values) in enumerate(zip(states, by_stay, strict=True)):
            state.revise(values)
            state.time_zero, state.n_events = time_zero[at], self._events.n_arrived
        return series

    def _score(self, states: list[StayState], series: TimeSeries) -> None:
        """Extend each stay's risks, from the last memory that its values have not changed."""
        model, starts = self._model.model, np.array([state.start for state in states], int)
        rest = replace(
            series,
            table=series.values[series.hour >= starts[series.stay]],
            lengths=series.lengths - starts,
        )
        memory = model.initial_memory(len(states))
        for at, state in enumerate(states):
            for name, array in state.memories.get(state.start, {}).items():
                memory[name][at] = array
        risks = model.advance(rest, memory)
        for at, (state, own) in enumerate(
            zip(states, np.split(risks, rest.starts[1:]), strict=True)
        ):
            state.risks = np.append(state.risks, own[len(state.risks) - starts[at] :])
            if memory:
                state.remember(
                    len(state.risks), {k: array[at].copy() for k, array in memory.items()}
                )

    def _absence(self) -> str | None:
        """Inputs that no stay has had. It is told with the first rows, and then once a day."""
        now, told_at, prepared = self._now or 0, self._absence_told_at, self._model.preparation
        if not self._is_absent.any() or (told_at is not None and now - told_at < _REMINDED_AFTER):
            return None
        self._absence_told_at = now
        absent = np.array(prepared.columns)[self._is_absent].tolist()
        listed = ", ".join(dict.fromkeys(name.partition("=")[0] for name in absent))
        return (
            f"The ward has had no valid value of {listed} in any finished hour. The model was "
            "trained with them, and takes the training mean in their place, so its risks may be "
            "off."
        )


def _last_alerts(model: DeployedModel, rows: pd.DataFrame | None) -> dict[str, float]:
    if rows is None:
        return {}
    try:
        raised = rows[model.caller.is_raised(rows).to_numpy(bool)]
        return {str(stay): hour for stay, hour in raised.groupby("stay_id")["hour"].max().items()}
    except (KeyError, TypeError):
        raise UserError(
            "`earlier_rows` must be a data frame of the rows that `update` returned."
        ) from None
