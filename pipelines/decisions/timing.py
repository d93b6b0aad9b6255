"""The thesis's idea for an alarm: learn when to sound by what waiting costs.

To wait an hour costs what an alarm in it would have earned, by the Challenge's rule stretched to
the study's horizon. That cost is regressed on the course of the risk so far, out of fold.
"""

import numpy as np
import pandas as pd
from scipy.special import logit

from pipelines.decisions.timeline import Timeline
from pipelines.models.forest import Forest, grow

_MAX_ROWS = 300_000
_SETTINGS = {
    "objective": "regression",
    "learning_rate": 0.1,
    "num_leaves": 6,
    "min_data_in_leaf": 500,
}


class Timing:
    def __init__(self, timeline: Timeline, risks: np.ndarray, use_hour: bool, seed: int) -> None:
        self._use_hour = use_hour
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(timeline.at_risk))[:_MAX_ROWS]
        costs = timeline.onsets.gains(stretch=timeline.onsets.horizon / 6)[rows]
        # The trees learn only what the risk itself does not say of the cost.
        self._line = np.linalg.lstsq(np.vander(risks[rows], 2), costs)[0]
        rest = costs - np.polyval(self._line, risks[rows])
        self._forest = Forest(grow(self._course(timeline, risks)[rows], rest, 30, 0, _SETTINGS))

    def cost_of_waiting(self, timeline: Timeline, risks: np.ndarray) -> np.ndarray:
        return np.polyval(self._line, risks) + self._forest.log_odds(self._course(timeline, risks))

    def _course(self, timeline: Timeline, risks: np.ndarray) -> np.ndarray:
        now = pd.Series(logit(risks.clip(1e-6, 1 - 1e-6)))
        past = now.groupby(timeline.stay)
        columns = [now, past.cummax() - now, *(past.diff(hours) for hours in (1, 3, 6, 12))]
        return np.stack([*columns, timeline.onsets.hour * self._use_hour], axis=1, dtype=np.float32)
