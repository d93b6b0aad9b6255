"""Train on from a model's log-odds with another hospital's stays, and leave the model as it is."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipelines.features.feature_set import STEPS_PER_UNIT
from pipelines.models.forest import Forest, grow
from pipelines.models.learner import Examples
from pipelines.models.model import State

CORRECTION = "correction"
"""In a model's state, each one's name begins so."""
_SLOPE_PRECISION, _RIDGE = 10, 300
_N_TREES = 100
_TREES = {"learning_rate": 0.04, "num_leaves": 6, "feature_fraction": 0.2, "extra_trees": True}
_LEAF_PRECISION = 20
"""Like the other penalties it is fixed, so with few outcomes the correction stays near 0."""


class Correction:
    """What to add to the log-odds: a ridge regression on the features, and further trees."""

    def __init__(self, state: State) -> None:
        self.state = state

    @classmethod
    def fit(cls, examples: Examples, log_odds: np.ndarray) -> Self:
        """`log_odds` are the model's own, for each row of the split."""
        rows, table, targets, _, rows_per_case = examples.sample(is_large=True)
        terms = table.astype(np.float32) / STEPS_PER_UNIT
        centre, known = terms.mean(axis=0), log_odds[rows] - log_odds[rows].mean()
        level, slope, slopes = _ridge(known, terms - centre, targets, 1 / rows_per_case)
        linear = (terms - centre) @ slopes
        settings = _TREES | {
            "lambda_l2": _LEAF_PRECISION * rows_per_case,
            "min_data_in_leaf": max(len(rows) // 50, 20 * rows_per_case),
        }
        start = level + slope * known + linear
        text = grow(table.astype(np.float32), targets, _N_TREES, examples.seed, settings, start)
        # It is centred, and on the model's own scale. Recalibration then sets the level.
        shift = -centre @ slopes - Forest(text).log_odds(table).mean()
        numbers = {"start": shift, "weight": 1 / max(slope, 0.5)}
        return cls({"text": text, "slopes": slopes} | {k: np.array(v) for k, v in numbers.items()})

    def weighted(self, share: float) -> Self:
        return type(self)(self.state | {"weight": np.array(share * self.state["weight"])})

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this gives a row the same sum whichever rows it comes with.
        linear = np.einsum("rf,f->r", table, self.state["slopes"]) / STEPS_PER_UNIT
        trees = self._forest.log_odds(table)
        return self.state["weight"] * (self.state["start"] + linear + trees)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.state["text"])


def _ridge(
    known: np.ndarray, terms: np.ndarray, targets: np.ndarray, weight: float
) -> tuple[float, float, np.ndarray]:
    """A logistic regression, held near a slope of 1 for the model and of 0 for each term."""
    prior = np.r_[0, 1, np.zeros(terms.shape[1])]
    precision = np.r_[1e-3, _SLOPE_PRECISION, np.full(terms.shape[1], _RIDGE)]
    design = np.column_stack([np.ones_like(known), known, terms]).astype(np.float32)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        z, pull = (design @ line.astype(np.float32)).astype(float), precision * (line - prior)
        misfit, error = (np.logaddexp(0, z) - targets * z).sum(), expit(z) - targets
        slope = weight * (error.astype(np.float32) @ design)
        return weight * misfit + pull @ (line - prior) / 2, slope + pull

    found = minimize(loss, prior, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    return found[0], found[1], found[2:]
