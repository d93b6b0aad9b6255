"""A calibrated risk at each hour, from cross-fitted parts, and the rules that halt on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from earliest_model import CertifiedStoppingClassifier, OptimalStoppingClassifier
from pipelines.config.training import Training
from pipelines.dataset.charts import Charts
from pipelines.dataset.series import Split
from pipelines.runtime.progress import Progress, portion
from pipelines.training.calibration import calibrated, fit_weights
from pipelines.training.family import Lesson, Model, Setting, State, flattened, grouped
from pipelines.training.folds import draw_folds, trained_on
from pipelines.training.parts import PARTS, Fold, Inputs, Member

_TIME_COSTS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
_N_CERTIFIED = 2
"""The validation split both certifies the trees, the blend and any own model, and chooses one."""


class RiskModel(Model):
    """Each of its `parts` has a member for each fold, and gives their mean log-odds.

    The parts' weights and the optimal rule are learnt from each training stay's risk according to
    the members that did not see it. The rules keep counts, from which any cost or bound follows.
    """

    trains_in_stacks = True
    members: dict[str, list[Member]]

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, Lesson]], progress: Progress) -> None:
        plans = [model._plan(lesson) for model, lesson in pairs]
        parts = list(plans[0][1])
        for index, part in enumerate(parts):
            share = portion(progress, 0.85 * index, 0.85, len(parts))
            PARTS[part].fit_all([pair for _, untrained in plans for pair in untrained[part]], share)
        for (model, lesson), (fold_of, _) in zip(pairs, plans, strict=True):
            model._calibrate(lesson.training, fold_of)
            model._certify(lesson.validation)

    def fit(self, lesson: Lesson, progress: Progress) -> None:
        self.fit_all([(self, lesson)], progress)

    def risks(self, charts: Charts) -> np.ndarray:
        return calibrated(self._log_odds(charts, slice(None)), charts.hour, self._weights)

    def settings(self, training: Training, hours: int) -> list[Setting]:
        # Those two share the chance of a broken bound, so it holds for whichever is chosen.
        confidence = 1 - (1 - training.confidence) / (_N_CERTIFIED + len(training.models))
        costs = sorted({*_TIME_COSTS, training.time_cost})
        return [
            *super().settings(training, hours),
            *(Setting("optimal", "time_cost", cost) for cost in costs),
            Setting("certified", "max_loss", training.max_loss, confidence),
            Setting("certified", "max_class_loss", training.max_loss, confidence),
        ]

    def hours_seen(self, setting: Setting, charts: Charts, risks: np.ndarray) -> np.ndarray:
        if setting.rule == "fixed":
            return super().hours_seen(setting, charts, risks)
        return self.rule(setting).decide(risks.reshape(len(charts), -1)).n_steps_seen

    def rule(self, setting: Setting) -> Any:
        """The stopping classifier, which decides on (stays, hours) of risks."""
        if setting.rule == "optimal":
            return self._optimal(time_cost=setting.value).load_state_dict(self._rules["optimal"])
        return self._certified(
            max_loss=setting.value,
            confidence=setting.confidence,
            per_class=setting.name == "max_class_loss",
        ).load_state_dict(self._rules["certified"])

    def state_dict(self) -> State:
        groups = {
            f"{part}.{fold}": member.state
            for part, members in self.members.items()
            for fold, member in enumerate(members)
        }
        return flattened(groups | self._rules | {"risk": {"weights": self._weights}})

    def load_state_dict(self, state: State) -> None:
        groups = grouped(state)
        self._weights = groups["risk"]["weights"]
        self._rules = {name: groups[name] for name in ("optimal", "certified") if name in groups}
        self.members = {part: self._stored(part, groups) for part in self.arguments["parts"]}

    def _stored(self, part: str, groups: dict[str, State]) -> list[Member]:
        members: list[Member] = []
        while (name := f"{part}.{len(members)}") in groups:
            members.append(PARTS[part](self.arguments, 0))
            members[-1].state = groups[name]
        return members

    def _plan(self, lesson: Lesson) -> tuple[np.ndarray, dict[str, list[tuple[Member, Fold]]]]:
        """Each training stay's fold, and the members that are still to be fitted.

        A repeat's models share a seed, and so their folds. A part that is lent needs no training.
        """
        training, seed = lesson.training, self.arguments["random_state"]
        fold_of = draw_folds(training, self.arguments["folds"], seed)
        inputs, lent = self._inputs(training.charts.dense()), grouped(lesson.lent)
        self.members = {part: self._stored(part, lent) for part in self.arguments["parts"]}
        rng, untrained = np.random.default_rng(seed), {}
        for part in [part for part, members in self.members.items() if not members]:
            untrained[part] = [
                (
                    PARTS[part](self.arguments, int(rng.integers(2**31))),
                    Fold(inputs, training.labels, trained_on(fold, fold_of, training.labels)),
                )
                for fold in np.unique(fold_of)
            ]
            self.members[part] = [member for member, _ in untrained[part]]
        return fold_of, untrained

    def _calibrate(self, training: Split, fold_of: np.ndarray) -> None:
        charts = training.charts
        log_odds = np.empty((len(charts.values), len(self.members)))
        for fold in np.unique(fold_of):
            stays = np.flatnonzero(fold_of == fold)
            own = self._log_odds(charts.take(stays), slice(fold, fold + 1))
            log_odds[charts.rows_of(stays)] = own
        self._weights = fit_weights(log_odds, charts.hour, training.labels[charts.stay])
        self.out_of_fold = calibrated(log_odds, charts.hour, self._weights)
        rule = self._optimal().fit(self.out_of_fold.reshape(len(charts), -1), training.labels)
        self._rules = {"optimal": rule.state_dict()}

    def _certify(self, validation: Split) -> None:
        """The bound is for independent cases, which one patient's stays are not."""
        _, firsts = np.unique(validation.patients, return_index=True)
        labels = validation.labels
        # The rule needs both classes, even if one of them has only later stays.
        stays = np.union1d(firsts, np.flatnonzero(~np.isin(labels, labels[firsts]))[:1])
        risks = self.risks(validation.charts.take(stays)).reshape(len(stays), -1)
        self._rules["certified"] = self._certified().fit(risks, labels[stays]).state_dict()

    def _inputs(self, charts: np.ndarray) -> Inputs:
        return Inputs(self.preparation.inputs(charts), len(self.preparation.variables))

    def _log_odds(self, charts: Charts, folds: slice) -> np.ndarray:
        """(rows, parts): the mean of those folds' members."""

        def of_parts(dense: np.ndarray) -> np.ndarray:
            inputs = self._inputs(dense)
            parts = [[m.log_odds(inputs) for m in own[folds]] for own in self.members.values()]
            return np.mean(parts, axis=1).transpose(1, 2, 0)

        return charts.map(of_parts)

    def _optimal(self, **settings: Any) -> OptimalStoppingClassifier:
        return OptimalStoppingClassifier(**self._on_risks(), **settings)

    def _certified(self, **settings: Any) -> CertifiedStoppingClassifier:
        return CertifiedStoppingClassifier(**self._on_risks(), **settings)

    def _on_risks(self) -> dict[str, Any]:
        """At these costs, the expected cost of a call is its class-balanced error."""
        return {
            "estimator": FrozenEstimator(_GivenRisks()),
            "miss_cost": 0.5 / self.preparation.prevalence,
            "false_alarm_cost": 0.5 / (1 - self.preparation.prevalence),
        }


class _GivenRisks(BaseEstimator):
    """Lets every rule read risks that were computed once, or out of fold."""

    classes_ = np.arange(2)

    def predict_proba_path(self, risks: np.ndarray) -> np.ndarray:
        return np.stack([1 - risks, risks], axis=2)
