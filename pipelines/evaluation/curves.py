"""CALCHAS's curves, reduced to what may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calchas_model import Disjunct
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN


@dataclass(frozen=True)
class ClassCurves:
    label: int
    average: np.ndarray
    """(hours, variables): the class's disjuncts, weighted by their stays."""
    shown: list[Disjunct]
    n_disjuncts: int


def class_curves(disjuncts: Sequence[Disjunct]) -> list[ClassCurves]:
    """The curves of each class that has enough training stays to show."""
    curves = []
    for label in sorted({disjunct.label for disjunct in disjuncts}):
        own = [disjunct for disjunct in disjuncts if disjunct.label == label]
        shown = [disjunct for disjunct in own if disjunct.n_series >= MIN_STAYS_SHOWN]
        # The average, less the curves shown, would give away a small remainder.
        averaged = own if _n_stays(own) - _n_stays(shown) >= MIN_STAYS_SHOWN else shown
        if averaged:
            weights = [disjunct.n_series for disjunct in averaged]
            average = np.average([disjunct.mean for disjunct in averaged], axis=0, weights=weights)
            curves.append(ClassCurves(int(label), average, shown, len(own)))
    return curves


def _n_stays(disjuncts: Sequence[Disjunct]) -> int:
    return sum(disjunct.n_series for disjunct in disjuncts)
