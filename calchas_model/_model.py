"""Everything that training learns, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from calchas_model._disjunct import Disjunct
from calchas_model._scaling import Scaling

# The stored format: each key and its axes.
_STATE_AXES = {
    "classes": ("classes",),
    "noise_variance": ("variables",),
    "scaling.offset": ("variables",),
    "scaling.scale": ("variables",),
    "scaling.varies": ("variables",),
    "processes.owner": ("disjuncts",),
    "processes.n_series": ("disjuncts",),
    "processes.mean": ("disjuncts", "timesteps", "variables"),
    "processes.variance": ("disjuncts", "timesteps", "variables"),
    "processes.piece_degree": ("disjuncts", "timesteps", "variables"),
    "processes.directions": ("disjuncts", "timesteps", "variables", "slots"),
    "processes.group": ("variables",),
    "processes.power": ("groups",),
    "processes.is_even": ("disjuncts", "groups"),
}


@dataclass(frozen=True)
class Processes:
    """The disjuncts of all classes, in class order and standard units."""

    owner: np.ndarray  # indices into the classes
    n_series: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    piece_degree: np.ndarray  # the degree where a piece starts, else -1
    directions: np.ndarray  # a slot holds one direction of each group, or zeros
    group: np.ndarray  # variables of different groups are independent
    power: np.ndarray  # of each group's density; empty in the paper's form, which has no density
    is_even: np.ndarray  # whether the score of a lone direction is uniform, and not normal


@dataclass(frozen=True)
class Model:
    classes: np.ndarray
    noise_variance: np.ndarray
    scaling: Scaling
    processes: Processes

    @property
    def n_timesteps(self) -> int:
        return self.processes.mean.shape[1]

    @property
    def n_variables(self) -> int:
        return self.processes.mean.shape[2]

    def in_input_units(self, variance: np.ndarray) -> np.ndarray:
        """A variance (..., variables) in the input's units, within what a float can hold."""
        limits = np.finfo(np.float64)
        with np.errstate(over="ignore", under="ignore"):
            return np.clip((np.sqrt(variance) * self.scaling.scale) ** 2, limits.tiny, limits.max)

    def disjunct(self, index: int) -> Disjunct:
        processes = self.processes
        mean = processes.mean[index] * self.scaling.scale + self.scaling.offset
        variance = self.in_input_units(processes.variance[index])
        directions = self._directions(index) * self.scaling.scale
        mean.flags.writeable = variance.flags.writeable = directions.flags.writeable = False
        by_variable = processes.piece_degree[index].T
        return Disjunct(
            label=self.classes.tolist()[processes.owner[index]],
            n_series=int(processes.n_series[index]),
            mean=mean,
            variance=variance,
            directions=directions,
            breakpoints=tuple(tuple(np.flatnonzero(row >= 0)[1:].tolist()) for row in by_variable),
            degrees=tuple(tuple(row[row >= 0].tolist()) for row in by_variable),
        )

    def _directions(self, index: int) -> np.ndarray:
        """(directions, timesteps, variables), widest first, each pointing mostly upwards."""
        slots, group = np.moveaxis(self.processes.directions[index], -1, 0), self.processes.group
        directions = np.concatenate([slots * (group == g) for g in np.unique(group)])
        directions[directions.sum(axis=(1, 2)) < 0] *= -1
        width = (directions**2).sum(axis=(1, 2))
        return directions[np.argsort(-width, kind="stable")[: np.count_nonzero(width)]]

    def to_state(self) -> dict[str, np.ndarray]:
        arrays = {key: attrgetter(key)(self) for key in _STATE_AXES}
        if self.classes.dtype == object:
            arrays["classes"] = np.array(self.classes.tolist())
        return {key: np.array(array, order="C") for key, array in arrays.items()}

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

        def part(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): a for k, a in arrays.items() if k.startswith(prefix)}

        scaling, processes = Scaling(**part("scaling.")), Processes(**part("processes."))
        return cls(arrays["classes"], arrays["noise_variance"], scaling, processes)
