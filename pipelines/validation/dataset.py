"""The suites for the splits and the imputed series."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from pipelines.cohort.splits import SPLITS
from pipelines.config.catalogue import variable_named
from pipelines.config.protocol import Design
from pipelines.features.dataset import Dataset
from pipelines.runtime.batches import Batches
from pipelines.validation.cohort import RERUN
from pipelines.validation.expect import Suite, counts_none, doubt, is_between, is_true, must, should
from pipelines.validation.leaks import can_be_sought, find_leaks
from pipelines.validation.pooled import SourceComparison

_HOURLY = (
    must(counts_none("n_outside_window"), "Hourly values outside the window", RERUN),
    must(counts_none("n_repeated"), "Repeated hourly values", RERUN),
    must(counts_none("n_implausible"), "Hourly values outside the plausible range", RERUN),
)
_STAYS = (
    should(
        is_true("has_value"),
        "Stays with none of the study's variables",
        "Their values are imputed with the means of the training set.",
    ),
)
_PATIENTS = (must(counts_none("n_in_two_splits"), "Patients in two splits of one repeat", RERUN),)
_PARTS = (
    must(is_true("has_both_classes"), "Splits with only one class", RERUN),
    must(is_true("is_finite"), "Splits with a gap left after imputation", RERUN),
)
_BALANCE = (must(is_between("positive_share", 0.5, 0.5), "Splits with unbalanced classes", RERUN),)


def series_suites(
    dataset: Dataset,
    design: Design,
    cohort: pd.DataFrame,
    hourly: Batches,
    splits: pd.DataFrame,
) -> list[Suite]:
    names, series = dataset.preparations[0].variables, dataset.series
    n_observed, hours = series.n_values[:, : len(names)], cohort["n_hours"].max()
    stays = pd.DataFrame({"has_value": n_observed.any(axis=1)})
    variables = pd.DataFrame({"charted": n_observed.sum(axis=0) / series.n_rows}, index=names)
    counts = hourly.map(lambda batch: _hourly_counts(batch, hours)).whole()
    mostly_charted = should(
        is_between("charted", 0.5, None),
        "Variables charted in under half of the hours",
        "Missing hours are imputed with the training mean. Consider listing other `variables` in "
        "studies.toml.",
    ).of(variables.index[variables["charted"] < 0.5])
    return [
        Suite("Hourly values", counts.agg(["sum"]), _HOURLY),
        # Labs are rarely drawn, and where values are carried forward a mask tells a model so.
        *[Suite("Variables", variables, [mostly_charted])] * (design.gaps == "training mean"),
        Suite("Stays", stays, _STAYS),
        Suite("Patients in each repeat", _patient_counts(cohort, splits), _PATIENTS),
        Suite("Splits", _parts(dataset), _PARTS + _BALANCE * design.balances_classes),
    ]


def too_good_suites(
    dataset: Dataset, groups: pd.DataFrame, not_leaks: Collection[str]
) -> list[Suite]:
    """What would make a model look better than it is."""
    names = dataset.preparations[0].variables if can_be_sought(dataset) else []
    leaks = {each.variable: each for each in find_leaks(dataset)} if names else {}
    leaks = {name: leak for name, leak in leaks.items() if name not in not_leaks}
    variables = pd.DataFrame(
        {"is_honest": [name not in leaks for name in {*names, *leaks}]}, dtype=bool
    )
    told = "; ".join(f"{each.variable}, by {each.how}" for each in leaks.values())
    is_certain = any(each.is_certain for each in leaks.values())
    honest = doubt(
        is_true("is_honest"),
        "Variables that tell the label almost perfectly by themselves",
        f"A likely leak gives the label away: {told}. Leave it out of `variables` in studies.toml, "
        f"or list it under `not_leaks` if it is known before the outcome.",
        blocks_promotion=is_certain,
    ).of(leaks)
    original = doubt(
        is_true("is_original"),
        "Stays that are copies of others",
        "Some stays are copies of others, perhaps moved in time. Earlyward treats a stay and its "
        "copies as one patient, so that they cannot be in both the training and the test set. "
        "Were two exports joined?",
        blocks_promotion=False,
    )
    stays = pd.DataFrame({"is_original": ~groups["is_copy"]})
    return [Suite("Variables", variables, [honest]), Suite("Stays", stays, [original])]


def pooled_suite(sources: SourceComparison) -> Suite:
    units, frequencies = sources.other_units, sources.other_frequencies
    names = pd.Series(sources.shared)
    same_unit = doubt(
        is_true("has_one_unit"),
        "Variables whose values differ between sources as if their units did",
        f"{' '.join(units.values())} If so, state that source's `units`.",
        blocks_promotion=False,
    ).of(units)
    same_frequency = should(
        is_true("has_one_frequency"),
        "Variables that one source charts at least twice as often as another",
        "They are used. A model can tell the sources apart by them, and may learn one "
        "hospital's habits.",
    ).of(frequencies)
    table = pd.DataFrame(
        {"has_one_unit": ~names.isin(units), "has_one_frequency": ~names.isin(frequencies)}
    )
    return Suite("Variables", table, [same_unit, same_frequency])


def _hourly_counts(hourly: pd.DataFrame, hours: int) -> pd.DataFrame:
    variable, value = hourly["variable"].astype("category").cat, hourly["value"].to_numpy()
    known = list(map(variable_named, variable.categories))
    # A sum has no range.
    ranges = [(-np.inf, np.inf) if each.is_amount else (each.low, each.high) for each in known]
    (low, high), code = np.reshape(ranges, (-1, 2)).T, variable.codes.to_numpy()
    n_implausible = len(value) - np.count_nonzero((value >= low[code]) & (value <= high[code]))
    # They are in order, so a repeat follows what it repeats.
    keys = [hourly[name].array for name in ("stay_id", "hour", "variable")]
    counts = {
        "n_rows": len(hourly),
        "n_outside_window": (~hourly["hour"].between(0, hours - 1)).sum(),
        "n_repeated": np.all([key[1:] == key[:-1] for key in keys], axis=0).sum(),
        "n_implausible": n_implausible,
    }
    return pd.DataFrame([counts])


def _patient_counts(cohort: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    n_splits = splits.merge(cohort).groupby(["repeat", "subject_id"])["split"].nunique()
    return pd.DataFrame([{"n_rows": len(n_splits), "n_in_two_splits": (n_splits > 1).sum()}])


def _parts(dataset: Dataset) -> pd.DataFrame:
    rows, has_infinity = [], dataset.series.by_stay(np.isinf, np.logical_or).any()
    for preparation, drawn in zip(dataset.preparations, dataset.splits, strict=True):
        # A gap takes a mean or an earlier value, so these are all that could leave one.
        is_finite = np.isfinite(preparation.means).all() and not has_infinity
        rows += [
            (len(np.unique(labels)) == 2, labels.mean(), is_finite)
            for labels in (dataset.labels[drawn == split] for split in range(len(SPLITS)))
        ]
    return pd.DataFrame(rows, columns=["has_both_classes", "positive_share", "is_finite"])
