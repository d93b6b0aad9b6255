"""Optimal stopping by backward induction, on a Markov chain that summarises held-out paths.

At each step a case has a score, the log-odds of one class: the second of two, or else the most
probable. A state is a node on the scale of scores, together with whether that class is the true
one. A case is shared between its two nearest nodes. The chain's counts do not depend on any cost,
so one chain gives the rule for every cost.

Shapes: T timesteps, K nodes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from earliest_model._stopping import HeldOut, cheapest_call

SURE = 1e-5  # nearer than this to 0 or 1, probabilities differ by nothing that affects a cost
N_PERIODS = 4


class Chain(NamedTuple):
    nodes: np.ndarray  # (T, K), rising scores, and then infinity where a step has fewer than K
    visits: np.ndarray  # (T, 2, K), the cases in each state
    moves: np.ndarray  # (T - 1, 2, K, 2, K), the cases that go from each state to each next one

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        path, _, lengths, _ = held_out
        n_cases, n_timesteps, _ = path.shape
        n_nodes = 4 + round(n_cases ** (1 / 3))
        scores, scored = _score(path)
        is_true = np.take_along_axis(_smoothed_labels(held_out), scored, axis=1)  # (cases, T)

        reached = np.arange(n_timesteps).clip(max=lengths.max() - 1)
        nodes = np.stack([_nodes(scores[lengths > t, t], n_nodes) for t in reached])
        visits = np.empty((n_timesteps, 2, n_nodes))
        moves = np.empty((n_timesteps - 1, 2, n_nodes, 2, n_nodes))
        before = np.empty(0)
        for t in range(n_timesteps):
            here = _shares(scores[:, t], nodes[t]) * (lengths > t)[:, np.newaxis]  # (cases, K)
            now = is_true[:, t]
            visits[t] = np.stack([1 - now, now]) @ here
            if t:
                then = is_true[:, t - 1]
                both = then * (scored[:, t - 1] == scored[:, t])
                joint = np.array([[1 - then - now + both, now - both], [then - both, both]])
                for i, j in np.ndindex(2, 2):
                    moves[t - 1, i, :, j] = (before.T * joint[i, j]) @ here
            before = here
        return cls(nodes, visits, moves)

    def gains(self, waits: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """(T, K): the expected cost of deciding at each node, less that of waiting there.

        `waits` (T - 1,) are the costs of going on from each step to the next.
        """
        deciding = self._cost_of_deciding(costs)
        gains = np.zeros(self.nodes.shape)
        to_come = deciding[-1]  # (2, K), under the best rule from this step on
        for t in reversed(range(len(self.moves))):
            # Only the series that go on can wait. The others are decided here in any case.
            going_on = self.moves[t].sum(axis=(2, 3))
            saved = going_on * deciding[t] - np.tensordot(self.moves[t], to_come + waits[t])
            gains[t] = _ratio(saved.sum(axis=0), going_on.sum(axis=0))
            to_come = deciding[t] - (gains[t] > 0) * _ratio(saved, self.visits[t])
        return gains

    def _cost_of_deciding(self, costs: np.ndarray) -> np.ndarray:
        """(T, 2, K)."""
        p = expit(self.nodes)
        if len(costs) == 2:
            is_called = cheapest_call(np.stack([1 - p, p], axis=-1), costs) == 1
        else:
            is_called = np.ones(p.shape, bool)
        return np.stack([is_called * costs[0], ~is_called * costs[1]], axis=1)


def halts(steps: np.ndarray, nodes: np.ndarray, gains: np.ndarray, path: np.ndarray) -> np.ndarray:
    """(cases, k): where waiting gains nothing, between the nodes as well as on them.

    The chain has a state only after the counts in `steps`, so there is no halting elsewhere.
    """
    found, at = np.zeros(path.shape[:2], bool), steps[steps <= path.shape[1]] - 1
    for t, scores, x, gain in zip(at, _score(path[:, at])[0].T, nodes, gains, strict=False):
        found[:, t] = np.interp(scores, x[np.isfinite(x)], gain[np.isfinite(x)]) <= 0
    return found


def _score(path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores (cases, T), and the class that each is of."""
    scored = np.ones(path.shape[:2], np.intp) if path.shape[2] == 2 else path.argmax(axis=2)
    return _log_odds(np.take_along_axis(path, scored[..., np.newaxis], axis=2)[..., 0]), scored


def _log_odds(p: np.ndarray) -> np.ndarray:
    return logit(p.clip(SURE, 1 - SURE))


def _smoothed_labels(held_out: HeldOut) -> np.ndarray:
    """Each class's probability (cases, classes) given the whole path, by logistic regression.

    A rule sees only the path, so its expected cost is the same under these as under the labels.
    They leave out the labels' own noise, which a rule would otherwise fit.
    """
    path, labels, *_ = held_out
    n_cases, n_timesteps, n_classes = path.shape
    free = path[:, :, 1:] if n_classes == 2 else path
    odds = _log_odds(free)
    periods = np.array_split(odds, min(N_PERIODS, n_timesteps), axis=1)
    features = np.hstack([free[:, -1], odds[:, -1], *(each.mean(axis=1) for each in periods)])
    features = StandardScaler().fit_transform(features)
    regression = LogisticRegression(max_iter=1000).fit(features, labels)
    smoothed = np.zeros((n_cases, n_classes))
    smoothed[:, regression.classes_] = regression.predict_proba(features)
    return smoothed


def _nodes(scores: np.ndarray, n_nodes: int) -> np.ndarray:
    """Scores that occur, halfway between evenly spaced and evenly filled.

    Quantiles alone would leave the doubtful cases no node once most cases are clear.
    """
    scores = np.sort(scores.round(2))
    position = np.linspace(0, 1, len(scores)) + (scores - scores[0]) / (np.ptp(scores) or 1)
    wanted = np.linspace(0, position[-1], n_nodes)
    nodes = np.unique(scores[np.searchsorted(position, wanted)])
    return np.pad(nodes, (0, n_nodes - len(nodes)), constant_values=np.inf)


def _shares(scores: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(cases, K): the weights of linear interpolation between the nodes."""
    used = nodes[np.isfinite(nodes)]
    position = np.interp(scores, used, np.arange(len(used)))
    return np.maximum(0, 1 - np.abs(position[:, np.newaxis] - np.arange(len(nodes))))


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.divide(total, count, out=np.zeros_like(total), where=count > 1e-9)
