"""The density of values = mean + directions @ scores + noise, given the values that are there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from calchas_model._likelihood import log_density, log_even_ratio

# Of the noise, in standard units. Precisions of scores then stay within what a float can invert.
NOISE_FLOOR = 1e-6


@dataclass(frozen=True)
class Sample:
    """Series as rows of values, with zeros in the gaps."""

    values: np.ndarray  # (series, cells)
    # (series, cells) of 0 and 1; or one row if all series agree, so they share one inversion.
    seen: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> Self:
        flat = series.reshape(len(series), -1)
        seen = ~np.isnan(flat)
        shared = (seen == seen[0]).all()
        return cls(np.where(seen, flat, 0.0), (seen[:1] if shared else seen).astype(np.float64))

    @property
    def repeats(self) -> float:
        """How many series each row of `seen` stands for."""
        return len(self.values) / len(self.seen)

    def total(self, per_pattern: np.ndarray) -> np.ndarray:
        """Sum over the series something that has a row for each row of `seen`."""
        return per_pattern.sum(axis=0) * self.repeats


@dataclass(frozen=True)
class Posterior:
    """What each series says of its scores, whose prior is standard normal."""

    scores: np.ndarray  # (series, directions)
    covariance: np.ndarray  # (series or 1, directions, directions)
    residuals: np.ndarray  # (series, cells): what the scores leave, and zero in the gaps
    chi_square: np.ndarray  # (series,)
    log_determinant: np.ndarray  # (series or 1,)
    n_values: np.ndarray  # (series or 1,)

    @property
    def bits(self) -> float:
        """The length of all the values under Gauss's density."""
        nats = self.chi_square + self.log_determinant + self.n_values * np.log(2 * np.pi)
        return float(nats.sum() / (2 * np.log(2)))

    def even_gains(self) -> np.ndarray:
        """Each series' gain in log density if the one score is spread evenly."""
        return log_even_ratio(self.scores[:, 0], self.covariance[:, 0, 0])

    def log_densities(self, is_even: bool) -> np.ndarray:
        """Of each series, as a prediction has them."""
        plain = log_density(self.chi_square, self.log_determinant, self.n_values)
        return plain + self.even_gains() if is_even else plain


def infer(sample: Sample, mean: np.ndarray, directions: np.ndarray, noise: np.ndarray) -> Posterior:
    """Condition on the sample. `directions` is (cells, directions), and `noise` is (cells,)."""
    n_directions = directions.shape[1]
    weighted = directions / noise[:, None]
    outer = (weighted[:, :, None] * directions[:, None]).reshape(len(noise), -1)
    precision = (sample.seen @ outer).reshape(len(sample.seen), n_directions, n_directions)
    covariance, log_determinant = _invert(precision + np.eye(n_directions))
    residuals = (sample.values - mean) * sample.seen
    scores = np.einsum("...jk,...k->...j", covariance, residuals @ weighted)
    residuals -= (scores @ directions.T) * sample.seen
    return Posterior(
        scores,
        covariance,
        residuals,
        chi_square=residuals**2 @ (1 / noise) + (scores**2).sum(axis=1),
        log_determinant=log_determinant + sample.seen @ np.log(noise),
        n_values=sample.seen.sum(axis=1),
    )


def square_root(covariance: np.ndarray, least: float = 0.0) -> np.ndarray:
    """Directions whose standard scores have this covariance, with no variance below `least`."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(variances, least))


def _invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverses and log determinants of positive definite matrices, by the sweep operator.

    On thousands of small matrices this is several times faster than a LAPACK call for each.
    """
    swept = np.moveaxis(matrices, 0, -1).copy()
    log_determinant = np.zeros(len(matrices))
    for k in range(len(swept)):
        row = swept[k].copy()
        scaled = row / row[k]
        log_determinant += np.log(row[k])
        for j, factor in enumerate(scaled):
            swept[j] -= factor * row
        swept[k] = swept[:, k] = scaled
        swept[k, k] = -1 / row[k]
    return -np.moveaxis(swept, -1, 0), log_determinant
