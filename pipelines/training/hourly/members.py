"""The parts of an alarm's model. Each gives log-odds, and is fitted once for each fold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from pipelines.dataset.charts import Charts
from pipelines.dataset.onsets import Onsets
from pipelines.training.family import Arguments, State
from pipelines.training.forest import Forest, grow
from pipelines.training.hourly.history import STEPS_PER_UNIT
from pipelines.training.own import OwnEstimator

_QUIET_PER_TARGET = 12
_LEAST_QUIET = 20_000
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Examples:
    """What one member learns from: those rows of the training split that `is_used` marks."""

    charts: Charts
    features: np.ndarray
    onsets: Onsets
    is_used: np.ndarray

    def thinned(self, seed: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Every target and a share of the quiet hours, and the log-odds that make up for that."""
        targets = self.onsets.targets
        n_targets, n_quiet = (self.is_used & targets).sum(), (self.is_used & ~targets).sum()
        share = min(1, max(_LEAST_QUIET, _QUIET_PER_TARGET * n_targets) / max(n_quiet, 1))
        rows = self.is_used & (targets | (np.random.default_rng(seed).random(len(targets)) < share))
        return self.features[rows], targets[rows], np.log(share)


class Member(ABC):
    def __init__(self, state: State) -> None:
        self.state = state

    @classmethod
    @abstractmethod
    def learn(cls, examples: Examples, arguments: Arguments, seed: int) -> Self: ...

    def blank(self, n_stays: int) -> State:
        """What it remembers of stays that have not begun."""
        return {}

    @abstractmethod
    def log_odds(self, features: np.ndarray, charts: Charts, memory: State) -> np.ndarray:
        """(rows,). The charts go on from `memory`, which is brought up to their ends."""


class Tabular(Member):
    """It reads each row by itself."""

    def log_odds(self, features: np.ndarray, charts: Charts, memory: State) -> np.ndarray:
        pieces = np.split(features, range(_ROWS_AT_ONCE, len(features), _ROWS_AT_ONCE))
        return self.state["start"] + np.concatenate([self._of_rows(each) for each in pieces])

    @abstractmethod
    def _of_rows(self, features: np.ndarray) -> np.ndarray: ...


class Trees(Tabular):
    @classmethod
    def learn(cls, examples: Examples, arguments: Arguments, seed: int) -> Self:
        table, targets, start = examples.thinned(seed)
        settings = {
            "learning_rate": min(0.2, 12 / arguments["trees"]),
            "num_leaves": int(np.clip(targets.sum() // 300, 6, 24)),
            # A stay's hours are much alike, so a leaf must hold many.
            "min_data_in_leaf": int(np.clip(len(table) // 100, 5, 300)),
            "feature_fraction": 0.2 if table.shape[1] > 20 else 1,
            "lambda_l2": 30,
            "max_bin": 63,
        }
        text = grow(table.astype(np.float32), targets, arguments["trees"], seed, settings)
        return cls({"text": text, "start": np.array(start)})

    def _of_rows(self, features: np.ndarray) -> np.ndarray:
        return self._forest.log_odds(features.astype(np.float32))

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.state["text"])


class Linear(Tabular):
    """A ridge logistic regression on the features that the trees read."""

    @classmethod
    def learn(cls, examples: Examples, arguments: Arguments, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression  # Predicting does without it.

        table, targets, start = examples.thinned(seed)
        if targets.all() or not targets.any():
            start += logit((targets.sum() + 0.5) / (len(targets) + 1))
            return cls({"start": np.array(start), "slopes": np.zeros(table.shape[1])})
        terms = np.divide(table, STEPS_PER_UNIT, dtype=np.float32)
        centre = terms.mean(axis=0)
        terms -= centre
        # The hours before one onset count as one case between them.
        penalty = 0.02 / examples.onsets.horizon
        fit = LogisticRegression(C=penalty, tol=1e-3, max_iter=1000).fit(terms, targets)
        slopes = fit.coef_[0].astype(float)
        return cls(
            {"start": np.array(start + fit.intercept_[0] - centre @ slopes), "slopes": slopes}
        )

    def _of_rows(self, features: np.ndarray) -> np.ndarray:
        return features @ self.state["slopes"] / STEPS_PER_UNIT


class Own(Tabular):
    @classmethod
    def learn(cls, examples: Examples, arguments: Arguments, seed: int) -> Self:
        table, targets, start = examples.thinned(seed)
        estimator = OwnEstimator.fit(arguments["factory"], table / STEPS_PER_UNIT, targets, seed)
        member = cls(estimator.state | {"start": np.array(start)})
        member._estimator = estimator
        return member

    def _of_rows(self, features: np.ndarray) -> np.ndarray:
        return self._estimator.log_odds(features / STEPS_PER_UNIT)

    @cached_property
    def _estimator(self) -> OwnEstimator:
        return OwnEstimator(self.state)
