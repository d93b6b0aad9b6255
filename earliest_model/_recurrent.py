"""What the networks share: their settings, their stored state, and running one over a stream."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from earliest_model._base import EarlyClassifier, Plan, State
from earliest_model._data import (
    RandomState,
    SeriesLike,
    Shapes,
    check_count,
    check_device,
    check_finite,
    check_number,
    check_state,
    own_generator,
)
from earliest_model._inputs import Scaling, TrainingSet, TrainingSets
from earliest_model._network import (
    N_GATES,
    gate_weight,
    head,
    initial_weights,
    one_thread,
    recurrence,
    weight_shapes,
)
from earliest_model._stream import Reader
from earliest_model._training import Recipe, Trainee


class RecurrentClassifier(EarlyClassifier):
    """A recurrent network that halts. A subclass gives the loss, and the setting that steers it."""

    cell: str
    hidden_size: int
    epochs: int
    batch_size: int
    learning_rate: float
    device: str
    random_state: RandomState

    _loss: ClassVar[staticmethod]
    _extra_heads: ClassVar[Mapping[str, int]] = {}
    _scaling_type: ClassVar[type[Scaling]] = Scaling

    @abstractmethod
    def _setting(self, n_timesteps: int) -> float:
        """The checked value that the loss reads, which may differ within a stack."""

    def _deadline(self, n_timesteps: int) -> int:
        """The step, counted from 1, at which every case that still waits is halted."""
        return n_timesteps

    def _weight_shapes(self, n_variables: int, n_classes: int) -> Shapes:
        if self.cell not in tuple(N_GATES):
            raise ValueError(f"Expected cell to be 'lstm' or 'gru', got {self.cell!r}.")
        return weight_shapes(
            self.cell,
            self._scaling_type.n_inputs(n_variables),
            check_count("hidden_size", self.hidden_size),
            heads={"discriminator": n_classes, **self._extra_heads},
        )

    def _plan(self, X: SeriesLike, y: ArrayLike, prepared: TrainingSets) -> Plan:
        trainee = self._trainee(prepared.get(X, y, self._scaling_type))
        return Plan([trainee], partial(self._adopt, trainee))

    def _trainee(self, data: TrainingSet) -> Trainee:
        """Check the settings and draw the first weights. The model itself does not change."""
        shapes = self._weight_shapes(data.n_variables, len(data.classes))
        recipe = Recipe(
            loss=self._loss,
            series_shape=data.inputs.shape[1:],
            weight_shapes=tuple(shapes.items()),
            epochs=check_count("epochs", self.epochs),
            batch_size=check_count("batch_size", self.batch_size),
            learning_rate=check_number("learning_rate", self.learning_rate, allow_zero=False),
            device=check_device(self.device),
        )
        setting, rng = self._setting(data.inputs.shape[1]), own_generator(self.random_state)
        return Trainee(recipe, data, setting, rng, initial_weights(self.cell, shapes, rng))

    def _adopt(self, trainee: Trainee) -> None:
        data = trainee.data
        self.classes_, self._scaling = data.classes.copy(), deepcopy(data.scaling)
        self.n_timesteps_, self.n_variables_ = data.inputs.shape[1], data.n_variables
        self._weights = trainee.weights

    def _reader(self) -> Reader:
        return _NetworkReader(self._weights, self._scaling, self._deadline(self.n_timesteps_))

    def _state(self) -> State:
        scaling = {"input.mean": self._scaling.mean, "input.scale": self._scaling.scale}
        return scaling | self._weights

    def _load(self, state: State, n_timesteps: int, n_variables: int, n_classes: int) -> None:
        shapes = self._weight_shapes(n_variables, n_classes)
        statistic = self._scaling_type.shape(n_timesteps, n_variables)
        check_state(state, shapes | {"input.mean": statistic, "input.scale": statistic})
        self._scaling = self._scaling_type(state["input.mean"], state["input.scale"])
        self._weights = {name: state[name] for name in shapes}


class _NetworkReader(Reader):
    _previous: np.ndarray  # (cases, 1, variables), the last step read

    def __init__(self, weights: State, scaling: Scaling, deadline: int) -> None:
        # A stack of one, in float64 so that rounding does not tie a case's call to its batch.
        self._stack = {k: torch.tensor(w, dtype=torch.float64)[None] for k, w in weights.items()}
        self._scaling, self._deadline = scaling, deadline
        self._n_steps = 0

    def read(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_finite(steps)
        if self._n_steps == 0:
            self._start(steps)
        inputs = torch.from_numpy(self._scaling.apply(steps, self._n_steps, self._previous))
        self._previous = steps[:, -1:].copy()
        with one_thread():
            weight = gate_weight(self._stack)
            results = [self._step(weight, x[None]) for x in inputs.permute(1, 2, 0)]
        path, halts = (np.stack(each, axis=1) for each in zip(*results, strict=True))
        return path, halts

    def _start(self, steps: np.ndarray) -> None:
        hidden_size = self._stack["embedding.bias"].shape[-1]
        self._hidden = self._cell = torch.zeros(1, hidden_size, len(steps), dtype=torch.float64)
        self._previous = steps[:, :1]
        self._survival = np.ones(len(steps))  # the chance that the policy would still be waiting

    def _step(self, weight: torch.Tensor, x: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        stack = self._stack
        self._hidden, self._cell = recurrence(stack).advance(weight, x, self._hidden, self._cell)
        self._n_steps += 1
        probabilities = head(stack, self._hidden, "discriminator")[0].softmax(0).T.numpy()
        if "controller.weight" in stack:
            p_halt = head(stack, self._hidden, "controller")[0, 0].sigmoid()  # eq. 3.6
            self._survival *= 1 - p_halt.numpy()
        # Halt at the median of the policy's halting step. Halting when p_t > 1/2 would never stop
        # a policy with p_t = 0.4 throughout, which in training stops after 2.5 steps on average.
        return probabilities, (self._survival <= 0.5) | (self._n_steps >= self._deadline)
