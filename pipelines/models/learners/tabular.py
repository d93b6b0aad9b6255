"""Learners that read each hour's row of features by itself."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from pipelines.features.feature_set import STEPS_PER_UNIT, Inputs
from pipelines.models.forest import Forest, grow
from pipelines.models.learner import Examples, Learner
from pipelines.models.model import State

_ROWS_AT_ONCE = 20_000


class Tabular(Learner):
    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        table = inputs.features
        pieces = np.split(table, range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE))
        return self.state["start"] + np.concatenate([self.of_rows(each) for each in pieces])

    @abstractmethod
    def of_rows(self, table: np.ndarray) -> np.ndarray:
        """The log-odds of some rows, less the intercept `start` in its state."""


class Trees(Learner):
    settings = ("trees",)
    search_space: ClassVar = {
        "learning_rate": (0.01, 0.15),
        "num_leaves": (4, 64),
        "min_data_in_leaf": (5, 1000),
        "feature_fraction": (0.05, 1.0),
        "lambda_l2": (1.0, 300.0),
    }

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        sample, n_trees = examples.sample(is_large=True), examples.arguments["trees"]
        table, settings = sample.table.astype(np.float32), examples.tree_settings(sample, n_trees)
        text = grow(table, sample.targets, n_trees, examples.seed, settings | examples.tuned)
        return cls({"text": text, "start": np.array(sample.offset)})

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        return self.state["start"] + self._forest.log_odds(inputs.features)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.state["text"])


class Linear(Tabular):
    """A ridge logistic regression."""

    inverse_penalty: ClassVar[float] = 0.02
    search_space: ClassVar = {"inverse_penalty": (0.0003, 3.0)}

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        from sklearn.linear_model import LogisticRegression  # Predicting starts faster without it.

        _, table, targets, start, rows_per_case = examples.sample()
        terms = cls._terms(table, np.float32)
        if targets.all() or not targets.any():
            start += logit((targets.sum() + 0.5) / (len(targets) + 1))
            return cls({"start": np.array(start), "slopes": np.zeros(terms.shape[1])})
        centre = terms.mean(axis=0)
        terms -= centre
        inverse_penalty = examples.tuned.get("inverse_penalty", cls.inverse_penalty)
        fit = LogisticRegression(C=inverse_penalty / rows_per_case, tol=1e-3, max_iter=1000)
        slopes = fit.fit(terms, targets).coef_[0].astype(float)
        start += fit.intercept_[0] - centre @ slopes
        return cls({"start": np.array(start), "slopes": slopes})

    def of_rows(self, table: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this gives a row the same sum whichever rows it comes with.
        return np.einsum("rf,f->r", self._terms(table, np.float64), self.state["slopes"])

    @staticmethod
    def _terms(table: np.ndarray, dtype: type) -> np.ndarray:
        return np.divide(table, STEPS_PER_UNIT, dtype=dtype)


class Additive(Linear):
    """It has its own slope for each feature on either side of 0."""

    inverse_penalty = 0.01

    @staticmethod
    def _terms(table: np.ndarray, dtype: type) -> np.ndarray:
        return Linear._terms(np.hstack([table, np.abs(table)]), dtype)
