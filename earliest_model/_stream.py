"""Follow series as they arrive, and keep each case's call. Every prediction goes through here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earliest_model._data import Series, SeriesLike, as_numbers, as_series, hold_last


@dataclass(frozen=True, eq=False)
class Decision:
    """The call on each case, made where it halted. For a case that has not, it is provisional."""

    labels: np.ndarray  # (cases,)
    probabilities: np.ndarray  # (cases, classes), in the order of `classes_`
    n_steps_seen: np.ndarray  # (cases,), a count from 1
    halted: np.ndarray  # (cases,), bool


class Reader(ABC):
    """A fitted model's part in one stream."""

    @abstractmethod
    def read(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take the next steps (cases, k, variables), or refuse them and change nothing.

        Returns the probabilities (cases, k, classes) after each, and where to halt (cases, k).
        """

    def call(self, probabilities: np.ndarray) -> np.ndarray:
        """The index of the class to call."""
        return probabilities.argmax(axis=-1)


class Stream:
    """The state of a set of cases. It keeps the model it began with, even if that is refitted."""

    def __init__(
        self, reader: Reader, classes: np.ndarray, n_timesteps: int, n_variables: int
    ) -> None:
        self._reader, self._classes = reader, classes
        self._n_timesteps, self._n_variables = n_timesteps, n_variables
        self._n_steps = 0

    def update(self, next_steps: ArrayLike) -> Decision:
        """Take the cases' next steps, and return what `decide` gives on everything so far.

        `next_steps` is (cases, k, variables). With several variables, (cases, variables) is one
        step. With one, (cases, k) is k steps and (cases,) is one.
        """
        steps = as_numbers(next_steps, "next_steps")
        if (
            steps.shape[1:] == (() if self._n_variables == 1 else (self._n_variables,))
            and steps.ndim
        ):
            steps = steps[:, np.newaxis]
        self._advance(steps, "next_steps")
        return self._decision()

    def _decision(self) -> Decision:
        labels = self._classes[self._reader.call(self._probabilities)]
        return Decision(
            labels, self._probabilities.copy(), self._n_steps_seen.copy(), self._halted.copy()
        )

    def _advance(self, X: SeriesLike, name: str) -> np.ndarray:
        """Read the steps of `X`, and return the probabilities (cases, k, classes) after each."""
        series = self._check(X, name)
        path, halts = self._reader.read(series.values)
        n_cases, n_new, _ = path.shape
        if self._n_steps == 0:
            self._start(n_cases)
        is_last = self._n_steps + np.arange(1, n_new + 1) == self._n_timesteps
        halts = (halts | is_last) & series.observed
        halts_now = halts.any(axis=1)
        last_read = np.where(halts_now, halts.argmax(axis=1), series.lengths - 1)

        waiting = ~self._halted
        self._probabilities[waiting] = path[waiting, last_read[waiting]]
        self._n_steps_seen[waiting] = self._n_steps + last_read[waiting] + 1
        self._halted |= halts_now
        self._n_steps += n_new
        return hold_last(path, series.lengths, n_new)

    def _check(self, X: SeriesLike, name: str) -> Series:
        series = as_series(X, name, n_variables=self._n_variables)
        n_cases, n_steps = len(series.values), self._n_steps + series.values.shape[1]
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
        self._probabilities = np.empty((n_cases, len(self._classes)))
        self._n_steps_seen = np.zeros(n_cases, np.int64)
        self._halted = np.zeros(n_cases, bool)
