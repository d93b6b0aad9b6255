"""The learner of a factory in `training.models`: a scikit-learn classifier, or a PyTorch module."""

import pkgutil
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from pipelines.features.feature_set import STEPS_PER_UNIT, Inputs
from pipelines.models.learner import Examples, Learner
from pipelines.models.learners.tabular import Tabular
from pipelines.models.model import State
from pipelines.models.own import FACTORY, OwnEstimator, makes_a_network
from pipelines.runtime.progress import Progress


class Own(Learner):
    settings = ("risk_epochs", "device")

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        inner = _kind(makes_a_network(examples.arguments["factory"])).fit(examples)
        fitted = cls(inner.state)
        fitted._inner = inner
        return fitted

    @classmethod
    def fit_all(cls, folds: Sequence[Examples], progress: Progress) -> list[Self]:
        if not makes_a_network(folds[0].arguments["factory"]):
            return super().fit_all(folds, progress)
        fitted = []
        for each in folds:  # In turn, since a module draws on PyTorch's one generator.
            fitted.append(cls.fit(each))
            progress(len(fitted) / len(folds))
        return fitted

    @property
    def needs_whole_stays(self) -> bool:
        return FACTORY in self.state

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        return self._inner.log_odds(inputs, memory)

    @cached_property
    def _inner(self) -> Learner:
        return _kind(FACTORY in self.state)(self.state)


class _Classifier(Tabular):
    @classmethod
    def fit(cls, examples: Examples) -> Self:
        _, table, targets, start, _ = examples.sample()
        factory = examples.arguments["factory"]
        estimator = OwnEstimator.fit(factory, table / STEPS_PER_UNIT, targets, examples.seed)
        fitted = cls(estimator.state | {"start": np.array(start)})
        fitted._estimator = estimator
        return fitted

    def of_rows(self, table: np.ndarray) -> np.ndarray:
        return self._estimator.log_odds(table / STEPS_PER_UNIT)

    @cached_property
    def _estimator(self) -> OwnEstimator:
        return OwnEstimator(self.state)


def _kind(is_network: bool) -> type[Learner]:
    # By name, so that other families neither load torch nor are trained again when it changes.
    network = "pipelines.models.learners.own_network:OwnNetwork"
    return pkgutil.resolve_name(network) if is_network else _Classifier
