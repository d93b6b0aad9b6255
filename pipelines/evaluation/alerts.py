"""What a halting rule's calls would mean on a ward.

`stays` has a row per test stay, with its `label`, its `call` and the `hours` seen before it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.evaluation.bootstrap import Estimate, mean, resample
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN, bounds, pool_neighbours
from pipelines.evaluation.summary import cost

_MAX_SPANS = 12


class Range(NamedTuple):
    """All that may be said of a share that rests on a small count."""

    low: float
    high: float


def confusion(stays: pd.DataFrame) -> np.ndarray:
    """(2, 2): the stays by label, then by call."""
    return np.bincount(2 * stays["label"] + stays["call"], minlength=4).reshape(2, 2)


def rates(stays: pd.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    labels, calls = stays["label"].to_numpy(bool), stays["call"].to_numpy(bool)
    return {
        "hours": mean(stays["hours"].to_numpy(), weights),
        "sensitivity": mean(calls, weights, labels),
        "specificity": mean(~calls, weights, ~labels),
        "ppv": mean(labels, weights, calls),
        "alerts": mean(calls, weights),
    }


def share(part: int, whole: int) -> Range:
    """Its ends meet unless the part or the rest is small."""
    low, high = bounds(part, whole)
    return Range(low / whole, high / whole)


def operating_point(stays: pd.DataFrame, weights: np.ndarray) -> dict[str, Estimate | Range]:
    """The rates. One that would give away a small count is the range that such counts allow."""
    counts = confusion(stays)
    n_negative, n_positive = counts.sum(axis=1).tolist()
    false_low, false_high = bounds(counts[0, 1], n_negative)
    true_low, true_high = bounds(counts[1, 1], n_positive)
    ranges = {
        "sensitivity": share(counts[1, 1], n_positive),
        "specificity": share(counts[0, 0], n_negative),
        "ppv": Range(true_low / (true_low + false_high), true_high / (true_high + false_low)),
        "alerts": Range((true_low + false_low) / len(stays), (true_high + false_high) / len(stays)),
    }
    hidden = {name: each for name, each in ranges.items() if each.low < each.high}
    return {
        name: hidden.get(name) or Estimate.of(values)
        for name, values in rates(stays, weights).items()
    }


def rates_by_repeat(stays: pd.DataFrame) -> pd.DataFrame:
    """A row per repeat. A repeat with no alert has no PPV."""
    rows = [rates(own, np.ones((len(own), 1))) for _, own in stays.groupby("repeat")]
    return pd.DataFrame([{name: value.item() for name, value in row.items()} for row in rows])


def may_show_spread(stays: pd.DataFrame) -> bool:
    """A mean and a standard deviation give away both of two repeats, and so their small counts."""
    smallest = [confusion(own).min() for _, own in stays.groupby("repeat")]
    return len(smallest) > 2 or min(smallest) >= MIN_STAYS_SHOWN


def lead_times(stays: pd.DataFrame) -> np.ndarray | None:
    """Quartiles of the hours from a true alert to its outcome, if enough have a known time."""
    caught = stays[(stays["label"] == 1) & (stays["call"] == 1)]
    lead = (caught["hours_to_outcome"].astype(float) - caught["hours"]).dropna()
    return np.quantile(lead, [0.25, 0.5, 0.75]) if len(lead) >= MIN_STAYS_SHOWN else None


def halting_spans(stays: pd.DataFrame, hours: int) -> dict[tuple[int, int], float]:
    """The share of stays called in each span of hours. The spans cover the window."""
    counts = np.bincount(stays["hours"] - 1, minlength=hours)
    runs = pool_neighbours(counts, max(MIN_STAYS_SHOWN, len(stays) / _MAX_SPANS / 2))
    return {(run[0] + 1, run[-1] + 1): counts[run].sum() / len(stays) for run in runs}


@dataclass(frozen=True)
class Contrast:
    """One rule less another on the same stays, as a mean over repeats."""

    cost: Estimate
    balanced_accuracy: Estimate
    hours: Estimate
    n_repeats: int
    n_cheaper: int
    """The repeats in which the first rule cost less."""


def contrast(
    first: pd.DataFrame, second: pd.DataFrame, hours: int, time_cost: float, seed: int
) -> Contrast:
    """The two tables have the same rows, with a `repeat` and a `subject_id` for each."""
    # A patient has one weight in all repeats, so to be tested again is not to count as new.
    codes, patients = pd.factorize(first["subject_id"], sort=True)
    weights = resample(patients.to_series(), seed)
    differences = []
    for rows in first.groupby("repeat").indices.values():
        own = weights[codes[rows]]
        one, other = (_scores(each.iloc[rows], own, hours, time_cost) for each in (first, second))
        differences.append((one - other).to_numpy())
    costs, accuracies, earliness = np.mean(differences, axis=0).T
    return Contrast(
        Estimate.of(costs),
        Estimate.of(accuracies),
        Estimate.of(earliness * hours),
        len(differences),
        sum(bool(each[0, 0] < 0) for each in differences),
    )


def _scores(stays: pd.DataFrame, weights: np.ndarray, hours: int, time_cost: float) -> pd.DataFrame:
    each = rates(stays, weights)
    scores = pd.DataFrame(
        {
            "balanced_accuracy": (each["sensitivity"] + each["specificity"]) / 2,
            "earliness": each["hours"] / hours,
        }
    )
    return scores.assign(cost=cost(scores, time_cost))[["cost", *scores.columns]]
