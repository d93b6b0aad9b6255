"""Percentiles that a model may carry out of the hospital, since none is one patient's value."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline
from scipy.special import ndtri

LEVELS = (np.arange(100) + 0.5) / 100


def percentiles(values: np.ndarray, patients: np.ndarray, min_cell: int) -> np.ndarray:
    """At `LEVELS`. At least `min_cell` patients must have a value.

    A percentile is exact if that many patients share its value. Otherwise the sorted values are cut
    into groups of that many patients, and it is read off a line through the groups' means.
    """
    found = np.quantile(values, LEVELS)
    if min_cell > 1:
        order = np.argsort(values)
        found = _from_groups(values[order].astype(float), patients[order], found, min_cell)
    # A flag that is raised in under one hour of 200 would otherwise be read as a constant.
    if found[0] == found[-1]:
        for end, is_beyond in (0, values < found[0]), (-1, values > found[-1]):
            if len(pd.unique(patients[is_beyond])) >= min_cell:
                found[end] = _mean_of_patients(values[is_beyond], patients[is_beyond])
    return found


def _from_groups(
    values: np.ndarray, patients: np.ndarray, exact: np.ndarray, min_cell: int
) -> np.ndarray:
    def is_enough(start: np.intp, stop: np.intp) -> bool:
        some = patients[start:stop]  # The first rows of a long stretch nearly always settle it.
        return any(len(pd.unique(each)) >= min_cell for each in (some[:1000], some))

    is_shared = np.array(
        [is_enough(values.searchsorted(v), values.searchsorted(v, "right")) for v in exact]
    )
    edges, cuts = np.linspace(0, len(values), len(LEVELS) + 1).round().astype(int), [0]
    for cut in range(1, len(edges)):
        if is_enough(edges[cuts[-1]], edges[cut]):
            cuts.append(cut)
    cuts[-1] = len(LEVELS)  # What is left over joins the last group.
    groups = [slice(edges[a], edges[b]) for a, b in pairwise(cuts)]
    means = [_mean_of_patients(values[each], patients[each]) for each in groups]
    scores = ndtri(LEVELS)
    if len(groups) == 1:
        line = means[0] + values.std() * scores
    else:
        middles = ndtri(np.add(cuts[:-1], cuts[1:]) / 2 / len(LEVELS))
        line = make_interp_spline(middles, means, k=1)(scores)
    # The line must not cross an exact percentile.
    floor = np.maximum.accumulate(np.where(is_shared, exact, -np.inf))
    ceiling = np.minimum.accumulate(np.where(is_shared, exact, np.inf)[::-1])[::-1]
    return np.maximum.accumulate(line).clip(floor, ceiling)


def _mean_of_patients(values: np.ndarray, patients: np.ndarray) -> float:
    """Each counts once, however long the stay."""
    patient = pd.factorize(patients)[0]
    return float((np.bincount(patient, values) / np.bincount(patient)).mean())
