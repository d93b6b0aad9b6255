"""A learnt process as a user reads it."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Disjunct:
    """One process of a class: a piecewise polynomial for each variable, and its noise.

    Attributes
    ----------
    label : The class that it belongs to.
    n_series : The number of training series that it was induced from.
    mean : (timesteps, variables), the curve in the input's units.
    variance : (timesteps, variables), the noise in those units squared; constant on a piece.
    directions : (directions, timesteps, variables), widest first; none in the paper's form. A
        series adds each to the mean, times its own score, whose typical size is 1.
    breakpoints : For each variable, the indices from 0 at which its second and later pieces
        start, as `numpy.split` takes them.
    degrees : For each variable, the degree of each piece.
    """

    label: Any
    n_series: int
    mean: np.ndarray
    variance: np.ndarray
    directions: np.ndarray
    breakpoints: tuple[tuple[int, ...], ...]
    degrees: tuple[tuple[int, ...], ...]

    @property
    def sd(self) -> np.ndarray:
        """(timesteps, variables), the scatter of series around the mean: noise and directions."""
        return np.hypot.reduce([np.sqrt(self.variance), *self.directions])
