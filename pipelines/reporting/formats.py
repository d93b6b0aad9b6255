"""Numbers as a page prints them. What is withheld prints as a dash."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

WITHHELD = "–"
MEASURES = {
    "auroc": ("AUROC", 3),
    "auprc": ("AUPRC", 3),
    "calibration_slope": ("Calibration slope", 2),
    "observed_to_expected": ("Observed ÷ expected", 2),
    "sensitivity": ("Sensitivity", 3),
    "specificity": ("Specificity", 3),
    "ppv": ("PPV", 3),
    "hours_seen": ("Hours seen", 1),
    "cost": ("Cost", 3),
    "alerts_per_100_bed_days": ("Alerts per 100 bed-days", 1),
    "median_lead_hours": ("Median hours from the first alert to onset", 1),
    "utility": ("Utility", 3),
}
"""Those of summary.csv, with their titles and decimals."""
Row = Any
"""Of a table, with a `value`, and the `low` and `high` of its interval or withheld range."""


def keyed(table: pd.DataFrame, key: str = "measure", **where: object) -> dict[Any, Row]:
    """The rows that have these values, by one column."""
    for column, value in where.items():
        table = table[table[column] == value]
    return {getattr(row, key): row for row in table.itertuples(index=False)}


def only(table: pd.DataFrame) -> Row:
    return next(table.itertuples(index=False))


def known(value: float) -> bool:
    return bool(pd.notna(value))


def number(value: float, decimals: int = 1, sign: str = "") -> str:
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−") if known(value) else WITHHELD


def interval(row: Row, decimals: int = 1, scale: int = 1, sign: str = "") -> str:
    return " to ".join(number(scale * end, decimals, sign) for end in (row.low, row.high))


def estimated(row: Row, decimals: int = 1, scale: int = 1, sign: str = "") -> str:
    if not known(row.value):
        return WITHHELD
    return f"{number(scale * row.value, decimals, sign)} ({interval(row, decimals, scale, sign)})"


def percent(row: Row, decimals: int = 0, unit: str = "%") -> str:
    """A withheld share is its range, rounded outward so that it stays true."""
    if known(row.value):
        return number(100 * row.value, decimals) + unit
    if not known(row.low) or (row.low, row.high) == (0, 1):
        return WITHHELD
    steps = 10**decimals
    low = number(math.floor(round(100 * steps * row.low, 6)) / steps, decimals)
    high = number(math.ceil(round(100 * steps * row.high, 6)) / steps, decimals)
    if row.high == 1:
        return f"at least {low}{unit}"
    return f"at most {high}{unit}" if row.low == 0 else f"{low} to {high}{unit}"


def headcount(n: float) -> str:
    return number(n, 0) if known(n) else "a few"


def significant(value: float) -> str:
    """To three figures, which suits a pH and a platelet count alike."""
    if not known(value):
        return WITHHELD
    return np.format_float_positional(value, 3, fractional=False, trim="-").replace("-", "−")


def quartiles(row: Row) -> str:
    """The median and the interquartile range, to three figures."""
    if not known(row.median):
        return WITHHELD
    low, median, high = map(significant, (row.q1, row.median, row.q3))
    return f"{median} ({low} to {high})"


def duration(hours: float, decimals: int = 1) -> str:
    text = number(hours, decimals)
    return f"{text} hour" if text == "1" else f"{text} hours"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def in_a_sentence(title: str) -> str:
    """With a small first letter, unless it is a name or an abbreviation."""
    return (
        title
        if title[1:2].isupper() or (title.istitle() and " " in title)
        else title[0].lower() + title[1:]
    )


FILTERS = {
    each.__name__: each
    for each in (
        keyed, only, known, number, interval, estimated, percent, headcount, quartiles, duration,
        listed, in_a_sentence, significant,
    )
}  # fmt: skip
