"""The calibrated model of an alarm: it learns from the hours before onsets, and some others."""

from typing import Any

import numpy as np

from pipelines.config.training import Training
from pipelines.features.feature_set import FREQUENCY, HOUR, VALUES
from pipelines.features.running import RunningFeatures
from pipelines.models.calibrated import CalibratedModel
from pipelines.models.learner import Examples, Sample
from pipelines.models.model import Arguments

_NEGATIVES_PER_TARGET = 12
_LEAST_NEGATIVES = 20_000


class AlarmExamples(Examples):
    @property
    def is_used(self) -> np.ndarray:
        """The few hours just after an onset count as positive too.

        They show the illness at its plainest, and an alarm in them is late but still of use. Risks
        are calibrated and scored only on the hours at risk.
        """
        return self.split.series.is_recorded & self.stays[self.split.series.stay]

    @property
    def targets(self) -> np.ndarray:
        return self.split.onsets.lead < self.split.horizon

    def sample(self, is_large: bool = False) -> Sample:
        """Every positive hour, and a share of the negative ones."""
        is_used, targets = self.is_used, self.targets
        n_positive, n_negative = (is_used & targets).sum(), (is_used & ~targets).sum()
        n_wanted = max(_LEAST_NEGATIVES, _NEGATIVES_PER_TARGET * n_positive)
        share = min(1, n_wanted / max(n_negative, 1))
        is_drawn = np.random.default_rng(self.seed).random(len(targets)) < share
        rows = np.flatnonzero(is_used & (targets | is_drawn))
        return Sample(
            rows, self.inputs.features[rows], targets[rows], np.log(share), self.split.horizon
        )

    def tree_settings(self, sample: Sample, n_trees: int) -> dict[str, Any]:
        has_many_features = sample.table.shape[1] > 20
        return {
            "learning_rate": min(0.2, 12 / n_trees),
            "num_leaves": int(np.clip(sample.targets.sum() // 300, 6, 24)),
            # A stay's hours are much alike, so a leaf must hold many.
            "min_data_in_leaf": int(np.clip(len(sample.table) // 100, 5, 300)),
            "feature_fraction": 0.2 if has_many_features else 1,
            "extra_trees": has_many_features,  # Random cut-offs fit one hospital less tightly.
            "lambda_l2": 30,
            "max_bin": 63,
        }


class AlarmModel(CalibratedModel):
    feature_set = RunningFeatures
    examples = AlarmExamples

    @classmethod
    def own_arguments(cls, training: Training) -> Arguments:
        kinds = [VALUES, *[HOUR] * training.use_hour, *[FREQUENCY] * training.use_ordering]
        return super().own_arguments(training) | {"features": sorted(kinds)}
