"""Each disjunct's curve and directions of variation, in one group of linked variables."""

from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np
from scipy.linalg import block_diag

from calchas_model._coding import parameter_bits
from calchas_model._factors import NOISE_FLOOR, Posterior, Sample, infer, square_root
from calchas_model._piecewise import CurveFitter, Moments, overlay
from calchas_model._polynomial import map_variance
from calchas_model._shapes import Shapes

_MAX_ROUNDS = 15
_SETTLED_BITS = 0.02  # a round that saves less than this for each series is the last
_LEAST_STRETCH = 0.02  # of a variance in one round, so that an overshoot can be taken back


@dataclass(frozen=True)
class Process:
    """One disjunct in one group. Cells run through the steps of each variable in turn."""

    mean: np.ndarray  # (cells,)
    mixtures: np.ndarray  # (shapes, directions): the amount of each shape in each direction
    noise: np.ndarray  # (cells,)
    piece_degree: np.ndarray  # (variables, timesteps), of the mean
    curve_bits: float = 0.0
    is_even: bool = False  # whether the score of a lone direction is uniform, and not normal

    def infer(self, sample: Sample, basis: np.ndarray) -> Posterior:
        return infer(sample, self.mean, basis @ self.mixtures, self.noise)


@dataclass(frozen=True)
class GroupModel:
    processes: list[Process]
    basis: np.ndarray  # (cells, shapes)
    bits: float

    def log_densities(self, sample: Sample) -> np.ndarray:
        """(disjuncts, series)."""
        return np.array(
            [p.infer(sample, self.basis).log_densities(p.is_even) for p in self.processes]
        )


