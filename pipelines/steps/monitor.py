"""Score a live ward from new events alone."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.config.catalogue import variable_named
from pipelines.dataset.charts import Charts
from pipelines.extraction.live import LiveReader
from pipelines.extraction.request import Request
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.spelling import Spelling
from pipelines.steps.bed import HOUR, Bed
from pipelines.steps.predict import LONGEST_STAY
from pipelines.training.deployed import DeployedModel
from pipelines.validation import new_stays

_FORGOTTEN_AFTER = 72 * HOUR


class Monitor:
    """It keeps each stay's events in memory, and writes nothing to disk."""

    def __init__(
        self,
        model: DeployedModel,
        spelling: Spelling,
        units: Mapping[str, str],
        since: datetime | str | None = None,
    ) -> None:
        self._model, self._beds = model, dict[str, Bed]()
        self._since = self._now = None if since is None else _moment(since)[0]
        request = Request.without_outcome(model.study)
        variables = model.preparation.variables
        self._reader = LiveReader(
            replace(request, pinned=variables, spelling=spelling, units=dict(units))
        )

    def update(
        self, stays: pd.DataFrame, new_events: pd.DataFrame, now: datetime | str
    ) -> pd.DataFrame:
        """The rows of `predict` for the hours that have finished since the last update.

        `stays` is the whole ward. Events may be late, repeated or out of order, and may come before
        their stay does. An update that is refused changes nothing.
        """
        time, is_zoned = _moment(now)
        if self._now is not None and time < self._now:
            raise UserError("`now` is earlier than at the last update. A monitor cannot go back.")
        listed, watched, events, checked = self._reader.read(stays, new_events, is_zoned)
        new_stays.require_ids(listed, watched)
        notes = new_stays.require_units(
            self._model.preparation, checked, self._reader.request.units
        )
        watched = watched[~(watched["age"] < self._model.study.min_age)].assign(first_hour=0)
        notes += new_stays.left_out(listed, watched, self._model.study.min_age)
        for note in (*notes, *new_stays.unused_readings(checked)):
            warnings.warn(note, stacklevel=2)

        self._now = time
        self._take(watched, events)
        rows = self._advance(watched.sort_values("stay_id", ignore_index=True))
        if watched["stay_id"].str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            rows = rows.astype({"stay_id": "int64"})
        return rows.sort_values(["stay_id", "hour"], ignore_index=True)

    def _take(self, stays: pd.DataFrame, events: pd.DataFrame) -> None:
        now, prepared = self._now or 0, self._model.preparation
        for stay_id in {*stays["stay_id"], *events["stay_id"]}:
            self._beds.setdefault(stay_id, Bed(now)).last_seen = now
        self._beds = {
            k: bed for k, bed in self._beds.items() if now - bed.last_seen < _FORGOTTEN_AFTER
        }
        traits = Charts.observe(
            stays, np.ones(len(stays), int), events[:0], [], prepared.traits
        ).values
        for stay_id, time_zero, own in zip(
            stays["stay_id"], _micros(stays["time_zero"]), traits, strict=True
        ):
            self._beds[stay_id].describe(time_zero, own.tobytes())
        column = pd.Index(prepared.variables).get_indexer(pd.Index(events["variable"]))
        used = events[column >= 0]
        parts = _micros(used["known_at"]), column[column >= 0].tolist(), used["value"].tolist()
        for stay_id, event in zip(used["stay_id"], zip(*parts, strict=True), strict=True):
            self._beds[stay_id].add(event)

    def _advance(self, stays: pd.DataFrame) -> pd.DataFrame:
        study = self._model.study
        time_zero = np.array(_micros(stays["time_zero"]), np.int64)
        to_end = (stays["ended_at"] - stays["time_zero"]).to_numpy() / np.timedelta64(1, "h")
        follows = study.protocol.design.follows_the_stay
        last = np.fmin(np.ceil(to_end).clip(min=1), LONGEST_STAY) if follows else study.hours
        finished = np.minimum(((self._now or 0) - time_zero) // HOUR, last).astype(int)
        given = np.array([len(self._beds[each].risks) for each in stays["stay_id"]], int)
        due = finished > given
        stays, time_zero, to_end = stays[due], time_zero[due], to_end[due]
        finished, given = finished[due], given[due]
        if not due.any():
            return self._no_rows
        beds = [self._beds[each] for each in stays["stay_id"]]
        charts = self._score(stays, beds, finished)
        if self._since is not None:
            given = np.maximum(given, (self._since - time_zero) // HOUR)
        risks, is_new = (
            np.concatenate([bed.risks for bed in beds]),
            charts.hour >= given[charts.stay],
        )
        rows = self._model.predict(stays, charts, risks, is_new)
        return rows.assign(ended=rows["hour"] >= to_end[charts.stay[is_new]], provisional=False)

    @cached_property
    def _no_rows(self) -> pd.DataFrame:
        """With a prediction's columns and types."""
        charts = Charts(self._model.preparation.means[None], np.array([1]))
        rows = self._model.predict(pd.DataFrame({"stay_id": ["0"]}), charts, np.array([0.5]))
        return rows.assign(ended=False, provisional=False)[:0]

    def _score(self, stays: pd.DataFrame, beds: list[Bed], finished: np.ndarray) -> Charts:
        """Extend each bed's risks. The charts are what a call needs of their whole stays."""
        model, starts = self._model.model, np.array([bed.start for bed in beds], int)
        charts = self._model.observe(stays, finished - starts, self._hourly(stays, beds, finished))
        memory = model.blank(len(beds))
        for at, bed in enumerate(beds):
            for name, array in bed.memories.get(bed.start, {}).items():
                memory[name][at] = array
        # A model without a memory reads its whole window each time.
        risks = model.advance(charts, memory) if memory else model.risks(charts)
        for at, (bed, own) in enumerate(zip(beds, np.split(risks, charts.starts[1:]), strict=True)):
            bed.risks = np.append(bed.risks, own[len(bed.risks) - starts[at] :])
            if memory:
                bed.remember(
                    finished[at], {name: array[at].copy() for name, array in memory.items()}
                )
        return Charts(np.empty((finished.sum(), 0)), finished) if memory else charts

    def _hourly(self, stays: pd.DataFrame, beds: list[Bed], finished: np.ndarray) -> pd.DataFrame:
        """As `sql/hourly_values.sql`, with each stay's hours counted from where its memory ends."""
        rows = [
            (at, (time - bed.time_zero) // HOUR - start, column, value)
            for at, (bed, end) in enumerate(zip(beds, finished.tolist(), strict=True))
            for start in [bed.start]
            for time, column, value in bed.events_of(start, end)
        ]
        table = pd.DataFrame(rows, columns=["at", "hour", "column", "value"])
        table = table.astype({"at": int, "hour": int, "column": int, "value": float})
        table = table.groupby(["at", "hour", "column"])["value"].agg(["sum", "mean"]).reset_index()
        names = np.array(self._model.preparation.variables)
        is_amount = np.array([variable_named(name).is_amount for name in names])[table["column"]]
        return table.assign(
            stay_id=stays["stay_id"].array[table["at"].to_numpy()],
            variable=names[table["column"]],
            value=np.where(is_amount, table["sum"], table["mean"]).round(12),
        )


def _moment(time: datetime | str) -> tuple[int, bool]:
    """In microseconds, and whether it states a time zone."""
    try:
        found = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        return int(found.as_unit("us").asm8.astype(np.int64)), found.tz is not None
    except (ValueError, TypeError, AttributeError):
        raise UserError(
            "Give the time as a datetime, or as text such as 2031-05-17 08:00."
        ) from None


def _micros(times: pd.Series) -> list[int]:
    return times.to_numpy("datetime64[us]").astype(np.int64).tolist()
