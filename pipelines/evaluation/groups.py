"""Stays by sex, age band and other columns, in groups that are large enough to show."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pipelines.evaluation.disclosure import Disclosure

GROUPINGS = {"sex": "Sex", "age": "Age", "care_unit": "Care unit", "hospital": "Hospital"}
STATIC_FEATURES = GROUPINGS | {
    "unit_type": "Type of care unit",
    "hours_before_icu": "Hours in hospital before the stay",
}
_AGE_EDGES = (45, 65, 80)
_MAX_CATEGORIES = 12


def groupings(
    stays: pd.DataFrame, classes: ArrayLike, min_cell: int, more: Iterable[str] = ()
) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Each characteristic's title, its groups' names, and each stay's group.

    Every group has enough patients of every class. One with under two such groups is left out.
    """
    everyone = Disclosure(stays["subject_id"].to_numpy(), min_cell)
    own = {name: name.replace("_", " ").capitalize() for name in (*more, "source") if name in stays}
    for column, title in (GROUPINGS | own | GROUPINGS).items():
        values = stays[column] if column in GROUPINGS else _categories(stays[column])
        if column == "age":
            names = []
            parts = np.searchsorted([*_AGE_EDGES, np.inf], values.astype(float), side="right")
        else:
            # A rare category is not even named.
            sizes = stays["subject_id"].groupby(values).nunique()
            sizes = sizes[sizes >= min_cell].sort_values(ascending=False, kind="stable")
            names = sizes.index[:_MAX_CATEGORIES].tolist()
            parts = pd.Index(names).get_indexer(pd.Index(values)) % (len(names) + 1)
        rest = len(_AGE_EDGES) + 1 if column == "age" else len(names)
        groups: list[str] = []
        group_of = np.zeros(len(stays), int)
        for run in everyone.pooled(parts, rest + 1, classes):
            known = [part for part in run if part < rest]
            titles = _age_span(known) if column == "age" else [str(names[part]) for part in known]
            if rest in run and (parts == rest).any():
                titles.append("not recorded" if column == "age" else "other or not recorded")
            group_of[np.isin(parts, run)] = len(groups)
            groups.append(" + ".join(titles))
        if len(groups) > 1:
            yield title, groups, group_of


def _categories(values: pd.Series) -> pd.Series:
    """A column of many different numbers is cut into thirds, at round values."""
    text = values.astype("str").str.strip()
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if numbers.count() < text.count() or numbers.nunique() <= _MAX_CATEGORIES:
        # One spelling for names that differ in letter case alone.
        return text.groupby(text.str.lower()).transform("min")
    numbers = numbers.where(np.isfinite(numbers))
    # The first figure of their spread is enough to split them.
    decimals = -int(np.floor(np.log10(numbers.std())))
    edges = sorted({round(each, decimals) for each in numbers.quantile([1 / 3, 2 / 3])})
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} and over"]
    return pd.cut(numbers, [-np.inf, *edges, np.inf], right=False, labels=names).astype("str")


def _age_span(bands: list[int]) -> list[str]:
    if not bands:
        return []
    start, end = (0, *_AGE_EDGES)[bands[0]], (*_AGE_EDGES, None)[bands[-1]]
    if end is None:
        return [f"{start} and over" if start else "any age"]
    return [f"{start} to {end - 1}" if start else f"under {end}"]
