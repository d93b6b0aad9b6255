"""Halt as early as a bound on the harm allows, by Learn-then-Test.

A rule halts when the margin between the two cheapest calls reaches a boundary. The candidates are
fixed before any data are seen. They are tested from the highest boundary down, each with an exact
binomial test, until one fails: a fixed sequence, which needs no correction for its length.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom
from sklearn.utils.validation import check_is_fitted

from earliest_model._base import State
from earliest_model._data import RandomState, Shapes, check_share
from earliest_model._stopping import HeldOut, Rule, StoppingClassifier, cheapest_call

# In log-odds, rising. They are part of the stored format. The last is beyond any margin, so that
# rule waits for the full window and loses nothing.
HEIGHTS = np.concatenate([[0], np.geomspace(0.01, 1000, 500), [np.inf]])
# A boundary is its height times (the share of the window that is left) to this power: the nearer
# the end, the less can still overturn a call.
TAPER = 0.25


class _Verdict(NamedTuple):
    height: float
    reason: str | None = None


class CertifiedStoppingClassifier(StoppingClassifier):
    """Halts early, yet with the stated confidence loses at most `max_loss` of new cases.

    A case is lost if the call after the full window is right and the early call is wrong. New
    cases must come from the population of the calibration cases. `max_loss`, `confidence` and
    `per_class` can be changed on a fitted or loaded model, with `set_params`.

    Parameters
    ----------
    estimator : anything with `predict_proba_path`; None is as for the optimal rule. A clone is
        fitted without the calibration cases. A `FrozenEstimator` is not fitted, and must not have
        been trained on `X`, all of which then calibrates.
    max_loss : the greatest share of cases that may be lost.
    confidence : the least chance, over calibration sets, that the bound holds.
    per_class : whether the bound must hold within each true class, all at once.
    miss_cost, false_alarm_cost : as in `OptimalStoppingClassifier`. They set how a label is called,
        early or not, so changing their ratio needs a new `fit`.
    calibration_size : the share of each class that is held out to calibrate.
    random_state : seeds the split and the clone.

    Attributes
    ----------
    estimators_ : a list of the one fitted risk model.
    classes_, n_timesteps_, n_variables_ : as in `EarliestClassifier`.
    """

    def __init__(
        self,
        estimator: Any = None,
        max_loss: float = 0.02,
        confidence: float = 0.95,
        *,
        per_class: bool = False,
        miss_cost: float = 1.0,
        false_alarm_cost: float = 1.0,
        calibration_size: float = 0.3,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.max_loss = max_loss
        self.confidence = confidence
        self.per_class = per_class
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.calibration_size = calibration_size
        self.random_state = random_state

    @property
    def certified_(self) -> bool:
        """Whether a rule that halts early is certified, under the current settings."""
        return self.reason_ is None

    @property
    def reason_(self) -> str | None:
        """Why every case waits for the full window, in plain words. None if not all do."""
        check_is_fitted(self)
        self._check_settings()
        return self._verdict().reason

    def _check_settings(self) -> None:
        for name in ("max_loss", "confidence", "calibration_size"):
            check_share(name, getattr(self, name))
        if not isinstance(self.per_class, bool | np.bool_):
            raise ValueError(f"Expected per_class to be True or False, got {self.per_class!r}.")

    def _hold_out(self, by_class: list[np.ndarray]) -> list[np.ndarray]:
        sizes = [np.clip(round(self.calibration_size * len(c)), 1, len(c) - 1) for c in by_class]
        return [np.concatenate([cases[:n] for cases, n in zip(by_class, sizes, strict=True)])]

    def _summarise(self, held_out: HeldOut) -> State:
        path, labels, lengths, _ = held_out
        _, n_timesteps, n_classes = path.shape
        costs = self._costs(n_classes)
        is_right = cheapest_call(path, costs) == labels[:, np.newaxis]
        is_lost = is_right[:, -1:] & ~is_right
        is_early = np.arange(1, n_timesteps + 1) < lengths[:, np.newaxis]
        # A step halts a case under the heights that it is the first to reach.
        best = np.maximum.accumulate(_heights_reached(path, costs, n_timesteps), axis=1)
        reached = np.searchsorted(HEIGHTS, best, side="right")
        earlier = np.pad(reached[:, :-1], [(0, 0), (1, 0)])

        def count(steps: np.ndarray) -> np.ndarray:
            """(heights,): the cases that halt at one of these steps."""
            tally = partial(np.bincount, minlength=len(HEIGHTS))
            return np.cumsum(tally(earlier[steps]) - tally(reached[steps]))

        of_class = labels[:, np.newaxis] == np.arange(n_classes)
        return {
            "costs": costs,
            "n_cases": of_class.sum(axis=0),
            "n_lost": np.stack([count(is_lost & own[:, np.newaxis]) for own in of_class.T]),
            "n_early": count(is_early),
        }

    def _summary_shapes(self, summary: State, n_timesteps: int, n_classes: int) -> Shapes:
        return {
            "costs": (n_classes,),
            "n_cases": (n_classes,),
            "n_lost": (n_classes, len(HEIGHTS)),
            "n_early": (len(HEIGHTS),),
        }

    def _rule(self) -> Rule:
        costs, calibrated = self._costs(len(self.classes_)), self._summary["costs"]
        if not math.isclose(costs[1] / costs[0], calibrated[1] / calibrated[0]):
            raise ValueError(
                "Expected the ratio of miss_cost to false_alarm_cost that was calibrated, "
                f"{calibrated[1] / calibrated[0]:g}, got {costs[1] / costs[0]:g}. Call fit again."
            )
        return partial(_halts, self._verdict().height, calibrated, self.n_timesteps_)

    def _verdict(self) -> _Verdict:
        n_cases, n_lost = self._summary["n_cases"][:, np.newaxis], self._summary["n_lost"]
        if not self.per_class:
            n_cases, n_lost = n_cases.sum(axis=0, keepdims=True), n_lost.sum(axis=0, keepdims=True)
        # A rule is unsafe if it is so in any class, so the largest p-value tests them all at once.
        p_values = binom.cdf(n_lost, n_cases, self.max_loss).max(axis=0)
        n_passed = np.logical_and.accumulate(p_values[::-1] <= 1 - self.confidence).sum()
        if n_passed and self._summary["n_early"][-n_passed]:
            return _Verdict(HEIGHTS[-n_passed])

        bound = (
            f"a loss of at most {100 * self.max_loss:g}%{' in each class' * bool(self.per_class)} "
            f"with {100 * self.confidence:g}% confidence"
        )
        if n_passed:
            cause = f"no rule that halts sooner kept to {bound} on the calibration cases"
        else:
            needed = math.ceil(math.log1p(-self.confidence) / math.log1p(-self.max_loss))
            short = " of each class, and one class has" if self.per_class else ", and there are"
            cause = f"certifying {bound} takes at least {needed:,} calibration cases{short} fewer"
        return _Verdict(np.inf, f"Every case waits for the full window, because {cause}.")


def _heights_reached(path: np.ndarray, costs: np.ndarray, n_timesteps: int) -> np.ndarray:
    """(cases, k): the highest boundary that each step's margin reaches. It is finite."""
    top_two = np.sort(path * (costs / costs.max()), axis=2)[:, :, -2:]
    second, first = np.log(top_two.clip(min=np.finfo(float).tiny)).transpose(2, 0, 1)
    share_left = 1 - np.arange(path.shape[1]) / n_timesteps
    return (first - second) / share_left**TAPER


def _halts(height: float, costs: np.ndarray, n_timesteps: int, path: np.ndarray) -> np.ndarray:
    return _heights_reached(path, costs, n_timesteps) >= height
