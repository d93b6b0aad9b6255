"""Test on stays that differ from the training ones by more than chance: later, or elsewhere."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipelines.config.names import nearest
from pipelines.runtime.errors import UserError

MOST_PERIODS, MOST_FOLDS = 5, 10


def periods(cohort: pd.DataFrame, repeat: int) -> pd.Series:
    """Each stay's tenth by time, counted from the one to test: 0 is that, and -1 the one before.

    The first repeat tests the last tenth, the next the one before it, and so on for five.
    """
    tenth = (10 * cohort["time_order"].rank(method="min") - 1) // len(cohort) + 1
    return tenth - (10 - repeat % MOST_PERIODS)


def held_out(cohort: pd.DataFrame, column: str, repeat: int, named: Sequence[str]) -> pd.Series:
    """Whether each stay is of a hospital or care unit that the repeat tests."""
    groups = cohort[column].astype("str").str.lower()
    sizes = cohort.groupby(groups)["label"].agg(["size", "nunique"])
    if len(sizes) < 2:
        raise UserError(
            f"The cohort has {len(sizes)} values of {column}, and a split by it needs two. "
            'In studies.toml, set split = "random".'
        )
    for name in named:
        if name.lower() not in sizes.index:
            common = sizes.index[sizes["size"] > 20]
            raise UserError(f"No stay's {column} is {name!r}.{nearest(name, common)}")
    if named:
        return groups.isin([name.lower() for name in named])
    # Small groups are tested together, so that each fold has both classes.
    n_folds = int(np.clip((sizes["nunique"] == 2).sum(), 2, MOST_FOLDS))
    totals, fold_of = np.zeros(n_folds), {}
    largest_first = sizes.sort_values(["nunique", "size"], ascending=False, kind="stable")
    for group, size in largest_first["size"].items():
        fold_of[group] = totals.argmin()
        totals[fold_of[group]] += size
    return groups.map(fold_of) == repeat % n_folds
