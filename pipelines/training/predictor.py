"""One way to ask any fitted model for risks and calls, in evaluation and in prediction alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from calchas_model import CalchasClassifier
from earliest_model import EarliestClassifier, LstmFhClassifier
from pipelines.dataset.inputs import Preparation
from pipelines.training.families import Model
from pipelines.training.risk import RiskModel

RULES = {
    "halt_step": "fixed",
    "lam": "learnt",
    "time_cost": "optimal",
    "max_loss": "certified",
    "max_class_loss": "certified",
}
"""How a model halts, by the name in its setting."""

_TIME_COSTS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)


@dataclass(frozen=True)
class Calls:
    """What one model, at one setting, said of each stay and when."""

    setting: str
    labels: np.ndarray
    risks: np.ndarray
    n_steps_seen: np.ndarray

    @property
    def rule(self) -> str:
        return RULES[self.setting.partition("=")[0]]


@dataclass(frozen=True)
class Predictor:
    model: Model
    preparation: Preparation

    def settings(self, hours: int, time_cost: float) -> list[str]:
        """The ways in which this one model can halt."""
        model, fixed = self.model, [f"halt_step={step + 1}" for step in range(hours)]
        if isinstance(model, EarliestClassifier):
            return [f"lam={model.lam}"]
        if isinstance(model, LstmFhClassifier):
            return [f"halt_step={model.halt_step}"]
        if not isinstance(model, RiskModel):
            return fixed
        optimal = [f"time_cost={each}" for each in sorted({*_TIME_COSTS, time_cost})]
        if not model.confidence:
            return optimal
        return [*fixed, *optimal, f"max_loss={model.max_loss}", f"max_class_loss={model.max_loss}"]

    def risks(self, observed: np.ndarray) -> np.ndarray:
        """(stays, hours): the outcome's probability, at the training split's prevalence."""
        model, preparation = self.model, self.preparation
        if isinstance(model, RiskModel):
            return model.risks(preparation.inputs(observed))
        if isinstance(model, CalchasClassifier):
            path = model.predict_proba_path(preparation.measurements(observed))
            taught = [sum(d.n_series for d in model.disjuncts_ if d.label == c) for c in (0, 1)]
        else:
            path, taught = model.predict_proba_path(preparation.inputs(observed)), [1, 1]
        # Bayes's rule exchanges the class shares that the model was taught for the true ones.
        path = path * (np.array([1 - preparation.prevalence, preparation.prevalence]) / taught)
        return path[:, :, 1] / path.sum(axis=2)

    def calls(
        self, observed: np.ndarray, settings: Iterable[str], risks: np.ndarray | None = None
    ) -> Iterator[Calls]:
        """A risk above the prevalence is called positive, for the least class-balanced error."""
        risks = self.risks(observed) if risks is None else risks
        for setting in settings:
            n_steps_seen = self._n_steps_seen(setting, observed, risks)
            at_halt = risks[np.arange(len(risks)), n_steps_seen - 1]
            labels = (at_halt > self.preparation.prevalence).astype(int)
            yield Calls(setting, labels, at_halt, n_steps_seen)

    def _n_steps_seen(self, setting: str, observed: np.ndarray, risks: np.ndarray) -> np.ndarray:
        name, _, value = setting.partition("=")
        if name == "halt_step":
            return np.full(len(risks), int(value))
        if not isinstance(self.model, RiskModel):
            return self.model.decide(self.preparation.inputs(observed)).n_steps_seen
        if name == "time_cost":
            return self.model.optimal_rule(float(value)).decide(risks).n_steps_seen
        return self.model.certified_rule(name == "max_class_loss").decide(risks).n_steps_seen
