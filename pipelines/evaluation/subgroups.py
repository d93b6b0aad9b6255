"""A model's measures within each subgroup, and the gaps between subgroups."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.config.study import Study
from pipelines.evaluation.bootstrap import UNKNOWN, Estimate
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.groups import groupings


class Hits(NamedTuple):
    """The count behind a rate, which is withheld in a group with few hits or few misses."""

    among: np.ndarray
    """(stays,): those that the rate is of."""
    is_hit: np.ndarray
    """For each of those."""


def subgroup_table(
    stays: pd.DataFrame,
    study: Study,
    measure: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    hits: Mapping[str, Sequence[Hits]],
) -> pd.DataFrame:
    """`measure` gives each measure's resamples, for the stays that a mask selects.

    `gap` is a group's value less that of the `reference`, the largest group, in the same resamples.
    """
    rows, patients = [], Disclosure(stays["subject_id"].to_numpy(), study.min_cell)
    labels = stays["label"].to_numpy(bool)
    for title, names, group_of in groupings(stays, labels, study.min_cell, study.subgroups):
        measured = [dict(measure(group_of == group)) for group in range(len(names))]
        for name, counts in hits.items():
            few = [patients[own].withheld(group_of[own], len(names), hit) for own, hit in counts]
            for group in np.flatnonzero(np.any(few, axis=0)).tolist():
                measured[group][name] = measured[group][name] * np.nan
        largest = np.bincount(group_of).argmax()
        for group, own in enumerate(measured):
            for name, values in own.items():
                is_compared = group != largest and name != "n_stays"
                gap = Estimate.of(values - measured[largest][name]) if is_compared else UNKNOWN
                rows.append((title, names[group], name, *Estimate.of(values), names[largest], *gap))
    columns = ["characteristic", "group", "measure", *Estimate._fields]
    return pd.DataFrame(rows, columns=[*columns, "reference", "gap", "gap_low", "gap_high"])
