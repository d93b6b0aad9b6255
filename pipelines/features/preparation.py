"""Fill the gaps in charts, by what one training split has taught. Predictions go this way too."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pipelines.config.protocol import Gaps
from pipelines.features.percentiles import LEVELS, percentiles
from pipelines.runtime.errors import UserError
from pipelines.runtime.threads import in_threads


@dataclass(frozen=True)
class Preparation:
    """Its methods take dense charts, and no hour of a result depends on a later one."""

    variables: list[str]
    static_features: list[str]
    means: np.ndarray
    """(columns,)"""
    quantiles: np.ndarray
    """(levels, columns), all 0 for a variable that too few patients had in training."""
    prevalence: float
    gaps: Gaps
    charted: np.ndarray
    """(columns,): the share of hours with a value. NaN if it is not known."""
    is_pooled: bool = False
    """Whether each of these numbers rests on at least `min_cell` patients."""
    own_features: list[str] = field(default_factory=list)
    """The columns that the functions in `training.features` add."""
    own_example: np.ndarray | None = None
    """Their values for invented stays, as the functions gave them in training."""

    @property
    def columns(self) -> list[str]:
        return [*self.variables, *self.static_features, *self.own_features]

    @classmethod
    def learn(
        cls,
        variables: list[str],
        static_features: list[str],
        values: np.ndarray,
        labels: np.ndarray,
        gaps: Gaps,
        patients: np.ndarray | None = None,
        min_cell: int = 1,
    ) -> "Preparation":
        """`values` are the rows of the training split's charts, and `patients` says whose."""
        patients = np.arange(len(values)) if patients is None else patients
        is_known = np.ascontiguousarray(~np.isnan(values.T))
        unseen = [name for name, each in zip(variables, is_known, strict=False) if not each.any()]
        if unseen and gaps == "training mean":
            raise UserError(
                f"A training split has no value of {', '.join(unseen)}, so there is no mean to "
                "fill its gaps. In studies.toml, pin `variables` that are charted more often."
            )
        n_patients = np.array([len(pd.unique(patients[each])) for each in is_known])
        # A model that needs every mean, or that has hardly any patients, takes what there is.
        least = min(min_cell, n_patients.min() if gaps == "training mean" else n_patients.max())
        means, charted = np.zeros((2, len(is_known)))
        quantiles = np.zeros((len(LEVELS), len(is_known)))

        def describe(column: int) -> tuple[float, float, np.ndarray]:
            rows = is_known[column]
            own = values[rows, column]
            return own.mean(dtype=float), rows.mean(), percentiles(own, patients[rows], least)

        columns = np.flatnonzero(n_patients >= max(least, 1)).tolist()
        for column, found in zip(columns, in_threads(describe, columns), strict=True):
            means[column], charted[column], quantiles[:, column] = found
        prevalence, is_pooled = float(labels.mean()), bool(least == min_cell)
        return cls(
            variables, static_features, means, quantiles, prevalence, gaps, charted, is_pooled
        )

    def inputs(self, series: np.ndarray) -> np.ndarray:
        """What the networks and trees read.

        Either the variables with the training mean in each gap, or else the normal scores of their
        latest values and of the static features, and then a was-measured mask for each variable.
        """
        is_measured = ~np.isnan(series)
        if self.gaps == "training mean":
            return np.where(is_measured, series, self.means)
        hours = np.arange(series.shape[1], dtype=np.int32)[:, None]
        latest = np.take_along_axis(series, np.maximum.accumulate(is_measured * hours, 1), 1)
        filled = np.where(np.isnan(latest), self.means, latest)
        scores = map(_normal_scores, np.moveaxis(filled, 2, 0), self.quantiles.T)
        masks = np.moveaxis(is_measured[..., : len(self.variables)], 2, 0)
        return np.stack([*scores, *masks], axis=2, dtype=np.float32)

    def normal_scores(self, rows: np.ndarray) -> np.ndarray:
        """Of (rows, columns), with the gaps left in."""
        scores = np.full(rows.shape, np.nan, np.float32)
        for column, values in enumerate(rows.T):
            is_known = ~np.isnan(values)
            scores[is_known, column] = self.scores_of(column, values[is_known])
        return scores

    def scores_of(self, column: int, values: np.ndarray) -> np.ndarray:
        return _normal_scores(values, self.quantiles[:, column])

    def measurements(self, series: np.ndarray) -> np.ndarray:
        """What a model reads that can leave a gap out, where others would carry a value forward."""
        if self.gaps == "training mean":
            return self.inputs(series)
        return series[:, :, : len(self.variables)]

    def at_prevalence(self, probabilities: np.ndarray, taught: Sequence[int]) -> np.ndarray:
        """Bayes's rule exchanges the class shares that a model was taught for the true ones."""
        weighed = probabilities * (np.array([1 - self.prevalence, self.prevalence]) / taught)
        return weighed[:, 1] / weighed.sum(axis=1)


def _normal_scores(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Laboratory values have long tails and typing errors, which would swamp a plain scale."""
    knots, ties = np.unique(quantiles, return_inverse=True)
    levels = np.bincount(ties, LEVELS) / np.bincount(ties)
    return np.interp(values, knots, ndtri(levels)).astype(np.float32)
