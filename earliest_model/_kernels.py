"""Causal random convolutions, and what is kept of their outputs as a series goes on.

They follow the idea of ROCKET (Dempster, Petitjean and Webb, 2020). Each kernel looks only
backward, and its outputs are pooled so far, so one pass gives the features of every prefix.

Shapes: D dilations, K kernels of each, V variables, Q biases.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

N_TAPS, N_BIASES = 9, 3
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Kernels:
    dilations: np.ndarray  # (D,)
    weights: np.ndarray  # (D, N_TAPS * V, K)
    biases: np.ndarray  # (D, Q, K)

    @classmethod
    def draw(cls, series: np.ndarray, n_kernels: int, rng: np.random.Generator) -> Self:
        """`series` are standardised. A bias is one of a kernel's outputs on them."""
        n_cases, n_steps, n_variables = series.shape
        dilations = np.unique(np.geomspace(1, max(1, n_steps // N_TAPS), 8).round().astype(int))
        shape = len(dilations), -(-n_kernels // len(dilations))
        weights = rng.normal(size=(shape[0], N_TAPS, n_variables, shape[1]))
        # Four kernels in five see shape alone, and the fifth mostly the level.
        turn, kind = np.divmod(np.arange(shape[0] * shape[1]).reshape(shape[0], 1, 1, -1), 5)
        weights += (kind == 0) - weights.mean(axis=1, keepdims=True)
        # The variables take turns, so that each is read, and a kernel may read another beside it.
        is_own = turn % n_variables == np.arange(n_variables)[:, None]
        weights *= is_own | (rng.random(is_own.shape) < 0.5 / n_variables)
        weights = weights.reshape(shape[0], -1, shape[1])
        padded, biases = _with_past(series, series[:, :1], dilations), []
        for dilation, own in zip(dilations, weights, strict=True):
            size = N_BIASES, shape[1], 1
            # Early steps are drawn more often, since every prefix has them.
            steps = (n_steps * rng.random(size) ** 2).astype(int) + padded.shape[1] - n_steps
            taps = padded[rng.integers(n_cases, size=size), steps - dilation * np.arange(N_TAPS)]
            outputs = np.einsum("qkt,tk->qk", taps.reshape(*size[:2], -1), own)
            biases.append(outputs + rng.normal(0, 1e-6, size[:2]))  # No output ties with one.
        return cls(dilations, weights, np.stack(biases))

    @property
    def n_features(self) -> int:
        return self.biases[:, 0].size * (N_BIASES + 3)


class Pool:
    """Each kernel's share of outputs above each bias, and its lowest, highest and latest."""

    def __init__(self, kernels: Kernels, first_steps: np.ndarray) -> None:
        self._kernels, self._past, self._n_steps = kernels, first_steps.copy(), 0
        n_dilations, _, n_kernels = kernels.biases.shape
        self._kept = np.zeros((len(first_steps), n_dilations, N_BIASES + 3, n_kernels))
        self._kept[:, :, -3], self._kept[:, :, -2] = np.inf, -np.inf

    def add(self, steps: np.ndarray) -> None:
        """(cases, k, V)"""
        kernels, padded = self._kernels, _with_past(steps, self._past, self._kernels.dilations)
        size = max(1, _VALUES_AT_ONCE // (len(steps) * kernels.biases.shape[2]))
        for start in range(padded.shape[1] - steps.shape[1], padded.shape[1], size):
            now = np.arange(start, min(start + size, padded.shape[1]))[:, None]
            for at, dilation in enumerate(kernels.dilations):
                taps = padded[:, now - dilation * np.arange(N_TAPS)]
                outputs = taps.reshape(len(steps), len(now), -1) @ kernels.weights[at]
                kept = self._kept[:, at]
                for index, bias in enumerate(kernels.biases[at]):
                    kept[:, index] += (outputs > bias).sum(axis=1, dtype=np.int32)
                np.minimum(kept[:, -3], outputs.min(axis=1), out=kept[:, -3])
                np.maximum(kept[:, -2], outputs.max(axis=1), out=kept[:, -2])
                kept[:, -1] = outputs[:, -1]
        self._past, self._n_steps = padded[:, steps.shape[1] :], self._n_steps + steps.shape[1]

    def features(self) -> np.ndarray:
        """(cases, features)"""
        kept = self._kept.copy()
        kept[:, :, :N_BIASES] /= self._n_steps
        return kept.reshape(len(kept), -1)


def _with_past(steps: np.ndarray, past: np.ndarray, dilations: np.ndarray) -> np.ndarray:
    """Before its start, a series stands at its first value."""
    shape = len(steps), (N_TAPS - 1) * dilations.max(), steps.shape[2]
    return np.concatenate([np.broadcast_to(past, shape), steps], axis=1)
