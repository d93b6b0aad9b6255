"""Stays by sex, age band and care unit: who is in the cohort, and for whom the model works."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.evaluation.alerts import Range, confusion, rates, share
from pipelines.evaluation.bootstrap import Estimate, mean
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN, pool_neighbours, withheld
from pipelines.evaluation.risk_quality import auroc_and_auprc

GROUPINGS = {"sex": "Sex", "age": "Age", "care_unit": "Care unit"}
_AGE_EDGES = (45, 65, 80)
_MAX_CATEGORIES = 12
_REST = "other or not recorded"


def groups_of(stays: pd.DataFrame, column: str, classes: np.ndarray) -> dict[str, np.ndarray]:
    """Masks that divide the stays, each with enough of every class, or none if none do.

    `classes` is (stays, classes), and marks each stay's class.
    """
    values = stays[column]
    if column == "age":
        bands = np.searchsorted(_AGE_EDGES, values.astype(float), side="right")
        masks = [values.notna().to_numpy() & (bands == b) for b in range(len(_AGE_EDGES) + 1)]
    else:
        # A rare category is not even named.
        sizes = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        names = sizes.index[sizes >= MIN_STAYS_SHOWN][:_MAX_CATEGORIES].tolist()
        masks = [values.isin([name]).to_numpy() for name in names]
    parts = np.stack([*masks, ~np.any([np.zeros(len(stays), bool), *masks], axis=0)])
    groups: dict[str, np.ndarray] = {}
    for run in pool_neighbours(parts.astype(int) @ classes):
        known = [part for part in run if part < len(masks)]
        titles = _age_span(known) if column == "age" else [str(names[part]) for part in known]
        if run[-1] == len(masks) and parts[-1].any():
            titles.append("not recorded" if column == "age" else _REST)
        groups[" + ".join(titles)] = parts[run].sum(axis=0) > 0
    return groups if len(groups) > 1 else {}


def _age_span(bands: list[int]) -> list[str]:
    if not bands:
        return []
    start, end = (0, *_AGE_EDGES)[bands[0]], (*_AGE_EDGES, None)[bands[-1]]
    if end is None:
        return [f"{start} and over" if start else "any age"]
    return [f"{start} to {end - 1}" if start else f"under {end}"]


@dataclass(frozen=True)
class Subgroup:
    n_stays: int
    n_positive: int
    mean_risk: float
    auroc: Estimate
    hours: float
    sensitivity: Estimate | None
    specificity: Estimate | None


def subgroups(
    stays: pd.DataFrame, column: str, risks: np.ndarray, weights: np.ndarray
) -> dict[str, Subgroup]:
    """`stays` are as in `alerts`, and `risks` is (stays,)."""
    labels = stays["label"].to_numpy(bool)
    groups = groups_of(stays, column, np.column_stack([~labels, labels]))
    if not groups:
        return {}
    counts = np.stack([confusion(stays[own]) for own in groups.values()])
    hides_specificity, hides_sensitivity = withheld(counts[:, 0]), withheld(counts[:, 1])
    results = {}
    for row, (title, own) in enumerate(groups.items()):
        each = rates(stays[own], weights[own])
        results[title] = Subgroup(
            int(own.sum()),
            int(labels[own].sum()),
            float(mean(risks, weights[:, :1], own).item()),
            Estimate.of(auroc_and_auprc(risks[own], labels[own], weights[own])[0]),
            float(each["hours"][0]),
            None if hides_sensitivity[row] else Estimate.of(each["sensitivity"]),
            None if hides_specificity[row] else Estimate.of(each["specificity"]),
        )
    return results


@dataclass(frozen=True)
class Measured:
    """One variable in one column of the baseline table."""

    share: Range
    quartiles: np.ndarray | None


@dataclass(frozen=True)
class Baseline:
    """Every list has an entry for each column: the two classes, or all stays if one is small."""

    sizes: list[int]
    groups: dict[str, dict[str, list[int]]]
    age: list[Measured] | None
    variables: dict[str, list[Measured]]
    """Of each stay's first value in the window."""


def baseline(cohort: pd.DataFrame, hourly: pd.DataFrame) -> Baseline | None:
    labels = cohort["label"].to_numpy(bool)
    columns = np.column_stack([~labels, labels])
    if columns.sum(axis=0).min() < MIN_STAYS_SHOWN:
        columns = np.ones((len(cohort), 1), bool)
    if len(cohort) < MIN_STAYS_SHOWN:
        return None
    by_stay = hourly.sort_values("hour", kind="stable").groupby(["stay_id", "variable"])
    first = by_stay["value"].first().unstack().reindex(cohort["stay_id"])

    def describe(values: pd.Series) -> list[Measured]:
        return [_measured(values.to_numpy(float, na_value=np.nan)[own]) for own in columns.T]

    return Baseline(
        columns.sum(axis=0).tolist(),
        {
            title: {name: columns[own].sum(axis=0).tolist() for name, own in groups.items()}
            for column, title in GROUPINGS.items()
            if (groups := groups_of(cohort, column, columns))
        },
        describe(cohort["age"]) if cohort["age"].notna().any() else None,
        {str(name): describe(values) for name, values in first.items()},
    )


def _measured(values: np.ndarray) -> Measured:
    known = values[~np.isnan(values)]
    is_shown = len(known) >= MIN_STAYS_SHOWN
    quartiles = np.quantile(known, [0.25, 0.5, 0.75]) if is_shown else None
    return Measured(share(len(known), len(values)), quartiles)


def pooled_attrition(attrition: pd.DataFrame) -> list[tuple[list[str], int, int]]:
    """The rules that left stays out, a small one joined to the next: steps, left out, remaining."""
    applied = attrition[attrition["left_out"] > 0]
    runs = [applied.iloc[run] for run in pool_neighbours(applied["left_out"].to_numpy())]
    return [(run["step"].tolist(), run["left_out"].sum(), run["remaining"].min()) for run in runs]
