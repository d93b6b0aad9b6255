"""A model's measures within each sex, age band, care unit and hospital."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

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
    min_cell: int,
    measure: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    hits: Mapping[str, Hits],
) -> pd.DataFrame:
    """`measure` gives each measure's resamples, for the stays that a mask selects."""
    rows, patients = [], Disclosure(stays["subject_id"].to_numpy(), min_cell)
    for title, names, group_of in groupings(stays, stays["label"].to_numpy(bool), min_cell):
        is_withheld = {
            name: patients[among].withheld(group_of[among], len(names), is_hit)
            for name, (among, is_hit) in hits.items()
        }
        for group, group_name in enumerate(names):
            for name, values in measure(group_of == group).items():
                is_shown = name not in is_withheld or not is_withheld[name][group]
                estimate = Estimate.of(values) if is_shown else UNKNOWN
                rows.append((title, group_name, name, *estimate))
    return pd.DataFrame(rows, columns=["characteristic", "group", "measure", *Estimate._fields])
