"""A recurrent network over a stay's hours. PyTorch trains it, and NumPy steps through it."""

from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pipelines.features.feature_set import STEPS_PER_UNIT, Inputs
from pipelines.models.learner import Examples, Learner
from pipelines.models.model import State


class Lstm(Learner):
    settings = ("risk_epochs", "device")
    search_space: ClassVar = {
        "learning_rate": (0.0005, 0.02),
        "weight_decay": (0.01, 3.0),
        "dropout": (0.05, 0.6),
        "hidden_size": (16, 96),
    }

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        # Predicting starts faster without torch.
        from pipelines.models.learners.lstm_training import train_network

        return cls(train_network(examples))

    def initial_memory(self, n_stays: int) -> State:
        size = self.state["lstm.weight_hh_l0"].shape[1]
        return {name: np.zeros((n_stays, size)) for name in ("hidden", "cell")}

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        features, series = inputs.features, inputs.series
        w, found = self._weights, np.empty(len(features))
        size = memory["hidden"].shape[1]
        for stays, rows in series.blocks():
            centred = features[rows.ravel()] / STEPS_PER_UNIT - w["centre"]
            seen = np.maximum(centred @ w["read.weight"] + w["read.bias"], 0)
            driven = seen @ w["lstm.weight_ih_l0"] + w["lstm.bias_ih_l0"] + w["lstm.bias_hh_l0"]
            path, memory["cell"][stays] = _recur(
                driven.reshape(*rows.shape, -1),
                w["lstm.weight_hh_l0"],
                memory["hidden"][stays],
                memory["cell"][stays],
            )
            memory["hidden"][stays] = path[-1]
            found[rows.ravel()] = np.hstack([path.reshape(-1, size), seen]) @ w["risk.weight"][:, 0]
        return found + w["risk.bias"][0]

    @cached_property
    def _weights(self) -> State:
        # In double precision, a stay's risk does not depend on which others share its batch.
        return {name: np.ascontiguousarray(array.T, float) for name, array in self.state.items()}


def _recur(
    driven: np.ndarray, weights: np.ndarray, hidden: np.ndarray, cell: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each hour's hidden state and the last cell state, from the inputs' share of the gates."""
    path, gates = np.empty((len(driven), *hidden.shape)), np.empty(driven.shape[1:])
    write, keep, news, show = np.hsplit(gates, 4)
    # As sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, one call of tanh serves all four gates.
    scale = np.repeat([0.5, 0.5, 1, 0.5], hidden.shape[1])
    weights, shift = weights * scale, 1 - scale
    for own, out in zip(driven * scale, path, strict=True):
        np.dot(hidden, weights, out=gates)
        gates += own
        np.tanh(gates, out=gates)
        gates *= scale
        gates += shift
        cell = keep * cell + write * news
        hidden = np.multiply(show, np.tanh(cell), out=out)
    return path, cell
