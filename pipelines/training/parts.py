"""The parts of a calibrated model. Each gives log-odds, and is fitted once for each fold."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches

from earliest_model import LstmRiskClassifier, fit_together
from pipelines.runtime.progress import Progress, portion, unwatched
from pipelines.training.family import Arguments, State
from pipelines.training.forest import Forest, grow
from pipelines.training.own import OwnEstimator
from pipelines.training.summaries import STEPS_PER_UNIT, summarise_prefixes

_SURE = 1e-9
_HOURS_PER_STAY = 8
_MAX_STACKED_VALUES = 60_000_000  # about a gigabyte, once the networks have prepared them
_MAX_REGRESSION_ROWS = 60_000


@dataclass(frozen=True)
class Inputs:
    """Some stays in the forms that the parts read."""

    series: np.ndarray
    """(stays, hours, inputs)"""
    n_variables: int

    @cached_property
    def summaries(self) -> np.ndarray:
        return summarise_prefixes(self.series, self.n_variables)


@dataclass(frozen=True)
class Fold:
    """What one member learns from."""

    inputs: Inputs
    labels: np.ndarray
    is_trained_on: np.ndarray

    def table(self, seed: int, n_hours: int = _HOURS_PER_STAY) -> tuple[np.ndarray, np.ndarray]:
        """(stays, a few hours, summaries), one from each equal part of the window, and labels."""
        stays, window = np.flatnonzero(self.is_trained_on), self.inputs.series.shape[1]
        n_hours = min(n_hours, window)
        places = np.arange(n_hours) + np.random.default_rng(seed).random((len(stays), n_hours))
        hours = (places * window / n_hours).astype(int)
        return self.inputs.summaries[stays[:, None], hours], self.labels[stays]


class Member(ABC):
    state: State

    def __init__(self, arguments: Arguments, seed: int) -> None:
        self.arguments, self.seed = arguments, seed

    @abstractmethod
    def fit(self, fold: Fold) -> None:
        """Set `state`."""

    @abstractmethod
    def log_odds(self, inputs: Inputs) -> np.ndarray:
        """(stays, hours)"""

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, Fold]], progress: Progress) -> None:
        for index, (member, fold) in enumerate(pairs):
            progress(index / len(pairs))
            member.fit(fold)


class Lstm(Member):
    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, Fold]], progress: Progress) -> None:
        per_stack = max(1, _MAX_STACKED_VALUES // pairs[0][1].inputs.series.size)
        for some in gen_batches(len(pairs), per_stack):
            networks = fit_together(
                [member._network(len(fold.labels)) for member, fold in pairs[some]],
                [
                    (f.inputs.series[f.is_trained_on], f.labels[f.is_trained_on])
                    for _, f in pairs[some]
                ],
                on_epoch=portion(progress, some.start, len(pairs[some]), len(pairs)),
            )
            for (member, _), network in zip(pairs[some], networks, strict=True):
                member.state = network.state_dict()

    def fit(self, fold: Fold) -> None:
        self.fit_all([(self, fold)], unwatched)

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        path = self._network().load_state_dict(self.state).predict_proba_path(inputs.series)
        return logit(path[:, :, 1].clip(_SURE, 1 - _SURE))

    def _network(self, n_stays: int = 0) -> LstmRiskClassifier:
        return LstmRiskClassifier(
            weight_decay=1,
            hidden_size=16,
            epochs=self.arguments["risk_epochs"],
            # An epoch has about 32 steps, for a hundred stays as for thousands. Powers of two let
            # the repeats share a stack.
            batch_size=int(np.clip(2 ** (n_stays // 64).bit_length(), 8, 256)),
            learning_rate=0.005,
            device=self.arguments["device"],
            random_state=self.seed,
        )


class Trees(Member):
    """LightGBM's extremely randomised trees, with the hour among their inputs."""

    def fit(self, fold: Fold) -> None:
        rows, labels = fold.table(self.seed)
        n_stays, n_hours, _ = rows.shape
        n_drawn = min(0.7 * n_stays, 6000)
        settings = {
            "learning_rate": min(0.2, 17 / self.arguments["trees"]),
            "num_leaves": 12,
            "extra_trees": True,
            "feature_fraction": 0.2,
            # A tree sees about one hour of each stay, so no leaf rests on one patient's many.
            "bagging_fraction": max(n_drawn, 2) / (n_stays * n_hours),
            "bagging_freq": 1,
            "min_data_in_leaf": max(5, int(n_drawn / 100)),
            "lambda_l2": 3,
        }
        table = rows.reshape(n_stays * n_hours, -1).astype(np.float32)
        trees = grow(table, labels.repeat(n_hours), self.arguments["trees"], self.seed, settings)
        self.state = {"text": trees}

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        rows = inputs.summaries
        table = rows.reshape(-1, rows.shape[2]).astype(np.float32)
        return self._forest.log_odds(table).reshape(rows.shape[:2])

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.state["text"])


