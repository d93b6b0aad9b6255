"""SimpleSignal (section 4.1): ten zeros, with a single 1 in each positive series."""

import numpy as np
from scipy import stats

N_STEPS = 10

_STEPS = np.arange(1, N_STEPS + 1)
# The thesis gives no formula for the skewed ones. Its right-skewed signals are the late ones.
_EARLY = stats.beta.pdf((_STEPS - 0.5) / N_STEPS, 2, 5)
_WEIGHTS = {
    "uniform": np.ones(N_STEPS),
    "normal": stats.norm.pdf(_STEPS, 5, 2),
    "left-skewed": _EARLY,
    "right-skewed": _EARLY[::-1],
}
DISTRIBUTIONS = {name: weights / weights.sum() for name, weights in _WEIGHTS.items()}
"""The chance that a positive's signal is at each step."""


def simple_signal(
    n: int, rng: np.random.Generator, distribution: str = "uniform"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Series, balanced labels, and each series's signal step from 1: the last, for a negative."""
    y = np.arange(n) % 2
    signal = np.where(y == 1, rng.choice(_STEPS, n, p=DISTRIBUTIONS[distribution]), N_STEPS)
    X = np.zeros((n, N_STEPS))
    X[np.arange(n), signal - 1] = y
    return X, y, signal


def least_cost(distribution: str, time_cost: float) -> float:
    """The least error rate + `time_cost` × earliness that any method can expect.

    The best rule halts at a signal, and otherwise calls a negative at the best deadline.
    """
    signal = DISTRIBUTIONS[distribution] / 2
    missed = 0.5 - signal.cumsum()
    steps_read = (signal * _STEPS).cumsum() + (0.5 + missed) * _STEPS
    return float(np.min(missed + time_cost * steps_read / N_STEPS))
