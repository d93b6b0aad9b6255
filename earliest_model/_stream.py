"""Run a fitted network over series as they arrive. Every prediction goes through here."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from earliest_model import _lstm
from earliest_model._data import as_numbers, as_series
from earliest_model._network import gate_weight, head, one_thread


@dataclass(frozen=True, eq=False)
class Decision:
    """The call on each case, made where it halted. For a case that has not, it is provisional."""

    labels: np.ndarray  # (cases,)
    probabilities: np.ndarray  # (cases, classes), in the order of `classes_`
    n_steps_seen: np.ndarray  # (cases,), a count from 1
    halted: np.ndarray  # (cases,), bool


class Stream:
    """The state of a set of cases. It keeps the weights it began with, whatever the model does."""

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        *,
        mean: np.ndarray,
        scale: np.ndarray,
        classes: np.ndarray,
        n_timesteps: int,
        deadline: int,
    ) -> None:
        # A stack of one, in float64 so that rounding does not tie a case's call to its batch.
        self._stack = {k: torch.tensor(w, dtype=torch.float64)[None] for k, w in weights.items()}
        self._mean, self._scale, self._classes = mean, scale, classes
        self._n_timesteps, self._deadline = n_timesteps, deadline
        self._n_steps = 0

    def update(self, next_steps: ArrayLike) -> Decision:
        """Take the cases' next steps, and return what `decide` gives on everything so far.

        `next_steps` is (cases, k, variables). With several variables, (cases, variables) is one
        step. With one, (cases, k) is k steps and (cases,) is one.
        """
        steps = as_numbers(next_steps, "next_steps")
        n_variables = len(self._mean)
        if steps.shape[1:] == (() if n_variables == 1 else (n_variables,)) and steps.ndim:
            steps = steps[:, np.newaxis]
        self._advance(steps, "next_steps")
        return self._decision()

    def _decision(self) -> Decision:
        labels = self._classes[self._probabilities.argmax(axis=1)]
        return Decision(
            labels, self._probabilities.copy(), self._n_steps_seen.copy(), self._halted.copy()
        )

    def _advance(self, X: ArrayLike, name: str) -> np.ndarray:
        """Read the steps of `X`, and return the probabilities (cases, k, classes) after each."""
        series = self._check(X, name)
        if self._n_steps == 0:
            self._start(n_cases=len(series))
        standardised = torch.from_numpy((series - self._mean) / self._scale)
        with one_thread():
            weight = gate_weight(self._stack)
            path = [self._step(weight, x[None]) for x in standardised.permute(1, 2, 0)]
        return np.stack(path, axis=1)

    def _check(self, X: ArrayLike, name: str) -> np.ndarray:
        series = as_series(X, name, n_variables=len(self._mean))
        n_cases, n_steps = len(series), self._n_steps + series.shape[1]
        if self._n_steps and n_cases != len(self._halted):
            raise ValueError(
                f"Expected the stream's {len(self._halted)} cases in {name}, got {n_cases}. "
                "Pass every case in each update, halted or not; other cases need a new stream."
            )
        if n_steps > self._n_timesteps:
            raise ValueError(
                f"Expected at most {self._n_timesteps} timesteps, the length seen in training, got "
                f"{n_steps}. Pass only the first {self._n_timesteps}, or train on longer series."
            )
        return series

    def _start(self, n_cases: int) -> None:
        hidden_size = self._stack["lstm.recurrent_weight"].shape[-1]
        self._hidden = self._cell = torch.zeros(1, hidden_size, n_cases, dtype=torch.float64)
        self._survival = np.ones(n_cases)  # the chance that the policy would still be waiting
        self._probabilities = np.empty((n_cases, len(self._classes)))
        self._n_steps_seen = np.zeros(n_cases, np.int64)
        self._halted = np.zeros(n_cases, bool)

    def _step(self, weight: torch.Tensor, x: torch.Tensor) -> np.ndarray:
        self._hidden, self._cell, *_ = _lstm.step(weight, x, self._hidden, self._cell)
        self._n_steps += 1
        probabilities = head(self._stack, "discriminator", self._hidden)[0].softmax(0).T.numpy()
        if "controller.weight" in self._stack:
            p_halt = head(self._stack, "controller", self._hidden)[0, 0].sigmoid()  # eq. 3.6
            self._survival *= 1 - p_halt.numpy()

        waiting = ~self._halted
        self._probabilities[waiting] = probabilities[waiting]
        self._n_steps_seen[waiting] = self._n_steps
        # Halt at the median of the policy's halting step. Halting when p_t > 1/2 would never stop
        # a policy with p_t = 0.4 throughout, which in training stops after 2.5 steps on average.
        self._halted |= (self._survival <= 0.5) | (self._n_steps >= self._deadline)
        return probabilities