class GroupFitter:
    """Fits the disjuncts of a partition, given as (series, variables, timesteps) for each."""

    def __init__(
        self, subsets: list[np.ndarray], shapes: list[Shapes], fitter: CurveFitter
    ) -> None:
        self._samples = [Sample.of(subset) for subset in subsets]
        self._sizes = np.array([len(subset) for subset in subsets])
        self._shapes, self._fitter = shapes, fitter
        self._basis = block_diag(*(each.curves[:, 1:] for each in shapes))
        self._counts = np.array([sample.total(sample.seen) for sample in self._samples])

    def fit(self) -> tuple[GroupModel, GroupModel]:
        """The disjuncts sharing their directions and noise, and each with its own."""
        start = Process(
            mean=np.concatenate([each.curves[:, 0] for each in self._shapes]),
            mixtures=np.eye(self._basis.shape[1]),
            noise=np.repeat([each.noise for each in self._shapes], self._fitter.n_timesteps),
            piece_degree=np.stack([overlay(each.piece_degree.T) for each in self._shapes]),
        )
        processes = self._settle([start] * len(self._samples), is_shared=True)
        processes = list(map(self._add_own_curves, processes, self._samples))
        shared = self._settle(processes, is_shared=True)
        own = self._settle(shared, is_shared=False)
        return self._prune(shared, is_shared=True), self._prune(own, is_shared=False)

    def _infer(self, processes: list[Process]) -> list[Posterior]:
        return [p.infer(s, self._basis) for p, s in zip(processes, self._samples, strict=True)]

    def _settle(self, processes: list[Process], is_shared: bool) -> list[Process]:
        """Fisher scoring. Expectation-maximisation would crawl towards a variance of zero."""
        previous = np.inf
        for _ in range(_MAX_ROUNDS):
            posteriors = self._infer(processes)
            processes = self._refit(processes, posteriors, is_shared)
            bits = sum(posterior.bits for posterior in posteriors)
            if previous - bits < _SETTLED_BITS * self._sizes.sum():
                break
            previous = bits
        return processes

    def _refit(
        self, processes: list[Process], posteriors: list[Posterior], is_shared: bool
    ) -> list[Process]:
        fits = zip(processes, self._samples, posteriors, strict=True)
        means, gradients, informations, errors = map(
            np.array, zip(*starmap(self._score, fits), strict=True)
        )
        by_variable = len(processes), len(self._shapes), -1
        error, count = (a.reshape(by_variable).sum(axis=2) for a in (errors, self._counts))
        pooled = np.maximum(error.sum(axis=0) / np.maximum(count.sum(axis=0), 1), NOISE_FLOOR)
        if is_shared:
            noises = [pooled] * len(processes)
            stretches = [_stretch(gradients.sum(axis=0), informations.sum(axis=0))] * len(processes)
        else:
            # A disjunct with too few values or series for its own keeps the shared ones.
            noises = list(map_variance((error + pooled) / (count + 1), pooled))
            gradients[self._sizes <= self._basis.shape[1] + 1] = 0
            stretches = list(map(_stretch, gradients, informations))
        return [
            replace(
                process,
                mean=mean,
                mixtures=process.mixtures @ stretch,
                noise=np.repeat(noise, self._fitter.n_timesteps),
            )
            for process, mean, stretch, noise in zip(
                processes, means, stretches, noises, strict=True
            )
        ]

    def _score(
        self, process: Process, sample: Sample, posterior: Posterior
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The new mean, the gradient and information of the scores' covariance, and the errors."""
        directions = self._basis @ process.mixtures
        identity = np.eye(directions.shape[1])
        known = identity - posterior.covariance  # how much of its scores each series reveals
        shift = np.linalg.solve(sample.total(known) + identity, posterior.scores.sum(axis=0))
        centred = posterior.scores - known @ shift
        flat = known.reshape(len(known), -1)
        information = (flat.T @ flat * sample.repeats).reshape(identity.shape * 2).swapaxes(1, 2)
        doubt = np.tensordot(sample.seen.T, posterior.covariance, 1) * sample.repeats
        doubt = np.einsum("cj,cjk,ck->c", directions, doubt, directions)
        return (
            process.mean + directions @ shift,
            centred.T @ centred - sample.total(known),
            information.reshape(identity.size, identity.size),
            (posterior.residuals**2).sum(axis=0) + doubt,
        )

    def _add_own_curves(self, process: Process, sample: Sample) -> Process:
        """Where the shapes leave something of a disjunct's mean, add a curve if it pays."""
        posterior = process.infer(sample, self._basis)
        count, total, noise = (
            cells.reshape(process.piece_degree.shape).T
            for cells in (sample.total(sample.seen), posterior.residuals.sum(axis=0), process.noise)
        )
        leftover = total / np.maximum(count, 1)
        curve = self._fitter.fit(Moments(count, leftover, noise), noise[0])
        saving = count * (leftover**2 - (leftover - curve.mean) ** 2) / (2 * np.log(2) * noise)
        pays = saving.sum(axis=0) > curve.model_bits
        piece_degree = process.piece_degree.copy()
        for v in np.flatnonzero(pays):
            piece_degree[v] = overlay(np.stack([piece_degree[v], curve.piece_degree[:, v]]))
        return replace(
            process,
            mean=process.mean + (curve.mean * pays).T.ravel(),
            piece_degree=piece_degree,
            curve_bits=len(pays) + curve.model_bits @ pays,  # a bit says whether each has one
        )

    def _prune(self, processes: list[Process], is_shared: bool) -> GroupModel:
        """Keep the directions that pay for their parameters, and count the whole message."""
        n_shapes = self._basis.shape[1]
        pruned, bits = [], 0.0
        for i, process in enumerate(processes):
            users = slice(None) if is_shared else slice(i, i + 1)
            n_series = self._sizes[users].sum()
            weight = np.sqrt(self._counts[users].sum(axis=0) / n_series / process.noise)
            whitened = weight[:, None] * (self._basis @ process.mixtures)
            _, spread, axes = np.linalg.svd(whitened, full_matrices=False)
            # The saving from a direction whose variance is `spread ** 2` times the noise's.
            saving = n_series * (spread**2 - np.log1p(spread**2)) / (2 * np.log(2))
            cost = (n_shapes - np.arange(n_shapes)) * parameter_bits(n_series)
            n_kept = int(np.argmax(np.r_[0, np.cumsum(saving - cost)]))
            pruned.append(replace(process, mixtures=process.mixtures @ axes[:n_kept].T))
            bits += process.curve_bits + n_shapes * parameter_bits(self._sizes[i])
            if i == 0 or not is_shared:
                bits += cost[:n_kept].sum() + len(self._shapes) * parameter_bits(n_series)
        posteriors = self._infer(pruned)
        bits += sum(posterior.bits for posterior in posteriors)
        # An even spread is chosen where it saves more than the bit that says so.
        savings = np.array(
            [
                p.even_gains().sum() / np.log(2) - 1 if p.scores.shape[1] == 1 else 0.0
                for p in posteriors
            ]
        )
        is_even = np.full(len(savings), savings.sum() > 0) if is_shared else savings > 0
        pruned = [replace(p, is_even=even) for p, even in zip(pruned, is_even, strict=True)]
        return GroupModel(pruned, self._basis, bits - savings @ is_even)


def _stretch(gradient: np.ndarray, information: np.ndarray) -> np.ndarray:
    """What multiplies the directions in one step, damped by one series' worth of information."""
    step = np.linalg.solve(information + np.eye(gradient.size), gradient.ravel())
    return square_root(np.eye(len(gradient)) + step.reshape(gradient.shape), _LEAST_STRETCH)
