"""The calibrated model of a window: its training rows, and its rules to halt by."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pipelines.config.training import Training
from pipelines.decisions.stopping import RULES, StoppingRules
from pipelines.features.summaries import PrefixSummaries
from pipelines.features.time_series import TimeSeries
from pipelines.models.calibrated import CalibratedModel
from pipelines.models.learner import Examples, Sample
from pipelines.models.model import Setting, State, TrainingData, flattened, grouped
from pipelines.runtime.progress import Progress

_HOURS_PER_STAY = 8
_MAX_ROWS = 60_000


class WindowExamples(Examples):
    def sample(self, is_large: bool = False) -> Sample:
        """One hour from each equal part of the window, of every stay."""
        series, stays = self.split.series, np.flatnonzero(self.stays)
        window = int(series.lengths[0])
        n_hours = min(window, _HOURS_PER_STAY)
        n_hours = n_hours if is_large else int(np.clip(_MAX_ROWS // len(series), 1, n_hours))
        places = np.arange(n_hours) + np.random.default_rng(self.seed).random((len(stays), n_hours))
        rows = series.starts[stays, None] + (places * window / n_hours).astype(int)
        if series.first_hours is not None:
            rows = np.maximum(rows, (series.starts + series.first_hours)[stays, None])
        rows = rows.ravel()
        return Sample(rows, self.inputs.features_of(rows), self.split.targets[rows], 0.0, n_hours)

    def tree_settings(self, sample: Sample, n_trees: int) -> dict[str, Any]:
        n_drawn = min(0.7 * self.stays.sum(), 6000)
        return {
            "learning_rate": min(0.2, 17 / n_trees),
            "num_leaves": 12,
            "extra_trees": True,
            "feature_fraction": 0.2,
            # A tree sees about one hour of each stay, so no leaf rests on one patient's many.
            "bagging_fraction": max(n_drawn, 2) / len(sample.table),
            "bagging_freq": 1,
            "min_data_in_leaf": max(5, int(n_drawn / 100)),
            "lambda_l2": 3,
        }


class WindowModel(CalibratedModel):
    trains_in_stacks = True
    feature_set = PrefixSummaries
    examples = WindowExamples
    rules: StoppingRules

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, TrainingData]], progress: Progress) -> None:
        super().fit_all(pairs, progress)
        for model, data in pairs:
            model._fit_rules(data)

    def settings(self, training: Training, hours: int) -> list[Setting]:
        every = [*super().settings(training, hours), *StoppingRules.settings(training)]
        return [each for each in every if self.arguments.get("rule", each.rule) == each.rule]

    def hours_seen(self, setting: Setting, series: TimeSeries, risks: np.ndarray) -> np.ndarray:
        if setting.rule not in RULES:
            return super().hours_seen(setting, series, risks)
        return self.rules.rule(setting).decide(risks.reshape(len(series), -1)).n_steps_seen

    def state_dict(self) -> State:
        return super().state_dict() | flattened(self.rules.states)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        states = {name: each for name, each in grouped(state).items() if name in RULES}
        self.rules = StoppingRules(self.preparation.prevalence, states)

    def _fit_rules(self, data: TrainingData) -> None:
        """The certified bound is for independent cases, which one patient's stays are not."""
        assert self.out_of_fold is not None
        training, validation = data.training, data.validation
        labels, (_, firsts) = validation.labels, np.unique(validation.patients, return_index=True)
        # The rule needs both classes, even if one of them has only later stays.
        stays = np.union1d(firsts, np.flatnonzero(~np.isin(labels, labels[firsts]))[:1])
        series = validation.series.take(stays)
        unseen = training.series.backfilled(self.out_of_fold), series.backfilled(self.risks(series))
        self.rules = StoppingRules.fit(
            self.preparation.prevalence,
            (unseen[0].reshape(len(training.labels), -1), training.labels),
            (unseen[1].reshape(len(stays), -1), labels[stays]),
        )
