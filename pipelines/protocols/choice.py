"""Choose among hundreds of models and settings on a validation split of a few hundred stays.

The least validation cost would mostly pick the luckiest. So a favourite is named beforehand, and
gives way only to a rival that beats it by more than chance.
"""

import numpy as np
from scipy.special import ndtri

_CHANCE = 0.05
"""Of unseating a favourite that is as good as any rival, over all the rivals together."""


def choose(costs: np.ndarray, favourite: int, labels: np.ndarray, patients: np.ndarray) -> int:
    """Keep the prespecified option (the favourite), unless another is significantly cheaper.

    If several are, choose the one whose saving has the highest lower confidence bound.

    `costs` is (options, stays), and each row sums to the option's class-balanced cost.
    """
    savings, variance = costs[favourite] - costs, np.zeros(len(costs))
    for label in 0, 1:
        own = savings[:, labels == label]
        _, patient = np.unique(patients[labels == label], return_inverse=True)
        by_patient = np.stack([np.bincount(patient, each - each.mean()) for each in own])
        # One imagined disagreement in each class keeps a handful of patients from looking certain.
        variance += (by_patient**2).sum(axis=1) + (0.5 / by_patient.shape[1]) ** 2
    bounds = savings.sum(axis=1) + ndtri(_CHANCE / len(costs)) * np.sqrt(variance)
    return int(bounds.argmax()) if bounds.max() > 0 else favourite


def choose_by_patient(losses: np.ndarray, patients: np.ndarray) -> int:
    """The same for (options, rows) of plain losses, of which the first is the favourite's."""
    _, patient = np.unique(patients, return_inverse=True)
    savings = np.stack([np.bincount(patient, losses[0] - each) for each in losses])
    errors = savings.std(axis=1) * np.sqrt(savings.shape[1])
    bounds = savings.sum(axis=1) + ndtri(_CHANCE / len(losses)) * errors
    return int(bounds.argmax())
