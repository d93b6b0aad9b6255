"""Everything that training learns, as plain arrays, and how it scores a series."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from calchas_model._disjunct import Disjunct
from calchas_model._likelihood import log_chi_square_tail
from calchas_model._scaling import Scaling

# The stored format: each key and its axes.
_STATE_AXES = {
    "classes": ("classes",),
    "variable_offset": ("variables",),
    "variable_scale": ("variables",),
    "variable_varies": ("variables",),
    "noise_variance": ("variables",),
    "disjunct_class": ("disjuncts",),
    "disjunct_n_series": ("disjuncts",),
    "disjunct_mean": ("disjuncts", "timesteps", "variables"),
    "disjunct_variance": ("disjuncts", "timesteps", "variables"),
    "disjunct_piece_degree": ("disjuncts", "timesteps", "variables"),
}


@dataclass(frozen=True)
class Model:
    """The k-models of all classes, in standard units, with the disjuncts in class order."""

    classes: np.ndarray
    scaling: Scaling
    noise_variance: np.ndarray
    disjunct_class: np.ndarray  # indices into `classes`
    disjunct_n_series: np.ndarray
    disjunct_mean: np.ndarray
    disjunct_variance: np.ndarray
    disjunct_piece_degree: np.ndarray  # the degree where a piece starts, else -1

    @property
    def n_timesteps(self) -> int:
        return self.disjunct_mean.shape[1]

    @property
    def n_variables(self) -> int:
        return self.disjunct_mean.shape[2]

    def chi_square_terms(self, values: np.ndarray, step: int) -> np.ndarray:
        """What (cases, variables) at one step add to the statistics (cases, disjuncts)."""
        values = self.scaling.standardise(values)
        terms = np.zeros((len(values), len(self.disjunct_class)))
        for v in np.flatnonzero(self.scaling.varies):
            error = values[:, v, None] - self.disjunct_mean[:, step, v]
            terms += error**2 / self.disjunct_variance[:, step, v]
        return terms

    def posterior(self, chi_square: np.ndarray, n_steps_seen: int) -> np.ndarray:
        """Class probabilities (cases, classes) from the statistics (cases, disjuncts)."""
        first = np.searchsorted(self.disjunct_class, np.arange(len(self.classes)))
        # A class is as likely as its best disjunct, and the tail falls as the statistic grows.
        best = np.minimum.reduceat(chi_square, first, axis=1)
        log_likelihood = log_chi_square_tail(best, n_steps_seen * int(self.scaling.varies.sum()))
        log_likelihood -= log_likelihood.max(axis=1, keepdims=True)  # or it would swamp the prior
        class_counts = np.add.reduceat(self.disjunct_n_series, first)
        return softmax(log_likelihood + np.log(class_counts), axis=1)

    def in_input_units(self, variance: np.ndarray) -> np.ndarray:
        """A variance (..., variables) in the input's units, within what a float can hold."""
        limits = np.finfo(np.float64)
        with np.errstate(over="ignore", under="ignore"):
            return np.clip((np.sqrt(variance) * self.scaling.scale) ** 2, limits.tiny, limits.max)

    def disjunct(self, index: int) -> Disjunct:
        mean = self.disjunct_mean[index] * self.scaling.scale + self.scaling.offset
        variance = self.in_input_units(self.disjunct_variance[index])
        mean.flags.writeable = variance.flags.writeable = False
        by_variable = self.disjunct_piece_degree[index].T
        return Disjunct(
            label=self.classes.tolist()[self.disjunct_class[index]],
            n_series=int(self.disjunct_n_series[index]),
            mean=mean,
            variance=variance,
            breakpoints=tuple(tuple(np.flatnonzero(row >= 0)[1:].tolist()) for row in by_variable),
            degrees=tuple(tuple(row[row >= 0].tolist()) for row in by_variable),
        )

    def to_state(self) -> dict[str, np.ndarray]:
        arrays = vars(self) | {f"variable_{k}": v for k, v in vars(self.scaling).items()}
        if self.classes.dtype == object:
            arrays["classes"] = np.array(self.classes.tolist())
        return {key: np.array(arrays[key], order="C") for key in _STATE_AXES}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        fix = "Pass what CalchasClassifier.state_dict() returned."
        missing, unknown = _STATE_AXES.keys() - state.keys(), state.keys() - _STATE_AXES.keys()
        if missing or unknown:
            raise ValueError(
                f"The state has missing keys {sorted(missing)} and unknown keys "
                f"{sorted(unknown)}. {fix}"
            )
        arrays = {key: np.array(value, order="C") for key, value in state.items()}
        sizes: dict[str, int] = {}
        for key, axes in _STATE_AXES.items():
            shape = arrays[key].shape
            if len(shape) != len(axes) or shape != tuple(map(sizes.setdefault, axes, shape)):
                raise ValueError(
                    f"Expected the state's {key!r} to have axes ({', '.join(axes)}) that agree "
                    f"with its other arrays, got shape {shape}. {fix}"
                )
        scaling = Scaling(*(arrays.pop(f"variable_{k}") for k in ("offset", "scale", "varies")))
        return cls(scaling=scaling, **arrays)
