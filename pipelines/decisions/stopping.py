"""Rules that say after which hour of a window to make the call, from the risks so far."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from earliest_model import CertifiedStoppingClassifier, OptimalStoppingClassifier
from pipelines.config.training import Training
from pipelines.models.model import Setting, State

RULES = ("optimal", "certified")
_TIME_COSTS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
_N_CERTIFIED = 2
"""The validation split both certifies the trees, the blend and any own model, and chooses one."""


@dataclass(frozen=True)
class StoppingRules:
    """Fitted stopping rules, stored as counts from which any cost or bound gives a rule."""

    prevalence: float
    states: dict[str, State]

    @classmethod
    def fit(
        cls,
        prevalence: float,
        out_of_fold: tuple[np.ndarray, np.ndarray],
        independent: tuple[np.ndarray, np.ndarray],
    ) -> Self:
        """Each pair is (stays, hours) of risks, and labels. The second certifies the bound."""
        costs = _costs(prevalence)
        optimal = OptimalStoppingClassifier(**costs).fit(*out_of_fold)
        certified = CertifiedStoppingClassifier(**costs).fit(*independent)
        states = {"optimal": optimal.state_dict(), "certified": certified.state_dict()}
        return cls(prevalence, states)

    @staticmethod
    def settings(training: Training) -> list[Setting]:
        # The certified models share the chance of a broken bound, so it holds for the chosen one.
        confidence = 1 - (1 - training.confidence) / (_N_CERTIFIED + len(training.models))
        costs = sorted({*_TIME_COSTS, training.time_cost})
        return [
            *(Setting("optimal", "time_cost", cost) for cost in costs),
            Setting("certified", "max_loss", training.max_loss, confidence),
            Setting("certified", "max_class_loss", training.max_loss, confidence),
        ]

    def rule(self, setting: Setting) -> Any:
        """The stopping classifier, which decides on (stays, hours) of risks."""
        costs, state = _costs(self.prevalence), self.states[setting.rule]
        if setting.rule == "optimal":
            rule = OptimalStoppingClassifier(**costs, time_cost=setting.value)
            return rule.load_state_dict(state)
        bound: dict[str, Any] = {"max_loss": setting.value, "confidence": setting.confidence}
        per_class = setting.name == "max_class_loss"
        certified = CertifiedStoppingClassifier(**costs, **bound, per_class=per_class)
        return certified.load_state_dict(state)


def _costs(prevalence: float) -> dict[str, Any]:
    """At these costs, the expected cost of a call is its class-balanced error."""
    return {
        "estimator": FrozenEstimator(_GivenRisks()),
        "miss_cost": 0.5 / prevalence,
        "false_alarm_cost": 0.5 / (1 - prevalence),
    }


class _GivenRisks(BaseEstimator):
    """Lets every rule read risks that were computed once, or out of fold."""

    classes_ = np.arange(2)

    def predict_proba_path(self, risks: np.ndarray) -> np.ndarray:
        return np.stack([1 - risks, risks], axis=2)
