"""Code lengths in bits. A prior is two to the minus its message length."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

# Rissanen (1983): the constant that makes the universal prior sum to one.
_UNIVERSAL_CONSTANT_BITS = np.log2(2.865064)
_INVERSE_GOLDEN_RATIO = (np.sqrt(5.0) - 1.0) / 2.0


def bounded_bits(upper_bound: int) -> float:
    """Length of an integer known to lie between 0 and `upper_bound`."""
    return float(np.log2(upper_bound + 1))


def universal_bits(n: ArrayLike) -> np.ndarray:
    """Length of an unbounded integer n >= 1: log2 n + log2 log2 n + ..., while positive."""
    term = np.log2(n)
    bits = term + _UNIVERSAL_CONSTANT_BITS
    while term.max() > 1.0:
        term = np.log2(np.maximum(term, 1.0))
        bits += term
    return bits


def signed_bits(n: np.ndarray) -> np.ndarray:
    """Length of an unbounded integer of either sign: its magnitude, then a bit for the sign."""
    magnitude = np.abs(n)
    return universal_bits(magnitude + 1.0) + np.minimum(magnitude, 1.0)


def parameter_bits(n_series: int) -> float:
    """Length of a real number and its sign, at the precision that so many series warrant."""
    return 0.5 * float(np.log2(n_series)) + 1


def partition_bits(sizes: ArrayLike) -> float:
    """Length of the number of subsets, and of which one each series is in."""
    counts = np.asarray(sizes)
    return float(universal_bits(len(counts)) - counts @ np.log2(counts / counts.sum()))


def golden_section(
    objective: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray, n_steps: int
) -> np.ndarray:
    """Minimise many unimodal functions at once, each between its own `low` and `high`."""
    best = low + _INVERSE_GOLDEN_RATIO * (high - low)
    best_value = objective(best)
    for _ in range(n_steps):
        trial = low + high - best  # the bracket's other golden point
        value = objective(trial)
        improved = value < best_value
        best, worst = np.where(improved, trial, best), np.where(improved, best, trial)
        best_value = np.minimum(value, best_value)
        low = np.where(worst < best, worst, low)
        high = np.where(worst < best, high, worst)
    return best
