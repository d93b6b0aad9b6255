"""Each hospital's results under a model that never saw it, and what to expect at the next one."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipelines.evaluation.bootstrap import UNKNOWN, Estimate
from pipelines.evaluation.meta_analysis import random_effects
from pipelines.evaluation.rounding import Measure, Measures

AVERAGE, NEXT = "(average)", "(next hospital)"
_SCALES: dict[str, tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]] = {
    "auroc": (logit, expit),
    "observed_to_expected": (np.log, np.exp),
    "calibration_slope": (np.positive, np.positive),
    "utility": (np.positive, np.positive),
}
"""The measures that are summarised, each on the scale where it is most nearly normal over hospitals
(Snell and others, 2018)."""
SUMMARISED = tuple(_SCALES)


def places_to_report(tested: pd.DataFrame, column: str, min_cell: int) -> pd.Series:
    """Each tested stay's row of the table. A hospital with a small class is not even named.

    It joins the other small ones of its repeat, and then, if need be, those of all repeats.
    """
    names = tested[column].astype("str")
    fallbacks = (
        "Small hospitals, group " + (tested["repeat"] + 1).astype("str"),
        "Small hospitals",
    )
    for fallback in fallbacks if column == "hospital" else ():
        n_rarer = names.map(_n_in_rarer_class(tested, names))
        names = names.where(n_rarer >= max(min_cell, 2), fallback)
    return names


def transport_table(
    measured: Mapping[str, Mapping[str, Measures]], n_rarer: Mapping[str, int], min_cell: int
) -> pd.DataFrame:
    """`tested_on, model, measure, value, low, high`, from each place's measures of each model."""
    rows = []
    for model, measures in next(iter(measured.values())).items():
        for name in measures:
            own = {place: each[model][name] for place, each in measured.items()}
            shown = _shown(own, n_rarer, min_cell) | dict(_summaries(name, list(own.values())))
            rows += [(place, model, name, *each) for place, each in shown.items()]
    table = pd.DataFrame(rows, columns=["tested_on", "model", "measure", *Estimate._fields])
    order = {place: at for at, place in enumerate([*measured, AVERAGE, NEXT])}
    return table.sort_values(
        "tested_on", key=lambda it: it.map(order), kind="stable", ignore_index=True
    )


def _n_in_rarer_class(stays: pd.DataFrame, places: pd.Series) -> pd.Series:
    counts = stays.groupby([places, "label"])["subject_id"].nunique().unstack(fill_value=0)
    return counts.reindex(columns=[0, 1], fill_value=0).min(axis=1)


def sizes_of(tested: pd.DataFrame, places: pd.Series) -> dict[str, int]:
    """The patients in the rarer class, of each place that has both."""
    return {str(place): n for place, n in _n_in_rarer_class(tested, places).items() if n}


def _shown(
    own: Mapping[str, Measure], n_rarer: Mapping[str, int], min_cell: int
) -> dict[str, Estimate]:
    shown = {}
    for place, each in own.items():
        is_small = n_rarer[place] < min_cell  # A long fraction would reveal a small class's size.
        shown[place] = Estimate(*np.round(each.for_summary, 2 if is_small else 4).tolist())
    # The total less the exact rates would give a rounded rate's count, so one more is left blank.
    exact = [place for place, each in own.items() if each.range is None]
    if 0 < len(exact) < len(own):
        shown[min(exact, key=n_rarer.__getitem__)] = UNKNOWN
    return shown


def _summaries(name: str, places: list[Measure]) -> Iterator[tuple[str, Estimate]]:
    if name not in _SCALES:
        return
    forward, back = _SCALES[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = pd.DataFrame([forward(each.resamples) for each in places])
    scaled = scaled.where(np.isfinite(scaled))
    values, errors = scaled[0].to_numpy(), scaled.iloc[:, 1:].std(axis=1).to_numpy()
    is_known = ~np.isnan(values) & (errors > 0)
    found = random_effects(values[is_known], errors[is_known])
    for place, each in zip((AVERAGE, NEXT), found, strict=True):
        yield place, Estimate(*back(np.array(each)).round(4).tolist())
