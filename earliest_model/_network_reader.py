"""Run a fitted network over a stream, in NumPy.

It is in float64, so that rounding does not tie a case's call to its batch.
"""

import numpy as np
from scipy.special import softmax

from earliest_model._data import check_finite
from earliest_model._inputs import Scaling
from earliest_model._stream import Reader


class NetworkReader(Reader):
    _previous: np.ndarray

    def __init__(self, weights: dict[str, np.ndarray], scaling: Scaling, deadline: int) -> None:
        self._weights = {name: weight.astype(float) for name, weight in weights.items()}
        self._scaling, self._deadline = scaling, deadline
        self._n_steps = 0

    def read(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_finite(steps)
        if self._n_steps == 0:
            self._start(steps)
        inputs = self._scaling.apply(steps, self._n_steps, self._previous)
        self._previous = steps[:, -1:].copy()
        results = [self._step(x) for x in inputs.transpose(1, 2, 0)]
        path, halts = (np.stack(each, axis=1) for each in zip(*results, strict=True))
        return path, halts

    def _start(self, steps: np.ndarray) -> None:
        self._hidden = self._cell = np.zeros((len(self._weights["embedding.bias"]), len(steps)))
        self._previous = steps[:, :1]
        self._survival = np.ones(len(steps))  # the chance that the policy would still be waiting

    def _step(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`x` is (variables, cases)."""
        advance = self._gru if "gru.bias" in self._weights else self._lstm
        advance(self._linear("embedding", x))
        self._n_steps += 1
        probabilities = softmax(self._linear("discriminator", self._hidden), axis=0).T
        if "controller.weight" in self._weights:
            self._survival *= 1 - _sigmoid(self._linear("controller", self._hidden)[0])  # eq. 3.6
        # Halt at the median of the policy's halting step. Halting when p_t > 1/2 would never stop
        # a policy with p_t = 0.4 throughout, which in training stops after 2.5 steps on average.
        return probabilities, (self._survival <= 0.5) | (self._n_steps >= self._deadline)

    def _lstm(self, x: np.ndarray) -> None:
        """Eq. 3.1 to 3.5."""
        w = self._weights
        gates = w["lstm.input_weight"] @ x + w["lstm.recurrent_weight"] @ self._hidden
        i, f, g, o = (gates + w["lstm.bias"][:, None]).reshape(4, *x.shape)
        self._cell = _sigmoid(f) * self._cell + _sigmoid(i) * np.tanh(g)
        self._hidden = _sigmoid(o) * np.tanh(self._cell)

    def _gru(self, x: np.ndarray) -> None:
        w = self._weights
        of_input = (w["gru.input_weight"] @ x).reshape(3, *x.shape)
        of_hidden = (w["gru.recurrent_weight"] @ self._hidden).reshape(3, *x.shape)
        bias = w["gru.bias"].reshape(4, -1, 1)
        reset, update = _sigmoid(of_input[:2] + of_hidden[:2] + bias[:2])
        candidate = np.tanh(of_input[2] + bias[2] + reset * (of_hidden[2] + bias[3]))
        self._hidden = candidate + update * (self._hidden - candidate)

    def _linear(self, layer: str, x: np.ndarray) -> np.ndarray:
        return self._weights[f"{layer}.weight"] @ x + self._weights[f"{layer}.bias"][:, None]


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """NumPy's tanh is several times faster than SciPy's expit."""
    return (np.tanh(x / 2) + 1) / 2
