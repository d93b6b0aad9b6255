"""Standard units, which make the message length independent of each variable's own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LARGEST = 1e100  # standard deviations: sums of squares over the smallest variance stay finite
_ROUNDING = 1e-14  # a range below this fraction of a variable's magnitude is rounding error


@dataclass(frozen=True)
class Scaling:
    """Each variable's mean and standard deviation over the training series."""

    offset: np.ndarray  # (variables,)
    scale: np.ndarray  # (variables,)
    varies: np.ndarray  # (variables,): false where training saw one value, which tells nothing

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        X = np.where(np.isnan(X).all(axis=(0, 1)), np.float64(0), X)  # never seen, so never varied
        magnitude = np.nanmax(np.abs(X), axis=(0, 1))
        magnitude[magnitude == 0] = 1.0
        X /= magnitude  # squares neither overflow nor vanish
        varies = np.nanmax(X, axis=(0, 1)) - np.nanmin(X, axis=(0, 1)) > _ROUNDING
        scale = np.where(varies, np.nanstd(X, axis=(0, 1)), 1.0)
        return cls(np.nanmean(X, axis=(0, 1)) * magnitude, scale * magnitude, varies)

    def standardise(self, X: np.ndarray) -> np.ndarray:
        """(..., variables) in standard units, and missing for a variable that never varied."""
        with np.errstate(over="ignore"):
            standard = (X - self.offset) / np.where(self.varies, self.scale, np.nan)
        return np.clip(standard, -_LARGEST, _LARGEST, out=standard)
