"""CALCHAS's curves, reduced to what may be shown."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from calchas_model import Disjunct
from pipelines.cohort.splits import TRAIN
from pipelines.models.families.calchas import CALCHAS, CALCHAS_WITH_VARIATION
from pipelines.protocols.evaluator import Experiment

_FAMILIES = {each.name: each for each in (CALCHAS, CALCHAS_WITH_VARIATION)}


def class_curves(experiment: Experiment) -> pd.DataFrame:
    """`model, label, curve, hour, variable, value`. A class's curve 0 is its average."""
    preparation, rows = experiment.dataset.preparations[experiment.repeat], []
    # Which stays a disjunct has is not kept. With this many, it has enough patients in any case.
    n_stays = np.sort(np.bincount(experiment.splits[TRAIN].patients))[::-1]
    least = n_stays[: experiment.study.min_cell - 1].sum() + 1
    training = experiment.splits[TRAIN]
    is_measured = pd.DataFrame(~np.isnan(training.series.values))
    is_common = (
        is_measured.groupby(training.patients[training.series.stay]).any().sum()
        >= experiment.study.min_cell
    )
    for family, fitted in experiment.models():
        if family in _FAMILIES:
            disjuncts = fitted.load(_FAMILIES[family], preparation).classifier.disjuncts_
            rows += [
                (family, label, curve, hour, preparation.columns[variable], value)
                for label, curve, values in shown_curves(disjuncts, least)
                for (hour, variable), value in np.ndenumerate(values)
                if is_common[variable]
            ]
    return pd.DataFrame(rows, columns=["model", "label", "curve", "hour", "variable", "value"])


def shown_curves(
    disjuncts: Sequence[Disjunct], least: int
) -> Iterator[tuple[int, int, np.ndarray]]:
    for label in sorted({disjunct.label for disjunct in disjuncts}):
        own = [disjunct for disjunct in disjuncts if disjunct.label == label]
        shown = [disjunct for disjunct in own if disjunct.n_series >= least]
        # The average, less the curves shown, would give away a small remainder.
        averaged = own if _n_stays(own) - _n_stays(shown) >= least else shown
        if averaged:
            weights = [disjunct.n_series for disjunct in averaged]
            average = np.average([disjunct.mean for disjunct in averaged], axis=0, weights=weights)
            for curve, values in enumerate([average, *(disjunct.mean for disjunct in shown)]):
                yield int(label), curve, values


def _n_stays(disjuncts: Sequence[Disjunct]) -> int:
    return sum(disjunct.n_series for disjunct in disjuncts)
