"""What the steps so far say of each case, under each disjunct."""

import numpy as np
from scipy.special import softmax

from calchas_model._likelihood import log_chi_square_tail, log_density, log_even_ratio
from calchas_model._model import Model


class Evidence:
    """Running statistics of a fixed set of cases. A missing value adds nothing to them."""

    def __init__(self, model: Model, n_cases: int) -> None:
        self.n_cases, self.n_steps = n_cases, 0
        self._model = model
        processes = model.processes
        self._first = np.searchsorted(processes.owner, np.arange(len(model.classes)))
        used = np.count_nonzero(processes.directions, axis=(0, 1))  # (variables, slots)
        self._filters = [
            _Filter(len(processes.owner), used[processes.group == g].any(axis=0).sum(), n_cases)
            for g in range(processes.group.max() + 1)
        ]

    def add(self, values: np.ndarray) -> None:
        """Take the next step, as (cases, variables) in the input's units."""
        processes = self._model.processes
        for v, column in enumerate(self._model.scaling.standardise(values).T):
            cell = slice(None), self.n_steps, v
            self._filters[processes.group[v]].observe(
                column, processes.mean[cell], processes.variance[cell], processes.directions[cell]
            )
        self.n_steps += 1

    def probabilities(self) -> np.ndarray:
        """(cases, classes)."""
        processes = self._model.processes
        if not len(processes.power):
            # The paper: a class is as likely as its best disjunct's chi-square tail.
            log_likelihood = self._log_tails()
            log_likelihood -= log_likelihood.max(axis=0)  # or it would swamp the prior
            prior = np.add.reduceat(processes.n_series, self._first)
            return softmax(log_likelihood + np.log(prior)[:, None], axis=0).T
        densities = list(map(_Filter.log_densities, self._filters, processes.is_even.T))
        log_likelihood = np.tensordot(processes.power, densities, 1)
        log_likelihood -= log_likelihood.max(axis=0)
        joint = softmax(log_likelihood + np.log(processes.n_series)[:, None], axis=0)
        return np.minimum(np.add.reduceat(joint, self._first).T, 1.0)

    def novelty(self) -> np.ndarray:
        """(cases,): -log10 of the chi-square tail under the disjunct that fits best."""
        return np.abs(self._log_tails().max(axis=0)) / np.log(10)

    def _log_tails(self) -> np.ndarray:
        """(classes, cases). The tail falls as the statistic grows, so the least is the best."""
        chi_square = np.sum([each.chi_square for each in self._filters], axis=0)
        n_values = np.sum([each.n_values for each in self._filters], axis=0)
        return log_chi_square_tail(np.minimum.reduceat(chi_square, self._first), n_values)


class _Filter:
    """Kalman's filter on the scores of one group of variables, for each disjunct and case."""

    def __init__(self, n_disjuncts: int, n_scores: int, n_cases: int) -> None:
        self.chi_square, self.log_determinant = np.zeros((2, n_disjuncts, n_cases))
        self.n_values = np.zeros(n_cases)
        self._scores = np.zeros((n_disjuncts, n_cases, n_scores))
        # One for all cases, until they differ in which values they have.
        self._covariance = np.tile(np.eye(n_scores), (n_disjuncts, 1, 1, 1))

    def log_densities(self, is_even: np.ndarray) -> np.ndarray:
        """(disjuncts, cases), given which disjuncts have one evenly spread score."""
        densities = log_density(self.chi_square, self.log_determinant, self.n_values)
        if is_even.any():
            score, variance = self._scores[is_even, :, 0], self._covariance[is_even, :, 0, 0]
            densities[is_even] += log_even_ratio(score, variance)
        return densities

    def observe(
        self, values: np.ndarray, mean: np.ndarray, noise: np.ndarray, directions: np.ndarray
    ) -> None:
        """Take one value of each case. The other arrays have a row for each disjunct."""
        seen = ~np.isnan(values)
        if not seen.any():
            return
        cases = slice(None) if seen.all() else np.flatnonzero(seen)
        error, variance = values[cases] - mean[:, None], noise[:, None]
        if n_scores := self._scores.shape[2]:
            if not seen.all() and self._covariance.shape[1] == 1:
                self._covariance = self._covariance.repeat(len(values), axis=1)
            loading = directions[:, :n_scores, None]
            covariance = self._covariance[:, cases]
            gain = (covariance.reshape(len(mean), -1, n_scores) @ loading).reshape(
                covariance.shape[:3]
            )
            error -= (self._scores[:, cases] @ loading)[..., 0]
            variance = variance + (gain @ loading)[..., 0]
            self._scores[:, cases] += gain * (error / variance)[..., None]
            gain /= np.sqrt(variance)[..., None]
            covariance -= np.einsum("dcj,dck->dcjk", gain, gain)
            self._covariance[:, cases] = covariance
        self.chi_square[:, cases] += error**2 / variance
        self.log_determinant[:, cases] += np.log(variance)
        self.n_values += seen
