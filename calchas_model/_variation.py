"""Induction with `variation="auto"`: shapes, then linked variables, then each class's disjuncts."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import orth

from calchas_model._coding import parameter_bits, partition_bits
from calchas_model._directions import GroupFitter, GroupModel
from calchas_model._factors import Sample
from calchas_model._labels import LabelCode
from calchas_model._model import Processes
from calchas_model._noise import rough_partitions
from calchas_model._piecewise import CurveFitter
from calchas_model._shapes import Shapes, learn_shapes

# With missing values, fitting costs the cube of a group's shapes and predicting their square.
_MAX_GROUP_SHAPES = 16
_MAX_SHAPES = (4, 8)  # of a variable: among many, and alone
_MAX_STARTS = 64  # steps at which a piece may start, since every round fits every shape
# Cutting an even spread in two saves about the one bit a series that naming the halves costs, so
# chance would decide. This tips it towards the direction, which leaves no seam.
_NAMING_WEIGHT = 1.25
_PATIENCE = 3  # a class is tried with up to this many more disjuncts than its best so far


@dataclass(frozen=True)
class _Candidate:
    partitions: list[np.ndarray]  # for each class, each series' disjunct
    models: list[tuple[GroupModel, GroupModel]]  # for each group: shared directions, and own
    bits: float


def induce_with_variation(by_class: list[np.ndarray], max_degree: int) -> Processes:
    """Model each class's (series, timesteps, variables)."""
    series = np.concatenate(by_class)
    _, n_timesteps, n_variables = series.shape
    n_varying = max(1, int(np.count_nonzero(~np.isnan(series).all(axis=(0, 1)))))
    fitter = CurveFitter(n_timesteps, max_degree, _MAX_STARTS)
    max_shapes = int(np.clip(_MAX_GROUP_SHAPES // n_varying, *_MAX_SHAPES))
    labels = np.repeat(np.arange(len(by_class)), list(map(len, by_class)))
    shapes = [learn_shapes(series[:, :, v], labels, fitter, max_shapes) for v in range(n_variables)]
    group = link_variables(series, labels, shapes)
    groups = [np.flatnonzero(group == g) for g in range(group.max() + 1)]

    def fit(partitions: list[np.ndarray]) -> _Candidate:
        subsets = [
            members[owner == d].transpose(0, 2, 1)
            for members, owner in zip(by_class, partitions, strict=True)
            for d in np.argsort(-np.bincount(owner), kind="stable")
        ]
        models = [
            GroupFitter([s[:, linked] for s in subsets], [shapes[v] for v in linked], fitter).fit()
            for linked in groups
        ]
        naming = sum(_NAMING_WEIGHT * partition_bits(np.bincount(owner)) for owner in partitions)
        bits = naming + sum(min(shared.bits, own.bits) for shared, own in models)
        return _Candidate(partitions, models, bits)

    best = fit([np.zeros(len(members), dtype=np.intp) for members in by_class])
    for c, members in enumerate(by_class):
        for owner in rough_partitions(members):
            if owner.max() > best.partitions[c].max() + _PATIENCE:
                break
            trial = fit([*best.partitions[:c], owner, *best.partitions[c + 1 :]])
            best = min(best, trial, key=lambda candidate: candidate.bits)

    sizes = [np.sort(np.bincount(owner))[::-1] for owner in best.partitions]
    owner = np.repeat(np.arange(len(sizes)), list(map(len, sizes)))
    code = LabelCode(labels, owner, np.concatenate(sizes))
    models, densities = [], []
    for linked, pair in zip(groups, best.models, strict=True):
        model, density = code.choose(*pair, Sample.of(series[:, :, linked].transpose(0, 2, 1)))
        models.append(model)
        densities.append(density)
    curves = _gather(models, group, n_timesteps)
    is_even = np.array([[process.is_even for process in model.processes] for model in models]).T
    power = code.powers(np.array(densities))
    return Processes(owner, code.n_series, *curves, group, power, is_even)


def link_variables(series: np.ndarray, labels: np.ndarray, shapes: list[Shapes]) -> np.ndarray:
    """Each variable's group. Those whose scores are most dependent join first, if that pays."""
    scores = [
        each.infer(Sample.of(series[:, :, v]), labels).scores for v, each in enumerate(shapes)
    ]
    # Classes can link two variables in opposite ways, which would cancel over all series.
    by_class = sum(_dependence([s[labels == c] for s in scores]) for c in np.unique(labels))
    savings = np.maximum(_dependence(scores), by_class)
    group, size = np.arange(len(shapes)), np.array([each.count for each in shapes])
    for u, v in sorted(zip(*savings.nonzero(), strict=True), key=lambda pair: -savings[pair]):
        joined = np.isin(group, group[[u, v]])
        if size[joined].sum() <= _MAX_GROUP_SHAPES:
            group[joined] = group[u]
    return np.unique(group, return_inverse=True)[1]


def _dependence(scores: list[np.ndarray]) -> np.ndarray:
    """The bits saved, if any, by stating the correlations of each pair of variables' scores."""
    n_series = len(scores[0])
    axes = [orth(each - each.mean(axis=0)) for each in scores]
    savings = np.zeros((len(scores), len(scores)))
    for u, v in combinations(range(len(scores)), 2):
        squares = (axes[u].T @ axes[v]) ** 2
        savings[u, v] = (n_series * squares / (2 * np.log(2)) - parameter_bits(n_series)).sum()
    return np.maximum(savings, 0.0)


def _gather(
    models: list[GroupModel], group: np.ndarray, n_timesteps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The means, variances, pieces and directions of all groups, side by side."""
    shape = (len(models[0].processes), n_timesteps, len(group))
    mean, variance, piece_degree = np.empty(shape), np.empty(shape), np.empty(shape, dtype=np.intp)
    n_slots = max(p.mixtures.shape[1] for model in models for p in model.processes)
    directions = np.zeros((*shape, n_slots))
    for g, model in enumerate(models):
        linked = np.flatnonzero(group == g)
        cells = len(linked), n_timesteps
        for d, process in enumerate(model.processes):
            mean[d, :, linked] = process.mean.reshape(cells)
            variance[d, :, linked] = process.noise.reshape(cells)
            piece_degree[d, :, linked] = process.piece_degree
            own = model.basis @ process.mixtures
            directions[d, :, linked, : own.shape[1]] = own.reshape(*cells, own.shape[1])
    return mean, variance, piece_degree, directions
