"""What a user must hear before trusting a prediction. It speaks in names and counts only."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from pipelines.config.catalogue import variable_named
from pipelines.config.names import nearest
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.errors import UserError
from pipelines.validation.units import impossible_units, unlikely_units
from pipelines.validation.unread_items import NO_YIELD, NO_YIELD_FIX, yields

_MIN_STAYS_TO_JUDGE_UNITS = 5


def require_ids(all_stays: pd.DataFrame, cohort: pd.DataFrame) -> None:
    ids = all_stays["stay_id"]
    if n_blank := (ids.isna() | (ids == "")).sum():
        raise UserError(f"Stays without an id: {n_blank:,}. Give them their ids, or remove them.")
    # A repeated admission or patient repeats its stay, too.
    if n_repeated := ids.duplicated().sum() or cohort["stay_id"].duplicated().sum():
        raise UserError(
            f"Rows that repeat a stay's id: {n_repeated:,}. Remove them. "
            "Two exports may have been joined."
        )


def require_units(
    preparation: Preparation, readings: pd.DataFrame, stated: Mapping[str, str]
) -> list[str]:
    """Refuse as training does. Of a few patients' values, only warn."""
    readings = readings[readings["variable"].isin(preparation.variables)]
    medians = dict(
        zip(preparation.variables, np.median(preparation.quantiles, axis=0), strict=False)
    )

    def unlike(**options: int) -> list[str]:
        """A study that vouched for such values in training still does."""
        found = unlikely_units(readings, stated, **options)
        usual = {name: variable_named(name).usual or (0, 0) for name in found}
        return [
            found[n]
            for n, (low, high) in usual.items()
            if n not in stated or low <= medians[n] <= high
        ]

    if wrong := [*impossible_units(readings).values(), *unlike()]:
        raise UserError(" ".join(wrong))
    return unlike(least_patients=1)


def require_yield(items: pd.DataFrame, readings: pd.DataFrame, read: Collection[str]) -> None:
    for column, [has_any] in yields(items, readings, read).to_dict("list").items():
        if has_any is False:
            raise UserError(f"{NO_YIELD[str(column)]} {NO_YIELD_FIX}")


def absent_variables(names: Iterable[str], readings: pd.DataFrame) -> list[str]:
    """A criterion on one of those would silently hold for nobody."""
    present = readings["variable"].dropna().unique()
    return [
        f"The cohort depends on {name}, of which the source has no reading.{nearest(name, present)}"
        for name in names
        if name not in present
    ]


def left_out(
    all_stays: pd.DataFrame, cohort: pd.DataFrame, min_age: int, outside: Mapping[str, int]
) -> list[str]:
    """`outside` counts those that the study's own rules left out."""
    others = all_stays[~all_stays["stay_id"].isin(cohort["stay_id"])]
    n_untimed = (~others["has_entry_time"]).sum()
    n_young = (others["has_entry_time"] & (others["age"] < min_age)).sum()
    n_rest = len(others) - n_untimed - n_young - sum(outside.values())
    counts = {
        "without an entry time": n_untimed,
        f"younger than {min_age}": n_young,
        "not the first of an admission, or begun after death": n_rest,
        **outside,
    }
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
    return [f"Stays left out: {reasons}."] if reasons else []


def synthetic(is_model: bool, is_source: bool) -> Iterator[str]:
    if is_model:
        yield "The model was trained on synthetic data. Its risks do not apply to real patients."
    if is_source:
        yield "The source is synthetic."


def unmeasured(series: TimeSeries, n_variables: int) -> Iterator[str]:
    if n_blank := (~series.n_values[:, :n_variables].any(axis=1)).sum():
        yield (
            f"Stays with no valid reading in their window so far: {n_blank:,}. The model's "
            "predictions for these stays are not based on any measurement."
        )


def unlike_training(
    preparation: Preparation, series: TimeSeries, readings: pd.DataFrame
) -> Iterator[str]:
    """Inputs that are absent, or that seem to be in another unit or coding."""
    names = preparation.columns
    by_stay = _means_by_stay(series)
    n_known = (~np.isnan(by_stay)).sum(axis=0)
    if absent := np.array(names)[n_known == 0].tolist():
        listed = ", ".join(dict.fromkeys(name.partition("=")[0] for name in absent))
        yield (
            f"The source has no valid value of {listed} in the window. The model was trained with "
            "these inputs and now imputes their training means, so its risks may be inaccurate."
        )

    counts = ["n_rows", "n_out_of_range", "n_without_number"]
    own = readings[readings["variable"].isin(preparation.variables)]
    own = own.groupby("variable", as_index=False)[counts].sum()
    for name in own.loc[own["n_out_of_range"] > own["n_rows"] / 2, "variable"]:
        yield f"Most values of {name} are out of its plausible range, and dropped. Check its unit."
    for name in own.loc[own["n_without_number"] > own["n_rows"] / 2, "variable"]:
        yield f"Most values of {name} are not numeric, and are dropped. Check the export."

    # A column that training never saw has quantiles of 0, and no effect.
    is_trained = preparation.quantiles.any(axis=0)
    low, high = preparation.quantiles[[2, -3]]
    slack = 1e-9 * np.abs(high)  # a constant's mean is that constant only up to rounding
    n_unusual = ((by_stay < low - slack) | (by_stay > high + slack)).sum(axis=0)
    is_far = is_trained & (n_known >= _MIN_STAYS_TO_JUDGE_UNITS) & (n_unusual > n_known / 2)
    for index in np.flatnonzero(
        is_far[: len(preparation.variables) + ("age" in preparation.static_features)]
    ):
        yield f"In most stays, {names[index]} is far from its values in training. Check its unit."

    for column in dict.fromkeys(
        feature.partition("=")[0] for feature in preparation.static_features if "=" in feature
    ):
        categories = by_stay[:, [name.startswith(f"{column}=") for name in names]]
        if (categories.sum(axis=1) == 0).mean() > 0.5:
            yield (
                f"In most stays, {column} has a category that was not seen in training. Check its "
                "coding."
            )


def _means_by_stay(series: TimeSeries) -> np.ndarray:
    totals = series.by_stay(lambda values: np.nan_to_num(values.astype(float)))
    return totals / np.where(series.n_values, series.n_values, np.nan)
