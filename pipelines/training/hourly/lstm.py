"""A recurrent network over a stay's hours. PyTorch trains it, and NumPy steps through it."""

from typing import Self

import numpy as np
from scipy.special import expit

from pipelines.dataset.charts import Charts
from pipelines.training.family import Arguments, State
from pipelines.training.hourly.history import STEPS_PER_UNIT
from pipelines.training.hourly.members import Examples, Member


class Lstm(Member):
    @classmethod
    def learn(cls, examples: Examples, arguments: Arguments, seed: int) -> Self:
        from pipelines.training.hourly.network import train_network  # Predicting needs no torch.

        return cls(train_network(examples, arguments["risk_epochs"], arguments["device"], seed))

    def blank(self, n_stays: int) -> State:
        size = self.state["lstm.weight_hh_l0"].shape[1]
        return {name: np.zeros((n_stays, size)) for name in ("hidden", "cell")}

    def log_odds(self, features: np.ndarray, charts: Charts, memory: State) -> np.ndarray:
        # In double precision, a stay's risk does not depend on which others share its batch.
        w = {name: array.astype(float).T for name, array in self.state.items()}
        hidden, cell, found = memory["hidden"], memory["cell"], np.empty(len(features))
        for stays, rows in charts.steps():
            inputs = features[rows] / STEPS_PER_UNIT - w["centre"]
            seen = np.maximum(inputs @ w["read.weight"] + w["read.bias"], 0)
            gates = seen @ w["lstm.weight_ih_l0"] + hidden[stays] @ w["lstm.weight_hh_l0"]
            write, keep, news, show = np.hsplit(
                gates + w["lstm.bias_ih_l0"] + w["lstm.bias_hh_l0"], 4
            )
            cell[stays] = expit(keep) * cell[stays] + expit(write) * np.tanh(news)
            hidden[stays] = expit(show) * np.tanh(cell[stays])
            found[rows] = np.hstack([hidden[stays], seen]) @ w["risk.weight"][:, 0]
        return found + w["risk.bias"][0]
