"""A calibrated risk at each hour, from cross-fitted parts, and the rules that halt on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import gen_batches

from earliest_model import (
    CertifiedStoppingClassifier,
    LstmRiskClassifier,
    OptimalStoppingClassifier,
)
from pipelines.training.calibration import calibrated, fit_weights, sharpened
from pipelines.training.summaries import summarise_prefixes
from pipelines.training.tabular import AdditiveModel, BoostedTrees, as_columns

Member = LstmRiskClassifier | BoostedTrees | AdditiveModel
State = dict[str, np.ndarray]

_PREFIXES_AT_ONCE = 50_000
_STAYS_TO_JUDGE_NOISE = 500
_SURE = 1e-9


class RiskModel(BaseEstimator):
    """Each part has a member for each fold of the training split, and gives their mean log-odds.

    The parts' weights and the optimal rule are learnt from each training stay's risk according to
    the members that did not see it. `parts` are among "lstm", "trees" and "additive". A model
    with a `confidence` also has a certified rule.
    """

    def __init__(
        self,
        parts: Sequence[str] = ("lstm",),
        *,
        folds: int = 5,
        risk_epochs: int = 10,
        trees: int = 500,
        max_loss: float = 0.02,
        confidence: float | None = None,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.parts = parts
        self.folds = folds
        self.risk_epochs = risk_epochs
        self.trees = trees
        self.max_loss = max_loss
        self.confidence = confidence
        self.device = device
        self.random_state = random_state
        self.members: dict[str, list[Member]] = {}

    def new_member(self, part: str, seed: int = 0) -> Member:
        if part == "lstm":
            return LstmRiskClassifier(
                weight_decay=1,
                hidden_size=16,
                epochs=self.risk_epochs,
                learning_rate=0.005,
                device=self.device,
                random_state=seed,
            )
        return BoostedTrees(self.trees, seed) if part == "trees" else AdditiveModel()

    def calibrate(
        self, inputs: np.ndarray, labels: np.ndarray, fold_of: np.ndarray, n_variables: int
    ) -> None:
        """Given the members, learn all else that the training split has to teach."""
        self._n_variables, self._prevalence = n_variables, labels.mean()
        log_odds = np.empty((*inputs.shape[:2], len(self.parts)))
        for fold in np.unique(fold_of):
            log_odds[fold_of == fold] = self._log_odds(inputs[fold_of == fold], [fold])
        weights = fit_weights(log_odds, labels)
        some = np.s_[:: 1 + len(labels) // _STAYS_TO_JUDGE_NOISE]
        members = [self._log_odds(inputs[some], [fold]) for fold in np.unique(fold_of)]
        self._weights = sharpened(weights, np.stack(members), fold_of[some])
        risks = calibrated(log_odds, weights)
        is_wrong = (risks > self._prevalence) != labels[:, None]
        self.errors_ = np.mean([is_wrong[labels == label].mean(axis=0) for label in (0, 1)], axis=0)
        self._rules = {"optimal": self._optimal().fit(risks, labels).state_dict()}

    def certify(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        """On independent stays that nothing else has been learnt from."""
        self._rules["certified"] = self._certified().fit(self.risks(inputs), labels).state_dict()

    def risks(self, inputs: np.ndarray) -> np.ndarray:
        """(stays, hours), each from its prefix alone."""
        folds = range(len(self.members[self.parts[0]]))
        return calibrated(self._log_odds(inputs, folds), self._weights)

    def optimal_rule(self, time_cost: float) -> OptimalStoppingClassifier:
        """It decides on `risks`."""
        return self._optimal(time_cost=time_cost).load_state_dict(self._rules["optimal"])

    def certified_rule(self, per_class: bool) -> CertifiedStoppingClassifier:
        """It decides on `risks`."""
        return self._certified(per_class=per_class).load_state_dict(self._rules["certified"])

    def state_dict(self) -> State:
        """It holds no stay's record or risk."""
        groups = {
            f"{part}.{fold}": member.state_dict()
            for part in self.parts
            for fold, member in enumerate(self.members[part])
        }
        groups["risk"] = {
            "weights": self._weights,
            "errors": self.errors_,
            "prevalence": np.array(self._prevalence),
            "n_variables": np.array(self._n_variables),
        }
        return flattened(groups | self._rules)

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        groups = grouped(state)
        own = groups["risk"]
        self._weights, self.errors_ = own["weights"], own["errors"]
        self._prevalence, self._n_variables = own["prevalence"].item(), own["n_variables"].item()
        self._rules = {name: groups[name] for name in ("optimal", "certified") if name in groups}
        self.members = {
            part: [
                self.new_member(part).load_state_dict(groups[name])
                for fold in range(self.folds)
                if (name := f"{part}.{fold}") in groups
            ]
            for part in self.parts
        }
        return self

    def _log_odds(self, inputs: np.ndarray, folds: Sequence[int]) -> np.ndarray:
        """(stays, hours, parts): the mean of those folds' members."""
        n_stays, n_hours, _ = inputs.shape
        total = np.zeros((n_stays, n_hours, len(self.parts)))
        for stays in gen_batches(n_stays, _PREFIXES_AT_ONCE // n_hours):
            if set(self.parts) != {"lstm"}:
                columns = as_columns(summarise_prefixes(inputs[stays], self._n_variables))
            for index, part in enumerate(self.parts):
                for member in (self.members[part][fold] for fold in folds):
                    if isinstance(member, LstmRiskClassifier):
                        risks = member.predict_proba_path(inputs[stays])[:, :, 1]
                        total[stays, :, index] += logit(risks.clip(_SURE, 1 - _SURE))
                    else:
                        total[stays, :, index] += member.log_odds(columns).reshape(-1, n_hours)
        return total / len(folds)

    def _optimal(self, **settings: Any) -> OptimalStoppingClassifier:
        return OptimalStoppingClassifier(**self._on_risks(), **settings)

    def _certified(self, **settings: Any) -> CertifiedStoppingClassifier:
        settings |= {"max_loss": self.max_loss, "confidence": self.confidence}
        return CertifiedStoppingClassifier(**self._on_risks(), **settings)

    def _on_risks(self) -> dict[str, Any]:
        """At these costs, the expected cost of a call is its class-balanced error."""
        return {
            "estimator": FrozenEstimator(_GivenRisks()),
            "miss_cost": 0.5 / self._prevalence,
            "false_alarm_cost": 0.5 / (1 - self._prevalence),
        }


class _GivenRisks(BaseEstimator):
    """Lets every rule read risks that were computed once, or out of fold."""

    classes_ = np.arange(2)

    def predict_proba_path(self, risks: np.ndarray) -> np.ndarray:
        return np.stack([1 - risks, risks], axis=2)


def flattened(groups: Mapping[str, Mapping[str, np.ndarray]]) -> State:
    return {
        f"{name}/{key}": array for name, group in groups.items() for key, array in group.items()
    }


def grouped(state: Mapping[str, np.ndarray]) -> dict[str, State]:
    groups: dict[str, State] = defaultdict(dict)
    for name, array in state.items():
        group, key = name.split("/", 1)
        groups[group][key] = array
    return dict(groups)
