"""What a model hands over to be trained."""

from dataclasses import dataclass

import numpy as np

from earliest_model._inputs import TrainingSet


@dataclass(frozen=True)
class Recipe:
    """What the models of one stack have in common."""

    loss: str  # a key of `LOSSES`
    series_shape: tuple[int, ...]
    weight_shapes: tuple[tuple[str, tuple[int, ...]], ...]
    epochs: int
    batch_size: int
    learning_rate: float
    device: str
    validation_size: float = 0  # the share of cases that choose the epoch, and are not trained on
    weight_decay: float = 0


@dataclass
class Trainee:
    """What is one model's own."""

    recipe: Recipe
    data: TrainingSet
    setting: float
    rng: np.random.Generator
    weights: dict[str, np.ndarray]
