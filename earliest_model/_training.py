"""Train many small networks as one stack of weights, each as if it were alone.

One network of ten units spends its time in call overhead; a stack shares the calls. Each model is
one row of the parameter matrix and of RMSProp's, and draws from its own generator.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from earliest_model._data import TrainingSet
from earliest_model._losses import Batch, Loss
from earliest_model._network import encode

RMSPROP_DECAY = 0.99  # both as in torch.optim.RMSprop
RMSPROP_EPSILON = 1e-8


@dataclass(frozen=True)
class Recipe:
    """What the models of one stack have in common."""

    loss: Loss
    series_shape: tuple[int, ...]
    weight_shapes: tuple[tuple[str, tuple[int, ...]], ...]
    epochs: int
    batch_size: int
    learning_rate: float


@dataclass
class Trainee:
    """What is one model's own."""

    recipe: Recipe
    data: TrainingSet
    setting: float
    rng: np.random.Generator
    weights: dict[str, np.ndarray]


def train(trainees: Sequence[Trainee]) -> Iterator[None]:
    """Train models of one recipe, yielding after each epoch. Their `weights` are set at the end."""
    recipe = trainees[0].recipe
    # Largest first, so that the models with a batch left in an epoch are always the first rows.
    trainees = sorted(trainees, key=lambda trainee: -len(trainee.data))
    batches = _Batches(trainees, recipe.batch_size)
    settings = torch.tensor([[trainee.setting] for trainee in trainees], dtype=torch.float32)
    parameters = torch.stack([_pack(trainee.weights) for trainee in trainees])  # (M, P)
    mean_square = torch.zeros_like(parameters)

    for epoch in range(recipe.epochs):
        for x, labels, share, noise, epoch_done in batches.epoch():
            m = len(labels)
            with torch.enable_grad():
                active = parameters[:m].detach().requires_grad_()
                stack = _unpack(active, recipe)
                progress = (epoch + epoch_done) / recipe.epochs
                batch = Batch(encode(stack, x), labels, settings[:m], progress, noise)
                (gradient,) = torch.autograd.grad((recipe.loss(stack, batch) * share).sum(), active)
            rmsprop(parameters[:m], gradient, mean_square[:m], recipe.learning_rate)
        yield

    stack = _unpack(parameters, recipe)
    for row, trainee in enumerate(trainees):
        trainee.weights = {name: weight[row].numpy().copy() for name, weight in stack.items()}


def rmsprop(parameters: Tensor, gradient: Tensor, mean_square: Tensor, rate: float) -> None:
    """One step in place. Unlike torch's optimiser, it can be given only some rows of a stack."""
    mean_square.mul_(RMSPROP_DECAY).addcmul_(gradient, gradient, value=1 - RMSPROP_DECAY)
    parameters.addcdiv_(gradient, mean_square.sqrt().add_(RMSPROP_EPSILON), value=-rate)


class _Batches:
    """Each model's shuffled batches, side by side, from one copy of each distinct data set."""

    def __init__(self, trainees: Sequence[Trainee], batch_size: int) -> None:
        distinct = list(dict.fromkeys(trainee.data for trainee in trainees))
        starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]), strict=False))
        self.series = torch.cat([torch.from_numpy(data.series) for data in distinct])  # (N, T, V)
        self.labels = torch.cat([torch.from_numpy(data.labels) for data in distinct])  # (N,)
        self.sources = [(starts[t.data], len(t.data), t.rng) for t in trainees]
        self.sizes = torch.tensor([[len(trainee.data)] for trainee in trainees])  # (M, 1)
        self.width = min(batch_size, len(trainees[0].data))

    def epoch(self) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor, Tensor]]:
        """For the M models that have a batch left, yield:

        series (T, M, V, B), labels (M, B), each series's share of the loss (M, B), uniform noise
        (M, B), and the share of the epoch that came before (M, 1).
        """
        longest = int(self.sizes[0])
        order = np.empty((len(self.sources), longest), np.int64)
        noise = np.zeros(order.shape, np.float32)
        for row, (start, size, rng) in enumerate(self.sources):
            order[row] = start  # a short last batch is padded with one of the model's own series
            order[row, :size] += rng.permutation(size)
            noise[row, :size] = rng.random(size, np.float32)

        for first in range(0, longest, self.width):
            sizes = self.sizes[self.sizes[:, 0] > first]
            window = np.s_[: len(sizes), first : first + self.width]
            index = torch.from_numpy(order[window])  # (M, B)
            x = self.series.index_select(0, index.flatten()).unflatten(0, index.shape)
            # Every series weighs the same, so a last batch of one does not count as a full one.
            share = (first + torch.arange(index.shape[1]) < sizes) / sizes.clamp(max=self.width)
            uniform = torch.from_numpy(noise[window])
            yield x.permute(2, 0, 3, 1), self.labels[index], share, uniform, first / sizes


def _pack(weights: dict[str, np.ndarray]) -> Tensor:
    return torch.cat([torch.from_numpy(weight).flatten() for weight in weights.values()])


def _unpack(parameters: Tensor, recipe: Recipe) -> dict[str, Tensor]:
    """Named views (M, ...) of the parameter matrix (M, P)."""
    columns = parameters.split([math.prod(shape) for _, shape in recipe.weight_shapes], dim=1)
    return {
        name: column.unflatten(1, shape)
        for (name, shape), column in zip(recipe.weight_shapes, columns, strict=True)
    }
