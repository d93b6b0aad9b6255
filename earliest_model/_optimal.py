"""Halt where waiting is expected to cost more than deciding."""

from functools import partial
from typing import Any

import numpy as np

from earliest_model._base import State
from earliest_model._chain import Chain, halts
from earliest_model._data import RandomState, Shapes, check_count, check_number
from earliest_model._stopping import HeldOut, Rule, StoppingClassifier


class OptimalStoppingClassifier(StoppingClassifier):
    """Aims at the least expected cost of wrong calls, plus `time_cost` times earliness.

    The three costs can be changed on a fitted or loaded model, with `set_params`.

    Parameters
    ----------
    estimator : anything with `predict_proba_path`, or a plain scikit-learn classifier. None is
        `LstmRiskClassifier()` for many short series, and else `ConvolutionClassifier()`. A clone is
        fitted for each fold, the rule is learnt on their out-of-fold probabilities, and new cases
        get their mean. A `FrozenEstimator` is not fitted, and must not have been trained on `X`.
    time_cost : the cost of reading the whole window. Each step costs an equal part of it.
    miss_cost, false_alarm_cost : the cost of a wrong call on a case of `classes_[1]`, and on one of
        `classes_[0]`. The label called is the cheaper one. They can differ only with two classes.
    n_folds : the number of stratified folds.
    random_state : seeds the folds and the clones.

    Attributes
    ----------
    estimators_ : the fitted risk models.
    classes_, n_timesteps_, n_variables_ : as in `EarliestClassifier`.
    """

    _takes_left_out_scores = True

    def __init__(
        self,
        estimator: Any = None,
        time_cost: float = 0.1,
        *,
        miss_cost: float = 1.0,
        false_alarm_cost: float = 1.0,
        n_folds: int = 5,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.time_cost = time_cost
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.n_folds = n_folds
        self.random_state = random_state

    def _check_settings(self) -> None:
        check_number("time_cost", self.time_cost, allow_zero=True)
        check_count("n_folds", self.n_folds, least=2)

    def _hold_out(self, by_class: list[np.ndarray]) -> list[np.ndarray]:
        cases = np.concatenate(by_class)
        return [cases[fold :: self.n_folds] for fold in range(min(self.n_folds, len(cases)))]

    def _summarise(self, held_out: HeldOut) -> State:
        steps = {} if held_out.steps is None else {"steps": held_out.steps}
        return Chain.fit(held_out)._asdict() | steps

    def _summary_shapes(self, summary: State, n_timesteps: int, n_classes: int) -> Shapes:
        n_steps = max(1, np.size(summary["steps"])) if "steps" in summary else n_timesteps
        n_nodes = np.size(summary.get("nodes", ())) // n_steps
        return {
            "nodes": (n_steps, n_nodes),
            "visits": (n_steps, 2, n_nodes),
            "moves": (n_steps - 1, 2, n_nodes, 2, n_nodes),
            **({"steps": (n_steps,)} if "steps" in summary else {}),
        }

    def _rule(self) -> Rule:
        chain = Chain(*(self._summary[name] for name in Chain._fields))
        steps = self._summary.get("steps", np.arange(1, self.n_timesteps_ + 1))
        waits = float(self.time_cost) / self.n_timesteps_ * np.diff(steps)
        return partial(
            halts, steps, chain.nodes, chain.gains(waits, self._costs(len(self.classes_)))
        )
