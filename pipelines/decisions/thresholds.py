"""Choose a risk threshold for a clinical target, such as 80% sensitivity. Never use test data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.config.names import plain_name
from pipelines.config.study import Study
from pipelines.config.tasks import JUDGED_BY_UTILITY
from pipelines.decisions.timeline import BURDEN, Timeline

LEAST_PATIENTS = 11
"""The fewest patients of each class that support a claim. Unlike `min_cell`, it is fixed."""
USUAL_SENSITIVITY = 0.8
_N_TRIED = 80
_NEAR = 0.05
"""A burden that is within this share of its target meets it."""


class Threshold(NamedTuple):
    """The lowest risk that is acted on, and what it was set for."""

    risk: float
    target: str
    wanted: float
    reached: float
    is_met: bool = True


def alarm_target(study: Study) -> tuple[str, float]:
    return study.alarm.target or usual_target(study)


def usual_target(study: Study) -> tuple[str, float]:
    is_by_utility = plain_name(study.task) in JUDGED_BY_UTILITY
    return ("utility", np.nan) if is_by_utility else ("sensitivity", USUAL_SENSITIVITY)


def alarm_threshold(timeline: Timeline, risks: np.ndarray, target: str, wanted: float) -> Threshold:
    """The alarm threshold that meets the target, or the closest one if none does."""
    if target == "sensitivity":
        peaks = pd.Series(risks[timeline.targets]).groupby(timeline.stay[timeline.targets]).max()
        return for_sensitivity(peaks.to_numpy(), wanted)
    if target == "ppv":
        return for_ppv(risks, lambda risk: timeline.targets[timeline.alerts(risks >= risk)], wanted)
    if target == BURDEN:
        return for_burden(timeline, risks, wanted)
    return _for_utility(timeline, risks) if target == "utility" else given_risk(wanted)


def call_threshold(risks: np.ndarray, labels: np.ndarray, target: str, wanted: float) -> Threshold:
    """The threshold for a model that makes one yes-or-no prediction per stay."""
    if target == "sensitivity":
        return for_sensitivity(risks[labels == 1], wanted)
    if target == "ppv":
        return for_ppv(risks, lambda risk: labels[risks >= risk] == 1, wanted)
    return given_risk(wanted)


def given_risk(risk: float) -> Threshold:
    return Threshold(risk, "risk", risk, risk)


def for_sensitivity(peaks: np.ndarray, wanted: float) -> Threshold:
    """The highest threshold that reaches the wanted sensitivity.

    `peaks` has one value per outcome: the highest risk predicted while an alert would count.
    """
    risk = np.sort(peaks)[::-1][int(np.ceil(round(wanted * len(peaks), 9))) - 1]
    return Threshold(float(risk), "sensitivity", wanted, float(np.mean(peaks >= risk)))


def for_ppv(risks: np.ndarray, truths: Callable[[float], np.ndarray], wanted: float) -> Threshold:
    """The lowest threshold that reaches the wanted PPV, among those with enough true alerts.

    `truths(threshold)` marks which of that threshold's alerts are true positives.
    """
    tried = candidates(risks)
    ppv, n_alerts = np.array([(each.mean(), len(each)) for each in map(truths, tried)]).T
    is_credible = (ppv * n_alerts >= LEAST_PATIENTS) | (tried == tried[0])
    is_met = is_credible & (ppv >= wanted)
    best = is_met.argmax() if is_met.any() else (ppv * is_credible).argmax()
    return Threshold(float(tried[best]), "ppv", wanted, float(ppv[best]), bool(is_met.any()))


def for_burden(timeline: Timeline, risks: np.ndarray, wanted: float) -> Threshold:
    """The threshold whose alert rate is closest to `wanted`, per 100 bed-days.

    Bisection works because raising the threshold never adds alerts.
    """
    levels = np.unique(risks[timeline.at_risk])
    levels = np.append(levels, np.nextafter(levels[-1], np.inf))
    low, high = 0, len(levels) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if timeline.burden(risks >= levels[middle]) > wanted else (low, middle)
        )
    reached = {float(levels[at]): timeline.burden(risks >= levels[at]) for at in (high, low)}
    risk = min(reached, key=lambda each: abs(reached[each] - wanted))
    return Threshold(
        risk, BURDEN, wanted, reached[risk], abs(reached[risk] - wanted) <= _NEAR * wanted
    )


def candidates(risks: np.ndarray, n: int = _N_TRIED) -> np.ndarray:
    """Thresholds to try, in ascending order and denser at the high risks where alarms are set."""
    shares = np.geomspace(1, max(1e-4, 1 / len(risks)), n)
    return np.unique(np.quantile(risks, 1 - shares, method="lower"))


def _for_utility(timeline: Timeline, risks: np.ndarray) -> Threshold:
    """The threshold that maximises utility.

    Utility is nearly flat around its maximum. Taking the middle of that plateau avoids choosing a
    peak that is only noise.
    """
    order = np.argsort(-risks)
    ends = np.flatnonzero(np.diff(risks[order], append=-np.inf) < 0)
    earned = timeline.gains[order].cumsum()[ends] / timeline.gains.clip(min=0).sum()
    top = np.flatnonzero(earned >= earned.max() - 0.003)
    best = top[len(top) // 2]
    return Threshold(float(risks[order[ends[best]]]), "utility", np.nan, float(earned[best]))
