"""Train many small networks as one stack of weights, each as if it were alone.

One network of ten units spends its time in call overhead; a stack shares the calls. Each model is
one row of the parameter matrix and of RMSProp's, and draws from its own generator.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from earliest_model._losses import LOSSES, Batch
from earliest_model._network import encode, one_thread
from earliest_model._recipe import Recipe, Trainee

RMSPROP_DECAY = 0.99  # both as in torch.optim.RMSprop
RMSPROP_EPSILON = 1e-8
AVERAGING = 8  # the running average of the weights spans about the last eighth of the steps
VALIDATION_BATCH = 256
ROUNDING = 1e-6  # of a float32 gradient whose terms cancel


def train(trainees: Sequence[Trainee], on_epoch: Callable[[float], object] | None) -> None:
    """Those of one recipe form a stack."""
    stacks = defaultdict(list)
    for trainee in trainees:
        stacks[trainee.recipe].append(trainee)
    for recipe in stacks:
        _check_device(recipe.device)
    done, total = 0, sum(len(trainee.data) * trainee.recipe.epochs for trainee in trainees)
    with one_thread():
        for stack in stacks.values():
            for _ in _train_stack(stack):
                done += sum(len(trainee.data) for trainee in stack)
                if on_epoch is not None:
                    on_epoch(done / total)


def _train_stack(trainees: Sequence[Trainee]) -> Iterator[None]:
    """Train models of one recipe, yielding after each epoch. Their `weights` are set at the end."""
    recipe = trainees[0].recipe
    # Largest first, so that the models with a batch left in an epoch are always the first rows.
    trainees = sorted(trainees, key=lambda trainee: -len(trainee.data))
    settings = torch.tensor([[trainee.setting] for trainee in trainees], dtype=torch.float32)
    parameters = torch.stack([_pack(trainee.weights) for trainee in trainees])  # (M, P)
    settings, parameters = settings.to(recipe.device), parameters.to(recipe.device)
    mean_square = torch.zeros_like(parameters)
    batches = _Batches(trainees)
    best = _Best(parameters) if recipe.validation_size else None

    def loss(rows: Tensor, drawn: _Drawn, epoch: int) -> Tensor:
        """(M,): each model's mean loss on its batch."""
        stack, progress = _unpack(rows, recipe), (epoch + drawn.epoch_done) / recipe.epochs
        states, setting = encode(stack, drawn.series), settings[: len(rows)]
        batch = Batch(states, drawn.labels, drawn.lengths, setting, progress, drawn.noise)
        return (LOSSES[recipe.loss](stack, batch) * drawn.share).sum(dim=1)

    for epoch in range(recipe.epochs):
        for drawn in batches.epoch():
            m = len(drawn.labels)
            with torch.enable_grad():
                active = parameters[:m].detach().requires_grad_()
                (gradient,) = torch.autograd.grad(loss(active, drawn, epoch).sum(), active)
            if epoch == 0 and len(batches.trained[-1]) < recipe.batch_size:
                # On balanced classes, a head's bias starts with a gradient of pure rounding, which
                # RMSProp scales up to a full step. A short batch's rounding depends on its padding.
                is_short = batches.sizes[:m] < recipe.batch_size
                gradient.masked_fill_(is_short & (gradient.abs() < ROUNDING), 0)
            if recipe.weight_decay:
                gradient.addcdiv_(parameters[:m], batches.sizes[:m], value=recipe.weight_decay)
            rmsprop(parameters[:m], gradient, mean_square[:m], recipe.learning_rate)
            if best:
                best.follow(parameters[:m])
        if best:
            total = parameters.new_zeros(len(parameters))
            for drawn in batches.validation():
                m = len(drawn.labels)
                total[:m] += loss(best.average[:m], drawn, epoch)
            best.judge(total)
        yield

    stack = _unpack((best.parameters if best else parameters).cpu(), recipe)
    for row, trainee in enumerate(trainees):
        trainee.weights = {name: weight[row].numpy().copy() for name, weight in stack.items()}


class _Best:
    """A running average of each model's weights, and the one that did best on validation cases."""

    def __init__(self, parameters: Tensor) -> None:
        self.average, self.parameters = parameters.clone(), parameters.clone()
        self._n_steps = parameters.new_zeros(len(parameters), 1)
        self._loss = parameters.new_full((len(parameters),), math.inf)

    def follow(self, rows: Tensor) -> None:
        n_steps = self._n_steps[: len(rows)].add_(1)
        self.average[: len(rows)].lerp_(rows, AVERAGING / (n_steps + AVERAGING - 1))

    def judge(self, loss: Tensor) -> None:
        is_better = loss <= self._loss
        self.parameters = torch.where(is_better[:, None], self.average, self.parameters)
        self._loss = torch.minimum(loss, self._loss)


