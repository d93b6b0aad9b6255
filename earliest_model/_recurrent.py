"""What the networks share: their settings and their stored state."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import ClassVar

from numpy.typing import ArrayLike

from earliest_model._base import EarlyClassifier, Plan, State
from earliest_model._data import (
    RandomState,
    SeriesLike,
    Shapes,
    check_count,
    check_number,
    check_state,
    own_generator,
)
from earliest_model._inputs import Scaling, TrainingSet, TrainingSets
from earliest_model._network_reader import NetworkReader
from earliest_model._recipe import Recipe, Trainee
from earliest_model._stream import Reader
from earliest_model._weights import N_GATES, initial_weights, weight_shapes


class RecurrentClassifier(EarlyClassifier):
    """A recurrent network that halts. A subclass gives the loss, and the setting that steers it."""

    cell: str
    hidden_size: int
    epochs: int
    batch_size: int
    learning_rate: float
    device: str
    random_state: RandomState

    _loss: ClassVar[str]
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
            device=str(self.device),
        )
        setting, rng = self._setting(data.inputs.shape[1]), own_generator(self.random_state)
        return Trainee(recipe, data, setting, rng, initial_weights(self.cell, shapes, rng))

    def _adopt(self, trainee: Trainee) -> None:
        data = trainee.data
        self.classes_, self._scaling = data.classes.copy(), deepcopy(data.scaling)
        self.n_timesteps_, self.n_variables_ = data.inputs.shape[1], data.n_variables
        self._weights = trainee.weights

    def _reader(self) -> Reader:
        return NetworkReader(self._weights, self._scaling, self._deadline(self.n_timesteps_))

    def _state(self) -> State:
        scaling = {"input.mean": self._scaling.mean, "input.scale": self._scaling.scale}
        return scaling | self._weights

    def _load(self, state: State, n_timesteps: int, n_variables: int, n_classes: int) -> None:
        shapes = self._weight_shapes(n_variables, n_classes)
        statistic = self._scaling_type.shape(n_timesteps, n_variables)
        check_state(state, shapes | {"input.mean": statistic, "input.scale": statistic})
        self._scaling = self._scaling_type(state["input.mean"], state["input.scale"])
        self._weights = {name: state[name] for name in shapes}
