"""The calibrated model of an alarm: it learns from the hours before onsets, and some others."""

import math
from typing import Any

import numpy as np

from pipelines.config.training import Training
from pipelines.features.feature_set import FREQUENCY, HOUR, VALUES
from pipelines.features.running import RunningFeatures
from pipelines.models.calibrated import CalibratedModel
from pipelines.models.folds import thinned
from pipelines.models.learner import Examples, Sample
from pipelines.models.model import Arguments

_NEGATIVES_PER_TARGET = 5
_LEAST_NEGATIVES, _MOST_NEGATIVES, _MOST_POSITIVES = 20_000, 300_000, 100_000


class AlarmExamples(Examples):
    @property
    def is_used(self) -> np.ndarray:
        """The few hours just after an onset count as positive too.

        They show the illness at its plainest, and an alarm in them is late but still of use. Risks
        are calibrated and scored only on the hours at risk.
        """
        return self.split.series.is_recorded & self.split.series.each_hour(self.stays)

    @property
    def targets(self) -> np.ndarray:
        return self.split.leads < self.split.horizon

    def sample(self, is_large: bool = False) -> Sample:
        """Every positive hour, unless there are very many, and a share of the negative ones."""
        is_used, targets = self.is_used, self.targets
        positive, negative = np.flatnonzero(is_used & targets), np.flatnonzero(is_used & ~targets)
        n_wanted = np.clip(_NEGATIVES_PER_TARGET * len(positive), _LEAST_NEGATIVES, _MOST_NEGATIVES)
        rng = np.random.default_rng(self.seed)
        positive, of_positives = thinned(positive, _MOST_POSITIVES, rng)
        negative, of_negatives = thinned(negative, n_wanted, rng)
        rows, offset = np.sort(np.append(positive, negative)), np.log(of_negatives / of_positives)
        rows_per_case = math.ceil(self.split.horizon * of_positives)
        return Sample(rows, self.inputs.features_of(rows), targets[rows], offset, rows_per_case)

    def tree_settings(self, sample: Sample, n_trees: int) -> dict[str, Any]:
        has_many_features = sample.table.shape[1] > 20
        return {
            "learning_rate": min(0.2, 16 / n_trees),
            "num_leaves": int(np.clip(sample.targets.sum() // 300, 6, 24)),
            # A stay's hours are much alike, so a leaf must hold many.
            "min_data_in_leaf": int(np.clip(len(sample.table) // 100, 5, 150)),
            "feature_fraction": 0.3 if has_many_features else 1,
            "extra_trees": has_many_features,  # Random cut-offs fit one hospital less tightly.
            "lambda_l2": 30,
            "max_bin": 63,
            "bin_construct_sample_cnt": 20_000,  # The features are in steps already.
        }


class AlarmModel(CalibratedModel):
    feature_set = RunningFeatures
    examples = AlarmExamples

    @classmethod
    def own_arguments(cls, training: Training) -> Arguments:
        kinds = [VALUES, *[HOUR] * training.use_hour, *[FREQUENCY] * training.use_ordering]
        return super().own_arguments(training) | {"features": sorted(kinds)}
