"""Choose among hundreds of models and settings on a validation split of a few hundred stays.

The least validation cost would mostly pick the luckiest. So a favourite is named beforehand, and
gives way only to a rival that beats it by more than chance.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pipelines.training.predictor import Calls

_CHANCE = 0.05
"""Of unseating a favourite that is as good as any rival, over all the rivals together."""


class Option(NamedTuple):
    family: str
    setting: str


def choose(
    calls: Mapping[Option, Calls],
    favourite: Option,
    labels: np.ndarray,
    cost_per_hour: float,
) -> Option:
    """The option whose saving on the favourite has the highest lower bound, if that is above 0."""
    is_of_class = [labels == label for label in (0, 1)]
    weights = 0.5 / np.bincount(labels)[labels]

    def costs(each: Calls) -> np.ndarray:
        """Their sum is the class-balanced error + time_cost × earliness."""
        return weights * (each.labels != labels) + cost_per_hour * each.n_steps_seen / len(labels)

    savings = costs(calls[favourite]) - np.stack([costs(each) for each in calls.values()])
    # One imagined disagreement in each class keeps a handful of stays from looking certain.
    variance = sum(
        own.sum() * savings[:, own].var(axis=1) + weights[own][0] ** 2 for own in is_of_class
    )
    bounds = savings.sum(axis=1) + ndtri(_CHANCE / len(calls)) * np.sqrt(variance)
    return list(calls)[bounds.argmax()] if bounds.max() > 0 else favourite
