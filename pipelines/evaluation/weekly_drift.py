"""Test each week of a trial against the weeks before it, with few false flags in all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

FALSE_FLAG_RATE = 0.05
"""The chance of any false flag, however long the trial runs."""
_BANDS = (3, 6, 12, 24, 48, 96, 168)
"""Of the hours of a stay. Tests are ordered most on admission, and risks rise in a long stay, so a
week is compared with the earlier ones band by band."""
_LEAST_STAYS = 11
_LEAST_RATIO, _LEAST_SHIFT = 1.4, 0.5
"""A smaller change is not flagged, however sure it is. A shift is in standard deviations."""
COLUMNS = ["week", "variable", "check", "change", "flagged"]


class Signal(NamedTuple):
    """Something to follow from week to week."""

    variable: str
    check: str
    values: np.ndarray
    """(rows,), NaN where it does not apply."""
    is_rate: bool = False
    """Whether its change is a ratio, and not a difference."""
    weights: np.ndarray | None = None
    """What a rate is expected to follow, if not the hour of the stay."""
    has_failed: np.ndarray | None = None
    """(weeks,): where it is wrong by the training data alone, so that no earlier week is needed."""


@dataclass(frozen=True)
class Rows:
    week: np.ndarray
    hour: np.ndarray
    patient: np.ndarray
    """Numbers from 0."""


def drift_table(rows: Rows, signals: list[Signal], min_cell: int) -> pd.DataFrame:
    """`change` is blank where it would rest on few patients.

    The weeks share the false flags as 1/2, 1/6, 1/12 and so on, which sum to 1 (alpha spending).
    Each week's share is then divided among its tests (Bonferroni).
    """
    found = [
        (week, each.variable, each.check, *result)
        for each in signals
        for week, result in enumerate(_by_week(rows, each, len(signals), min_cell))
    ]
    return pd.DataFrame(found, columns=COLUMNS).sort_values(
        "week", kind="stable", ignore_index=True
    )


def _by_week(
    rows: Rows, signal: Signal, n_tests: int, min_cell: int
) -> Iterator[tuple[float, bool]]:
    is_known = ~np.isnan(signal.values)
    is_banded = signal.weights is None
    table = pd.DataFrame(
        {
            "week": rows.week[is_known],
            "patient": rows.patient[is_known],
            "band": np.searchsorted(_BANDS, rows.hour[is_known], "right") * is_banded,
            "total": signal.values[is_known],
            "n": 1.0 if signal.weights is None else signal.weights[is_known],
        }
    )
    cells = table.groupby(["week", "patient", "band"]).sum().to_records()
    usual: list[int] = []  # A flagged week is left out, so a lasting change stays flagged.
    for week in range(rows.week.max(initial=-1) + 1):
        now = cells[cells["week"] == week]
        change, p = _compared(now, cells[np.isin(cells["week"], usual)], signal.is_rate)
        size = abs(np.log(max(change, 1e-9))) if signal.is_rate else abs(change)
        is_large = size >= (np.log(_LEAST_RATIO) if signal.is_rate else _LEAST_SHIFT)
        is_flagged = is_large and p < FALSE_FLAG_RATE / n_tests / max(week * (week + 1), 1)
        is_flagged |= signal.has_failed is not None and signal.has_failed[week]
        usual += [week] * (not is_flagged)
        n_behind = len(np.unique(now["patient"][now["total"] != 0]))
        yield np.nan if 0 < n_behind < min_cell else round(change, 2), bool(is_flagged)


def _compared(now: np.ndarray, before: np.ndarray, is_rate: bool) -> tuple[float, float]:
    """The change and its p-value. A patient's hours are much alike, so each patient is one case."""
    n_bands = len(_BANDS) + 1
    total, n = (np.bincount(before["band"], before[name], n_bands) for name in ("total", "n"))
    is_usable = np.bincount(before["band"], minlength=n_bands) >= _LEAST_STAYS
    means = total / n.clip(min=1e-12)

    def by_patient(cells: np.ndarray) -> dict[str, np.ndarray]:
        own = cells[is_usable[cells["band"]]]
        sums = {"total": own["total"], "n": own["n"], "expected": own["n"] * means[own["band"]]}
        patient = pd.factorize(own["patient"])[0]
        return {name: np.bincount(patient, each) for name, each in sums.items()}

    new, old = by_patient(now), by_patient(before)
    n_patients = min(len(new["n"]), len(old["n"]))
    if n_patients < _LEAST_STAYS or (is_rate and not new["expected"].sum()):
        return np.nan, 1
    excess, n_new, n_old = new["total"] - new["expected"], new["n"].sum(), old["n"].sum()
    shift, squares = excess.sum() / n_new, ((old["total"] - old["expected"]) ** 2).sum()
    # The week's own spread can be 0, as when a feed stops, so the earlier weeks' is the least.
    own = max(((excess - shift * new["n"]) ** 2).sum(), squares * n_new / n_old)
    error = max(np.sqrt(own / n_new**2 + squares / n_old**2), 1e-12)
    p = 2 * stats.t.sf(abs(shift) / error, n_patients - 1)
    return float(new["total"].sum() / new["expected"].sum() if is_rate else shift), float(p)