class Additive(Member):
    """A ridge logistic regression, with its own slope for each summary on either side of 0."""

    def fit(self, fold: Fold) -> None:
        n_hours = np.clip(_MAX_REGRESSION_ROWS // len(fold.labels), 1, _HOURS_PER_STAY)
        rows, labels = fold.table(self.seed, n_hours)
        terms = _terms(rows.reshape(-1, rows.shape[2]), np.float32)
        centre = terms.mean(axis=0)
        terms -= centre
        # A stay's hours count as one case between them.
        regression = LogisticRegression(C=0.01 / rows.shape[1], tol=1e-3, max_iter=1000)
        slopes = regression.fit(terms, labels.repeat(rows.shape[1])).coef_[0].astype(np.float64)
        self.state = {
            "start": np.array(regression.intercept_[0] - centre @ slopes),
            "slopes": slopes,
        }

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        sums = [_terms(stay, np.float64) @ self.state["slopes"] for stay in inputs.summaries]
        return self.state["start"] + np.stack(sums)


def _terms(rows: np.ndarray, dtype: type) -> np.ndarray:
    return np.divide(np.hstack([rows, np.abs(rows)]), STEPS_PER_UNIT, dtype=dtype)


class Own(Member):
    def fit(self, fold: Fold) -> None:
        n_hours = np.clip(_MAX_REGRESSION_ROWS // len(fold.labels), 1, _HOURS_PER_STAY // 2)
        rows, labels = fold.table(self.seed, n_hours)
        table, targets = _in_units(rows), labels.repeat(rows.shape[1])
        self._estimator = OwnEstimator.fit(self.arguments["factory"], table, targets, self.seed)
        self.state = self._estimator.state

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        rows = inputs.summaries
        return self._estimator.log_odds(_in_units(rows)).reshape(rows.shape[:2])

    @cached_property
    def _estimator(self) -> OwnEstimator:
        return OwnEstimator(self.state)


def _in_units(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(-1, rows.shape[2]) / STEPS_PER_UNIT


class FirstTrees(Trees):
    """The boosted trees in a model of format 1, which can be read and no longer grown."""

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        rows = inputs.summaries.reshape(-1, inputs.summaries.shape[2])
        total, every_row = np.zeros(len(rows), np.float32), np.arange(len(rows))
        for nodes, values in zip(self.state["splits"], self.state["values"], strict=True):
            summary, threshold, right = nodes.T  # In depth-first order, so the left child is next.
            at = np.zeros(len(rows), np.int16)
            while (is_inner := right[at] > 0).any():
                goes_right = rows[every_row, summary[at].clip(min=0)] > threshold[at]
                at = np.where(is_inner, np.where(goes_right, right[at], at + 1), at)
            total += values[at]
        return self.state["start"] + total.reshape(inputs.series.shape[:2])


PARTS: dict[str, type[Member]] = {
    "lstm": Lstm, "lightgbm": Trees, "additive": Additive, "own": Own, "trees": FirstTrees,
}  # fmt: skip
"""By the names that are stored."""
