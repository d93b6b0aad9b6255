"""Numbers as a page prints them. What is withheld prints as a dash."""

import math
from collections.abc import Sequence

import numpy as np

from pipelines.evaluation.alerts import Range
from pipelines.evaluation.bootstrap import Estimate
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN

WITHHELD = "–"


def number(value: float, decimals: int = 1, sign: str = "") -> str:
    return f"{value:{sign}z.{decimals}f}".replace("-", "−")


def interval(estimate: Estimate, decimals: int = 1, scale: int = 1, sign: str = "") -> str:
    return " to ".join(number(scale * end, decimals, sign) for end in (estimate.low, estimate.high))


def estimated(each: Estimate | None, decimals: int = 1, scale: int = 1, sign: str = "") -> str:
    if each is None:
        return WITHHELD
    return f"{number(scale * each.value, decimals, sign)} ({interval(each, decimals, scale, sign)})"


def percent(share: Estimate | Range, decimals: int = 0, unit: str = "%") -> str:
    """A range is rounded outward, so that it stays true."""
    if isinstance(share, Estimate) or share.low == share.high:
        value = share.value if isinstance(share, Estimate) else share.low
        return number(100 * value, decimals) + unit
    if share == (0, 1):
        return WITHHELD
    steps = 10**decimals
    low = number(math.floor(round(100 * steps * share.low, 6)) / steps, decimals)
    high = number(math.ceil(round(100 * steps * share.high, 6)) / steps, decimals)
    if share.high == 1:
        return f"at least {low}{unit}"
    return f"at most {high}{unit}" if share.low == 0 else f"{low} to {high}{unit}"


def headcount(n: float) -> str:
    return f"fewer than {MIN_STAYS_SHOWN}" if 0 < n < MIN_STAYS_SHOWN else f"{n:,.0f}"


def quartiles(values: np.ndarray | None) -> str:
    """The median and the interquartile range, to three figures."""
    if values is None:
        return WITHHELD
    low, median, high = (
        np.format_float_positional(each, 3, fractional=False, trim="-").replace("-", "−")
        for each in values
    )
    return f"{median} ({low} to {high})"


def duration(hours: float, decimals: int = 1) -> str:
    text = f"{hours:.{decimals}f}"
    return f"{text} hour" if text == "1" else f"{text} hours"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


FILTERS = {
    each.__name__: each
    for each in (number, interval, estimated, percent, headcount, quartiles, duration, listed)
}
