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
    def sample(self, is_large: bool = False) -> Sample:
        """Every positive hour, and a share of the negative ones."""
        is_used, targets = self.is_used, self.split.targets
        n_positive, n_negative = (is_used & targets).sum(), (is_used & ~targets).sum()
        n_wanted = max(_LEAST_NEGATIVES, _NEGATIVES_PER_TARGET * n_positive)
        share = min(1, n_wanted / max(n_negative, 1))
        rows = is_used & (targets | (np.random.default_rng(self.seed).random(len(targets)) < share))
        return Sample(self.inputs.features[rows], targets[rows], np.log(share), self.split.horizon)

    def tree_settings(self, sample: Sample, n_trees: int) -> dict[str, Any]:
        return {
            "learning_rate": min(0.2, 12 / n_trees),
            "num_leaves": int(np.clip(sample.targets.sum() // 300, 6, 24)),
            # A stay's hours are much alike, so a leaf must hold many.
            "min_data_in_leaf": int(np.clip(len(sample.table) // 100, 5, 300)),
            "feature_fraction": 0.2 if sample.table.shape[1] > 20 else 1,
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
