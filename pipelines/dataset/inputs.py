"""From hourly rows to what a model reads. Studies and predictions both go this way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

_CATEGORIES = ("sex", "care_unit")
_MIN_STAYS_IN_CATEGORY = 11
_LEVELS = (np.arange(100) + 0.5) / 100


def traits_of(stays: pd.DataFrame) -> list[str]:
    """What is known of a stay from its start: `age`, and such as `sex=female`."""
    traits = ["age"] if stays["age"].notna().any() else []
    for column in _CATEGORIES:
        counts = stays[column].value_counts()
        traits += [f"{column}={v}" for v in sorted(counts.index[counts >= _MIN_STAYS_IN_CATEGORY])]
    return traits


def observe(
    stays: pd.DataFrame,
    hourly: pd.DataFrame,
    variables: Sequence[str],
    traits: Sequence[str],
    hours: int,
) -> np.ndarray:
    """(stays, hours, variables + traits), NaN where nothing is known. A trait has no gaps."""
    observed = np.full((len(stays), hours, len(variables) + len(traits)), np.nan)
    hourly = hourly[hourly["variable"].isin(variables) & hourly["stay_id"].isin(stays["stay_id"])]
    observed[
        pd.Index(stays["stay_id"]).get_indexer(pd.Index(hourly["stay_id"])),
        hourly["hour"],
        pd.Index(variables).get_indexer(pd.Index(hourly["variable"])),
    ] = hourly["value"]
    for index, trait in enumerate(traits, start=len(variables)):
        column, _, category = trait.partition("=")
        values = (stays[column] == category) if category else stays[column]
        observed[:, :, index] = (
            values.astype(float).where(stays[column].notna()).to_numpy()[:, None]
        )
    return observed


@dataclass(frozen=True)
class Preparation:
    """All that one training split has taught about filling and scaling its variables."""

    variables: list[str]
    traits: list[str]
    means: np.ndarray
    """(variables + traits,)"""
    quantiles: np.ndarray
    """(levels, variables + traits), all 0 for a variable that training never saw."""
    prevalence: float
    is_clinical: bool

    @classmethod
    def learn(
        cls,
        variables: list[str],
        traits: list[str],
        means: np.ndarray,
        training: np.ndarray,
        labels: np.ndarray,
        is_clinical: bool,
    ) -> "Preparation":
        known = [values[~np.isnan(values)] for values in np.moveaxis(training, 2, 0)]
        known = [values if values.size else np.zeros(1) for values in known]
        trait_means = [values.mean() for values in known[len(variables) :]]
        quantiles = np.stack([_quantiles(values) for values in known], axis=1)
        means = np.append(np.nan_to_num(means) if is_clinical else means, trait_means)
        return cls(variables, traits, means, quantiles, float(labels.mean()), is_clinical)

    def measurements(self, observed: np.ndarray) -> np.ndarray:
        """What CALCHAS reads. It can leave gaps out, so only the thesis's protocol fills them."""
        if not self.is_clinical:
            return self.inputs(observed)
        return observed[:, :, : len(self.variables)]

    def inputs(self, observed: np.ndarray) -> np.ndarray:
        """What the networks and trees read. No hour depends on a later one.

        Under the thesis's protocol, the variables with the mean in each gap. Under the clinical
        one, the normal scores of the variables' latest values and of the traits, and then a
        was-measured mask for each variable.
        """
        is_measured = ~np.isnan(observed)
        if not self.is_clinical:
            return np.where(is_measured, observed, self.means)
        hours = np.arange(observed.shape[1], dtype=np.int16)[:, None]
        latest = np.take_along_axis(observed, np.maximum.accumulate(is_measured * hours, 1), 1)
        filled = np.where(np.isnan(latest), self.means, latest)
        scores = map(_normal_scores, np.moveaxis(filled, 2, 0), self.quantiles.T)
        masks = np.moveaxis(is_measured[..., : len(self.variables)], 2, 0)
        return np.stack([*scores, *masks], axis=2, dtype=np.float32)


def _quantiles(values: np.ndarray) -> np.ndarray:
    quantiles = np.quantile(values, _LEVELS)
    # A flag that is raised in under one hour of 200 would otherwise be read as a constant.
    if quantiles[0] == quantiles[-1]:
        quantiles[[0, -1]] = values.min(), values.max()
    return quantiles


def _normal_scores(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Laboratory values have long tails and typing errors, which would swamp a plain scale."""
    knots, ties = np.unique(quantiles, return_inverse=True)
    levels = np.bincount(ties, _LEVELS) / np.bincount(ties)
    return np.interp(values, knots, ndtri(levels)).astype(np.float32)
