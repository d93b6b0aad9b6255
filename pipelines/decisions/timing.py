"""The thesis's idea for an alarm: learn when to sound by what waiting costs.

To wait an hour costs what an alarm in it would have earned, by the Challenge's rule stretched to
the study's horizon. That cost is regressed on the course of the risk so far, out of fold.
"""

from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import logit

from pipelines.decisions.timeline import Timeline
from pipelines.features.feature_set import STEPS_PER_UNIT
from pipelines.models.folds import thinned
from pipelines.models.forest import Forest, grow

_MAX_ROWS = 300_000
_LAGS = 1, 3, 6, 12
_SETTINGS = {
    "objective": "regression",
    "learning_rate": 0.1,
    "num_leaves": 6,
    "min_data_in_leaf": 500,
}


class Timing:
    def __init__(self, timeline: Timeline, risks: np.ndarray, use_hour: bool, seed: int) -> None:
        self._use_hour = use_hour
        rng = np.random.default_rng(seed)
        rows, _ = thinned(np.flatnonzero(timeline.at_risk), _MAX_ROWS, rng)
        costs = timeline.onsets[rows].gains(stretch=timeline.onsets.horizon / 6)
        # The trees learn only what the risk itself does not say of the cost.
        self._line = np.linalg.lstsq(np.vander(risks[rows], 2), costs)[0]
        rest = costs - np.polyval(self._line, risks[rows])
        self._forest = Forest(grow(self._course(timeline, risks)[rows], rest, 30, 0, _SETTINGS))

    def cost_of_waiting(self, timeline: Timeline, risks: np.ndarray) -> np.ndarray:
        return np.polyval(self._line, risks) + self._forest.log_odds(self._course(timeline, risks))

    def _course(self, timeline: Timeline, risks: np.ndarray) -> np.ndarray:
        """In one byte each, like the trees' other features. A change from before hour 0 is 0."""
        now = pd.Series(logit(risks.clip(1e-6, 1 - 1e-6)), dtype=np.float32)
        past, course = now.groupby(timeline.stay), np.zeros((len(now), 3 + len(_LAGS)), np.int8)
        changes = (past.diff(hours).fillna(0) for hours in _LAGS)
        hour = (np.log1p(timeline.onsets.hour) - 3) * self._use_hour
        for at, column in enumerate(chain([now / 2 + 2, past.cummax() - now, hour], changes)):
            course[:, at] = np.rint(STEPS_PER_UNIT * column).clip(-127, 127)
        return course
