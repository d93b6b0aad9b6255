"""EARLIEST for one series at a time, written to be read beside chapter 3 of the thesis.

`EarliestClassifier` computes the same on stacks of models. A test holds its outputs and gradients
to this module's.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn


class Episode(NamedTuple):
    logits: Tensor
    """The discriminator's, at the halting step."""
    halting: list[Tensor]
    """p_t, at each step where the controller was asked."""
    baselines: list[Tensor]
    actions: list[bool]
    """True is Halt."""
    drawn_with: list[float]
    """The chance of each of those actions, exploration included."""


class Earliest(nn.Module):
    def __init__(self, n_variables: int, n_classes: int, hidden_size: int = 10) -> None:
        super().__init__()
        self.embedding = nn.Linear(n_variables, hidden_size)
        self.lstm = nn.LSTMCell(hidden_size, hidden_size)
        self.controller = nn.Linear(hidden_size, 1)
        self.baseline = nn.Linear(hidden_size, 1)
        self.discriminator = nn.Linear(hidden_size, n_classes)

    def forward(self, series: Tensor, epsilon: float, noise: float) -> Episode:
        """Read a standardised series (timesteps, variables) until it halts.

        `noise` is uniform on [0, 1). It halts when the chance of still waiting falls to that.
        """
        halting, baselines, actions, drawn_with = [], [], [], []
        memory, waiting = None, 1.0
        for t, x_t in enumerate(series):
            state, _ = memory = self.lstm(self.embedding(x_t), memory)  # eq. 3.1 to 3.5
            if t == len(series) - 1:
                break
            p_t = self.controller(state.detach()).sigmoid()[0]  # eq. 3.6
            chance = (1 - epsilon) * p_t.item() + epsilon / (len(series) - t)  # eq. 3.7
            waiting *= 1 - chance
            halting.append(p_t)
            baselines.append(self.baseline(state.detach())[0])
            actions.append(waiting <= noise)
            drawn_with.append(chance if actions[-1] else 1 - chance)
            if actions[-1]:
                break
        return Episode(
            self.discriminator(state), halting, baselines, actions, drawn_with
        )  # eq. 3.8

    def loss(self, episode: Episode, label: int, lam: float) -> Tensor:
        """Eq. 3.14, and the baseline's squared error."""
        total = -episode.logits.log_softmax(0)[label]  # eq. 3.10
        reward = 1.0 if episode.logits.argmax() == label else -1.0
        for p_t, baseline, halts, chance in zip(*episode[1:], strict=True):
            advantage = reward - baseline
            # Eq. 3.13. Without exploration, this ratio's gradient is that of log pi(a_t | S_t).
            total = total - (p_t if halts else 1 - p_t) / chance * advantage.detach()
            total = total - lam * p_t.log() + advantage**2
        return total

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """With the weights in an `EarliestClassifier`'s `state_dict`, in double precision."""
        hidden_size, n_variables = state["embedding.weight"].shape
        module = cls(n_variables, len(state["discriminator.bias"]), hidden_size).double()
        cell = {
            "lstm.weight_ih": state["lstm.input_weight"],
            "lstm.weight_hh": state["lstm.recurrent_weight"],
            "lstm.bias_ih": state["lstm.bias"],
            "lstm.bias_hh": np.zeros(4 * hidden_size),
        }
        weights = {**state, **cell}
        module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
        return module
