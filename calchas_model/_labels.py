"""The length of the labels given the series, which keeps a density honest about the classes.

Real series are not Gaussian. A model can shorten their message through what it gets wrong, such
as a few wild values in one class, and then call the classes with a confidence it has not earned.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from calchas_model._directions import GroupModel
from calchas_model._factors import Sample

_TOLERANCE_BITS = 5.0  # a difference in the labels' length that chance could give


@dataclass(frozen=True)
class LabelCode:
    labels: np.ndarray  # (series,)
    owner: np.ndarray  # (disjuncts,): the class of each
    n_series: np.ndarray  # (disjuncts,)

    def choose(
        self, shared: GroupModel, own: GroupModel, sample: Sample
    ) -> tuple[GroupModel, np.ndarray]:
        """A model and its log densities: `own`, if it is shorter and no worse on the labels."""
        densities = shared.log_densities(sample)
        if own.bits < shared.bits:
            rival = own.log_densities(sample)
            if self._bits(rival)[0] <= self._bits(densities)[0] + _TOLERANCE_BITS:
                return own, rival
        return shared, densities

    def powers(self, densities: np.ndarray) -> np.ndarray:
        """The power, at most 1, of each group's density, from (groups, disjuncts, series).

        Groups are not quite independent, so their plain product counts some evidence twice.
        """
        densities = densities - densities.max(axis=1, keepdims=True)

        def objective(powers: np.ndarray) -> tuple[float, np.ndarray]:
            bits, gradient = self._bits(np.tensordot(powers, densities, 1))
            return bits, np.tensordot(densities, gradient, 2)

        ones = np.ones(len(densities))
        best = minimize(objective, ones, jac=True, bounds=[(0, 1)] * len(ones))
        return best.x if best.fun < objective(ones)[0] - _TOLERANCE_BITS else ones

    def _bits(self, densities: np.ndarray) -> tuple[float, np.ndarray]:
        """The labels' length under log densities (disjuncts, series), and its gradient."""
        joint = densities + np.log(self.n_series)[:, None]
        right = np.where(self.owner[:, None] == self.labels, joint, -np.inf)
        total, total_right = logsumexp(joint, axis=0), logsumexp(right, axis=0)
        gradient = np.exp(joint - total) - np.exp(right - total_right)
        return float((total - total_right).sum() / np.log(2)), gradient / np.log(2)
