"""Train many small networks as one stack of weights, each as if it were alone.

One network of ten units spends its time in call overhead; a stack shares the calls. Each model is
one row of the parameter matrix and of RMSProp's, and draws from its own generator.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from earliest_model._inputs import TrainingSet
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
    device: torch.device
    anneals: bool = False  # whether the learning rate falls linearly towards 0
    weight_decay: float = 0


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
    batches = _Batches(trainees, recipe.batch_size, recipe.device)
    settings = torch.tensor([[trainee.setting] for trainee in trainees], dtype=torch.float32)
    parameters = torch.stack([_pack(trainee.weights) for trainee in trainees])  # (M, P)
    settings, parameters = settings.to(recipe.device), parameters.to(recipe.device)
    mean_square = torch.zeros_like(parameters)

    for epoch in range(recipe.epochs):
        rate = recipe.learning_rate * (1 - epoch / recipe.epochs if recipe.anneals else 1)
        for x, labels, lengths, share, noise, epoch_done in batches.epoch():
            m = len(labels)
            with torch.enable_grad():
                active = parameters[:m].detach().requires_grad_()
                stack = _unpack(active, recipe)
                progress = (epoch + epoch_done) / recipe.epochs
                batch = Batch(encode(stack, x), labels, lengths, settings[:m], progress, noise)
                (gradient,) = torch.autograd.grad((recipe.loss(stack, batch) * share).sum(), active)
            if recipe.weight_decay:
                gradient.addcdiv_(parameters[:m], batches.sizes[:m], value=recipe.weight_decay)
            rmsprop(parameters[:m], gradient, mean_square[:m], rate)
        yield

    stack = _unpack(parameters.cpu(), recipe)
    for row, trainee in enumerate(trainees):
        trainee.weights = {name: weight[row].numpy().copy() for name, weight in stack.items()}


def rmsprop(parameters: Tensor, gradient: Tensor, mean_square: Tensor, rate: float) -> None:
    """One step in place. Unlike torch's optimiser, it can be given only some rows of a stack."""
    mean_square.mul_(RMSPROP_DECAY).addcmul_(gradient, gradient, value=1 - RMSPROP_DECAY)
    parameters.addcdiv_(gradient, mean_square.sqrt().add_(RMSPROP_EPSILON), value=-rate)


class _Batches:
    """Each model's shuffled batches, side by side, from one copy of each distinct data set."""

    def __init__(self, trainees: Sequence[Trainee], batch_size: int, device: torch.device) -> None:
        distinct = list(dict.fromkeys(trainee.data for trainee in trainees))
        starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]), strict=False))
        self.place = partial(torch.as_tensor, device=device)
        self.series = self.place(np.concatenate([data.inputs for data in distinct]))  # (N, T, V)
        self.labels = self.place(np.concatenate([data.labels for data in distinct]))  # (N,)
        self.lengths = self.place(np.concatenate([data.lengths for data in distinct]))  # (N,)
        self.sources = [(starts[t.data], len(t.data), t.rng) for t in trainees]
        self.sizes = self.place([[len(t.data)] for t in trainees], dtype=torch.float32)  # (M, 1)
        self.width = min(batch_size, len(trainees[0].data))

    def epoch(self) -> Iterator[tuple[Tensor, ...]]:
        """For the M models that have a batch left, yield:

        series (T, M, V, B), labels and lengths (M, B), each series's share of the loss (M, B),
        uniform noise (M, B), and the share of the epoch that came before (M, 1).
        """
        counts = np.array([size for _, size, _ in self.sources])
        order = np.empty((len(counts), counts[0]), np.int64)
        noise, share = np.zeros((2, *order.shape), np.float32)
        for row, (start, size, rng) in enumerate(self.sources):
            order[row] = start  # a short last batch is padded with one of the model's own series
            order[row, :size] += rng.permutation(size)
            noise[row, :size] = rng.random(size, np.float32)
            # Every series weighs the same, so a last batch of one does not count as a full one.
            share[row, :size] = 1 / min(size, self.width)

        drawn = [self.place(array) for array in (order, share, noise)]
        for first in range(0, counts[0], self.width):
            m = np.count_nonzero(counts > first)
            index, weight, uniform = (array[:m, first : first + self.width] for array in drawn)
            x = self.series.index_select(0, index.flatten()).unflatten(0, index.shape)
            labels, lengths = self.labels.take(index), self.lengths.take(index)
            yield x.permute(2, 0, 3, 1), labels, lengths, weight, uniform, first / self.sizes[:m]


def _pack(weights: dict[str, np.ndarray]) -> Tensor:
    return torch.cat([torch.from_numpy(weight).flatten() for weight in weights.values()])


def _unpack(parameters: Tensor, recipe: Recipe) -> dict[str, Tensor]:
    """Named views (M, ...) of the parameter matrix (M, P)."""
    columns = parameters.split([math.prod(shape) for _, shape in recipe.weight_shapes], dim=1)
    return {
        name: column.unflatten(1, shape)
        for (name, shape), column in zip(recipe.weight_shapes, columns, strict=True)
    }
