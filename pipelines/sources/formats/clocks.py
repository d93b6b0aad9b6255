"""Between a time zone's wall clock and UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Unclear = Literal["drop", "earlier", "later"]
"""What becomes of a time in the hour that a clock change repeats. Unless it is dropped, a time in
the hour that a change skips is the moment of that change, which keeps all times in order."""

LOCAL, ZONED = pa.timestamp("us"), pa.timestamp("us", "UTC")

_UNCLEAR: dict[str, Unclear] = {
    "start_time": "earlier",  # So that no reading falls outside its stay.
    "end_time": "later",
    "onset": "earlier",  # So that no hour after an outcome is used to predict it.
    "known_time": "later",  # So that no result is used before it was known.
    "birth_date": "earlier",
}
_STEP = timedelta(minutes=15)
"""Clocks change on a quarter of an hour, so all times within one share their offset."""
_LIMITS = np.datetime64("0001-01-03", "us"), np.datetime64("9999-12-29", "us")


def if_unclear(column: str) -> Unclear:
    """A reading can be dropped and counted. The time of a stay or an outcome cannot."""
    return _UNCLEAR.get(column, "drop")


def to_utc(times: pa.Array, zone: str, unclear: Unclear = "drop") -> pa.Array:
    """Times that already have a zone stay as they are.

    The order of the rows is no evidence here: a monitor, which gets a few rows at a time, must
    read each as a whole file would.
    """
    if times.type.tz:
        return times.cast(ZONED)
    place = ZoneInfo(zone)

    def offsets(wall: datetime) -> tuple[timedelta, timedelta]:
        before, after = (place.utcoffset(wall.replace(fold=fold)) for fold in (0, 1))
        return before or timedelta(), after or timedelta()

    def shift(wall: datetime) -> timedelta | None:
        before, after = offsets(wall)
        if before != after and unclear == "drop":
            return None
        return -(after if unclear == "later" else before) if before >= after else None

    def to_change(wall: datetime) -> timedelta | None:
        moment = wall
        while (found := shift(moment)) is None:
            moment += _STEP
        return moment - wall + found

    utc = _shifted(times, shift)
    if unclear != "drop" and utc.null_count > times.null_count:
        utc = pc.coalesce(utc, _shifted(pc.floor_temporal(times, 15, "minute"), to_change))
    return utc.cast(ZONED)


def wall_clock(times: pa.Array, zone: str | None) -> pa.Array:
    """What the clocks of that zone showed. Without one, times are only stripped of theirs."""
    if not (zone and times.type.tz):
        return times.cast(LOCAL)
    place = ZoneInfo(zone)
    return _shifted(
        times.cast(LOCAL), lambda utc: utc.replace(tzinfo=UTC).astimezone(place).utcoffset()
    )


def _shifted(times: pa.Array, shift: Callable[[datetime], timedelta | None]) -> pa.Array:
    quarters = pc.floor_temporal(times, 15, "minute")
    distinct = pc.unique(quarters).drop_null()
    moments = np.clip(distinct.to_numpy(), *_LIMITS).tolist()
    shifts = pa.array(map(shift, moments), pa.duration("us"))
    return pc.add(times, shifts.take(pc.index_in(quarters, distinct)))
