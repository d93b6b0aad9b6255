"""Read the time of a monitor's update, as microseconds on the clock of the typed events."""

from datetime import datetime

import numpy as np
import pandas as pd

from pipelines.runtime.errors import UserError

HOUR = 3_600_000_000


def moment(time: datetime | str, timezone: str | None, after: int | None) -> tuple[int, bool]:
    """The time, and whether it is in UTC. Without an offset it is in `timezone`, if there is one.

    A local time comes twice when the clocks go back. It is taken as the first unless that is
    before `after`, so that no hour is scored before it has finished.
    """
    try:
        found = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
    except (ValueError, TypeError):
        found = None
    if found is None or pd.isna(found) or not isinstance(time, datetime | str | np.datetime64):
        raise UserError("Give the time as a datetime, or as text such as 2031-05-17 08:00.")
    if found.tz is not None or timezone is None:
        return _micros(found), found.tz is not None
    first, second = sorted(
        _micros(found.tz_localize(timezone, ambiguous=each, nonexistent="shift_forward"))
        for each in (True, False)
    )
    is_second = getattr(time, "fold", 0) or (after is not None and first < after)
    return second if is_second else first, True


def _micros(time: pd.Timestamp) -> int:
    return int(time.as_unit("us").asm8.astype(np.int64))
