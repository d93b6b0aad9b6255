"""Two models of prefix summaries: boosted trees, and an additive logistic regression.

Each is one model for all hours, with the hour among its inputs, and its state is plain arrays.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import gen_batches

from pipelines.training.summaries import STEPS_PER_UNIT

_DEPTH = 6
_MAX_NODES = 2 ** (_DEPTH + 1) - 1
_TOTAL_STEP = 20  # the learning rate times the number of trees
_LEAF_PENALTY = 3
_MAX_STAYS_PER_TREE = 6000
_MAX_REGRESSION_ROWS = 60_000


class TabularModel(BaseEstimator, ABC):
    _state: dict[str, np.ndarray]

    @abstractmethod
    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        """`rows` is (stays, some hours of each, summaries)."""

    @abstractmethod
    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        """From (summaries, prefixes) to (prefixes,)."""

    def state_dict(self) -> dict[str, np.ndarray]:
        return dict(self._state)

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        self._state = dict(state)
        return self


def as_columns(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows.reshape(-1, rows.shape[-1]).T)


class BoostedTrees(TabularModel):
    """Newton boosting of extremely randomised trees.

    Each tree sees a stay at one hour only, drawn afresh, so no leaf rests on one patient's many
    hours. That is why the loop is written out here.
    """

    def __init__(self, n_trees: int = 500, random_state: int | None = None) -> None:
        self.n_trees = n_trees
        self.random_state = random_state

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        rng = np.random.default_rng(self.random_state)
        n_stays, n_hours, _ = rows.shape
        n_drawn = min(round(0.7 * n_stays), _MAX_STAYS_PER_TREE)
        grower = ExtraTreeRegressor(
            max_depth=_DEPTH,
            max_features=0.2,
            min_samples_leaf=max(5, n_drawn // 100),
            random_state=np.random.RandomState(self.random_state),
        )
        rate = min(0.2, _TOTAL_STEP / self.n_trees)
        splits = np.zeros((self.n_trees, _MAX_NODES, 3), np.int16)
        values = np.zeros((self.n_trees, _MAX_NODES), np.float32)
        start, columns = logit(labels.mean()), as_columns(rows)
        log_odds = np.full((n_stays, n_hours), start)
        for nodes, value in zip(splits, values, strict=True):
            stays = rng.choice(n_stays, n_drawn, replace=False)
            drawn = stays, rng.integers(n_hours, size=n_drawn)
            risk = expit(log_odds[drawn])
            error = labels[stays] - risk
            tree = grower.fit(rows[drawn].astype(np.float32), error, check_input=False).tree_
            grown = tree.feature, np.floor(tree.threshold), tree.children_right
            nodes[: tree.node_count] = np.column_stack(grown)
            leaves = _leaves(nodes, columns).reshape(log_odds.shape)
            gradient = np.bincount(leaves[drawn], error, _MAX_NODES)
            curvature = np.bincount(leaves[drawn], risk * (1 - risk), _MAX_NODES)
            value[:] = rate * gradient / (curvature + _LEAF_PENALTY)
            log_odds += value.take(leaves)
        return self.load_state_dict({"start": np.array(start), "splits": splits, "values": values})

    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        total = np.zeros(columns.shape[1], np.float32)
        for nodes, value in zip(self._state["splits"], self._state["values"], strict=True):
            total += value.take(_leaves(nodes, columns))
        return self._state["start"] + total


def _leaves(nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The node at which each prefix ends. `nodes` holds summary, threshold and right child.

    Nodes are in depth-first order, so the left child is the next one. Working up from the leaves
    on whole columns of bytes is several times faster than following each prefix down.
    """
    ends: dict[int, np.ndarray] = {}
    inner = np.flatnonzero(nodes[:, 2] > 0)[::-1]
    for node, (summary, threshold, child) in zip(
        inner.tolist(), nodes[inner].tolist(), strict=True
    ):
        left, right = ends.pop(node + 1, node + 1), ends.pop(child, child)
        ends[node] = left + (columns[summary] > threshold).view(np.uint8) * (right - left)
    return ends.get(0, np.zeros(columns.shape[1], np.uint8))


class AdditiveModel(TabularModel):
    """A ridge logistic regression, with its own slope for each summary on either side of 0."""

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        n_stays, n_hours, _ = rows.shape
        n_kept = int(np.clip(_MAX_REGRESSION_ROWS // n_stays, 1, n_hours))
        hours = np.arange(n_stays)[:, None] + np.arange(n_kept) * n_hours // n_kept
        kept = np.take_along_axis(rows, hours[..., None] % n_hours, axis=1)
        terms = _terms(kept.reshape(n_stays * n_kept, -1), np.float32)
        centre = terms.mean(axis=0)
        terms -= centre
        # A stay's hours count as one case between them.
        regression = LogisticRegression(C=0.01 / n_kept, tol=1e-3, max_iter=1000)
        slopes = regression.fit(terms, labels.repeat(n_kept)).coef_[0].astype(np.float64)
        start = regression.intercept_[0] - centre @ slopes
        return self.load_state_dict({"start": np.array(start), "slopes": slopes})

    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        batches = gen_batches(columns.shape[1], 1024)
        sums = [_terms(columns[:, each].T, np.float64) @ self._state["slopes"] for each in batches]
        return self._state["start"] + np.concatenate(sums)


def _terms(rows: np.ndarray, dtype: type) -> np.ndarray:
    return np.divide(np.hstack([rows, np.abs(rows)]), STEPS_PER_UNIT, dtype=dtype)
