"""Decisions on series that arrive a few steps at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from calchas_model._evidence import Evidence
from calchas_model._model import Model
from calchas_model._validation import check_next_steps


@dataclass(frozen=True, eq=False)
class Decision:
    """The call for each case: final where `halted`, and otherwise provisional.

    Attributes
    ----------
    labels : (cases,), the most probable class.
    probabilities : (cases, classes), in the order of `classes_`.
    n_steps_seen : (cases,), the number of steps that the call rests on, from 1.
    halted : (cases,), whether the halting step was reached.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    n_steps_seen: np.ndarray
    halted: np.ndarray


class Stream:
    """The running evidence on a fixed set of cases."""

    def __init__(self, model: Model, halt_step: int) -> None:
        self._model = model
        self._halt_step = halt_step
        self._n_steps = 0
        self._evidence = Evidence(model, 0)  # sized by the first update

    def update(self, next_steps: ArrayLike) -> Decision:
        """Take the next steps, and return what `decide` gives on everything so far.

        `next_steps` is (cases, steps, variables). With several variables, (cases, variables) is
        one step. With one variable, (cases, steps) and (cases,) are accepted too.
        """
        model = self._model
        steps = check_next_steps(next_steps, model.n_variables)
        n_cases, n_new, _ = steps.shape
        if self._n_steps and n_cases != self._evidence.n_cases:
            raise ValueError(
                f"Expected the {self._evidence.n_cases} cases of the first update, got {n_cases}. "
                "Keep passing halted cases, and start a new stream for new ones."
            )
        if self._n_steps + n_new > model.n_timesteps:
            raise ValueError(
                f"Expected at most {model.n_timesteps} timesteps in all, as in training, got "
                f"{self._n_steps + n_new}. Start a new stream, or fit on longer series."
            )

        if not self._n_steps:
            self._evidence = Evidence(model, n_cases)
        n_seen = min(self._n_steps + n_new, self._halt_step)
        for step in range(self._n_steps, n_seen):
            self._evidence.add(steps[:, step - self._n_steps])
        self._n_steps += n_new

        probabilities = self._evidence.probabilities()
        return Decision(
            labels=model.classes[probabilities.argmax(axis=1)],
            probabilities=probabilities,
            n_steps_seen=np.full(n_cases, n_seen),
            halted=np.full(n_cases, n_seen == self._halt_step),
        )
