"""EARLIEST, its two baselines, and the network that the stopping rules wrap by default."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from earliest_model._data import RandomState, check_count, check_number, check_share
from earliest_model._inputs import StepScaling, TrainingSet
from earliest_model._recipe import Trainee
from earliest_model._recurrent import RecurrentClassifier

TYPICAL_GAIN = 0.2  # the reward that waiting is first assumed to add: ten points of accuracy
LEAST_HALTING_ODDS = 0.01


class EarliestClassifier(RecurrentClassifier):
    """An LSTM that learns, by reinforcement, when it has seen enough of each series.

    Parameters
    ----------
    lam : the weight of earliness (eq. 3.14). From 0 to 0.15, halting moves from late to early.
        That is for about ten steps. It is charged at each, so longer series need less.
    cell : "lstm" or "gru".
    hidden_size : the size of the embedding and of the cell's state.
    epochs, batch_size, learning_rate : the settings of RMSProp training.
    device : where to train, such as "cuda". A fitted model always predicts on the CPU.
    random_state : seeds the weights, batches and actions. A fitted model draws nothing.

    Attributes
    ----------
    classes_ : (classes,) the sorted labels.
    n_timesteps_ : the length of the longest training series, by which the model always halts.
    n_variables_ : the number of variables.
    """

    _loss = "earliest"
    _extra_heads: ClassVar[Mapping[str, int]] = {"controller": 1, "baseline": 1}

    def __init__(
        self,
        lam: float = 0.014,
        *,
        cell: str = "lstm",
        hidden_size: int = 10,
        epochs: int = 50,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        device: str = "cpu",
        random_state: RandomState = None,
    ) -> None:
        self.lam = lam
        self.cell = cell
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _setting(self, n_timesteps: int) -> float:
        return check_number("lam", self.lam, allow_zero=True)

    def _trainee(self, data: TrainingSet) -> Trainee:
        trainee = super()._trainee(data)
        # Eq. 3.14 is stationary where p_t = lam / (the reward gained by waiting). RMSProp moves a
        # bias by about 0.001 a step, so the controller starts near there and not at p_t = 1/2.
        odds = LEAST_HALTING_ODDS + trainee.setting / TYPICAL_GAIN
        trainee.weights["controller.bias"][:] = math.log(odds)
        return trainee


class _FixedStepClassifier(RecurrentClassifier):
    halt_step: int | None

    def _deadline(self, n_timesteps: int) -> int:
        if self.halt_step is None:
            return n_timesteps
        if (halt_step := check_count("halt_step", self.halt_step)) > n_timesteps:
            raise ValueError(
                f"Expected halt_step from 1 to {n_timesteps}, the length of the training series, "
                f"got {halt_step}. Pass None to halt at the last step."
            )
        return halt_step


class LstmFhClassifier(_FixedStepClassifier):
    """LSTM-FH: an LSTM that is trained for one fixed step, and always halts there.

    `halt_step` is a count from 1, and None is the last step. The other parameters and the
    attributes are those of `EarliestClassifier`.
    """

    _loss = "fixed step"

    def __init__(
        self,
        halt_step: int | None = None,
        *,
        cell: str = "lstm",
        hidden_size: int = 10,
        epochs: int = 50,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        device: str = "cpu",
        random_state: RandomState = None,
    ) -> None:
        self.halt_step = halt_step
        self.cell = cell
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _setting(self, n_timesteps: int) -> float:
        return self._deadline(n_timesteps)


class LstmSClassifier(_FixedStepClassifier):
    """LSTM-s: an LSTM that is trained at every step to grow more confident, and halts at one.

    `halt_step` is a count from 1, and None is the last step. Training does not depend on it, so it
    can be changed on a fitted model. `penalty` weighs, against the cross-entropy, how far the true
    class's probability is below its best so far. The other parameters and the attributes are those
    of `EarliestClassifier`.
    """

    _loss = "monotone"

    def __init__(
        self,
        halt_step: int | None = None,
        *,
        penalty: float = 0.3,
        cell: str = "lstm",
        hidden_size: int = 10,
        epochs: int = 50,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        device: str = "cpu",
        random_state: RandomState = None,
    ) -> None:
        self.halt_step = halt_step
        self.penalty = penalty
        self.cell = cell
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _setting(self, n_timesteps: int) -> float:
        self._deadline(n_timesteps)  # refuse a wrong halt_step before training, not after
        return check_number("penalty", self.penalty, allow_zero=True)


class LstmRiskClassifier(_FixedStepClassifier):
    """An LSTM that is trained for good probabilities at every step. It is not from the thesis.

    It reads each variable's level and its last change, both against what is usual at that step,
    and the step's number. It keeps a running average of its weights, from the epoch at which that
    did best on the `validation_size` of the cases that it does not train on. `weight_decay` is the
    precision of a normal prior on the weights, so it counts for less as the data grow. The other
    parameters and the attributes are those of `LstmSClassifier`.
    """

    _loss = "risk"
    _scaling_type = StepScaling

    def __init__(
        self,
        halt_step: int | None = None,
        *,
        validation_size: float = 0.15,
        weight_decay: float = 0.3,
        cell: str = "lstm",
        hidden_size: int = 24,
        epochs: int = 60,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        device: str = "cpu",
        random_state: RandomState = None,
    ) -> None:
        self.halt_step = halt_step
        self.validation_size = validation_size
        self.weight_decay = weight_decay
        self.cell = cell
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _setting(self, n_timesteps: int) -> float:
        return self._deadline(n_timesteps)

    def _trainee(self, data: TrainingSet) -> Trainee:
        trainee = super()._trainee(data)
        held = check_share("validation_size", self.validation_size)
        decay = check_number("weight_decay", self.weight_decay, allow_zero=True)
        trainee.recipe = replace(trainee.recipe, validation_size=held, weight_decay=decay)
        return trainee