def rmsprop(parameters: Tensor, gradient: Tensor, mean_square: Tensor, rate: float) -> None:
    """One step in place. Unlike torch's optimiser, it can be given only some rows of a stack."""
    mean_square.mul_(RMSPROP_DECAY).addcmul_(gradient, gradient, value=1 - RMSPROP_DECAY)
    parameters.addcdiv_(gradient, mean_square.sqrt().add_(RMSPROP_EPSILON), value=-rate)


class _Drawn(NamedTuple):
    """A batch for each of the M models that have one left."""

    series: Tensor  # (T, M, V, B)
    labels: Tensor  # (M, B)
    lengths: Tensor  # (M, B)
    share: Tensor  # (M, B), each series's share of its model's loss
    noise: Tensor  # (M, B), uniform
    epoch_done: Tensor  # (M, 1), the share of the epoch that came before


class _Batches:
    """Each model's shuffled batches, side by side, from one copy of each distinct data set."""

    def __init__(self, trainees: Sequence[Trainee]) -> None:
        recipe = trainees[0].recipe
        distinct = list(dict.fromkeys(trainee.data for trainee in trainees))
        starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]), strict=False))
        self.place = partial(torch.as_tensor, device=recipe.device)
        self.series = self.place(np.concatenate([data.inputs for data in distinct]))  # (N, T, V)
        self.labels = self.place(np.concatenate([data.labels for data in distinct]))  # (N,)
        self.lengths = self.place(np.concatenate([data.lengths for data in distinct]))  # (N,)
        self.batch_size, self.rngs = recipe.batch_size, [trainee.rng for trainee in trainees]
        splits = [starts[t.data] + _split(t) for t in trainees]
        n_held = [int(recipe.validation_size * len(cases)) for cases in splits]
        self.trained = [cases[n:] for cases, n in zip(splits, n_held, strict=True)]
        self.held = [cases[:n] for cases, n in zip(splits, n_held, strict=True)]
        self.sizes = self.place([[len(cases)] for cases in self.trained], dtype=torch.float32)

    def epoch(self) -> Iterator[_Drawn]:
        return self._draw(self.trained, self.batch_size)

    def validation(self) -> Iterator[_Drawn]:
        return self._draw(self.held, VALIDATION_BATCH)

    def _draw(self, cases: list[np.ndarray], width: int) -> Iterator[_Drawn]:
        counts = np.array([len(own) for own in cases])
        order = np.empty((len(counts), counts[0]), np.int64)
        noise, share = np.zeros((2, *order.shape), np.float32)
        for row, (own, size, rng) in enumerate(zip(cases, counts, self.rngs, strict=True)):
            order[row] = self.trained[row][0]  # a short last batch is padded with an own series
            order[row, :size] = rng.permutation(own)
            noise[row, :size] = rng.random(size, np.float32)
            # Every series weighs the same, so a last batch of one does not count as a full one.
            share[row, :size] = 1 / np.clip(size, 1, width)

        placed = [self.place(array) for array in (order, share, noise)]
        for first in range(0, counts[0], width):
            m = np.count_nonzero(counts > first)
            index, weight, uniform = (array[:m, first : first + width] for array in placed)
            x = self.series.index_select(0, index.flatten()).unflatten(0, index.shape)
            labels, lengths = self.labels.take(index), self.lengths.take(index)
            epoch_done = first / self.sizes[:m]
            yield _Drawn(x.permute(2, 0, 3, 1), labels, lengths, weight, uniform, epoch_done)


def _split(trainee: Trainee) -> np.ndarray:
    """The cases, in an order whose every beginning has each class in proportion."""
    labels = trainee.data.labels
    if not trainee.recipe.validation_size:
        return np.arange(len(labels))
    place = np.empty(len(labels))
    for label, count in enumerate(np.bincount(labels)):
        place[labels == label] = (trainee.rng.permutation(count) + 1) / count
    return np.argsort(place, kind="stable")


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=torch.device(device)).cpu()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"Expected device to be one that torch {torch.__version__} can use on this machine, "
            f"got {device!r}. Pass device='cpu'. A GPU needs its driver and a torch built for it."
        ) from error


def _pack(weights: dict[str, np.ndarray]) -> Tensor:
    return torch.cat([torch.from_numpy(weight).flatten() for weight in weights.values()])


def _unpack(parameters: Tensor, recipe: Recipe) -> dict[str, Tensor]:
    """Named views (M, ...) of the parameter matrix (M, P)."""
    columns = parameters.split([math.prod(shape) for _, shape in recipe.weight_shapes], dim=1)
    return {
        name: column.unflatten(1, shape)
        for (name, shape), column in zip(recipe.weight_shapes, columns, strict=True)
    }
