"""What an alarm knows of a stay at each hour, kept up from one hour to the next.

A row's features come from a small memory of its stay and the row's own values. So no later hour can
reach them, and one more hour costs the same in a stay of any length.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipelines.config.catalogue import VITAL_SIGNS
from pipelines.dataset.charts import Charts
from pipelines.dataset.preparation import Preparation
from pipelines.dataset.scores import BEDSIDE_SCORES, Latest
from pipelines.training.family import State

STEPS_PER_UNIT = 20
"""Features are whole twentieths, in one byte each."""
VALUES, ORDERING, HOUR = "values", "ordering", "hour"
"""What a feature tells: the patient's state, what the staff chose to measure, or the hour."""

_FAST, _SLOW = 4, 16
"""Hours after which the past weighs 1/e."""
_LONG_AGO = 36
_RATIOS = {
    ("heart_rate", "systolic_bp"): (0.7, 3),
    ("diastolic_bp", "systolic_bp"): (0.52, 5),
    ("urea_nitrogen", "creatinine"): (18, 2),
    ("spo2", "fio2"): (200, 3),
    ("pao2", "fio2"): (270, 2),
}
"""Each is read as so many times the logarithm of its distance from a usual value."""


@dataclass(frozen=True)
class History:
    preparation: Preparation
    reads: frozenset[str]
    """The kinds of feature that it gives."""

    def blank(self, n_stays: int) -> State:
        """The memory of stays that have not begun. Each array has a row for each stay."""
        shape = n_stays, len(self.preparation.variables)
        names = "score", "change", "fast", "slow", "spread", "low", "high", "rate", "count"
        memory = {name: np.zeros(shape, np.float32) for name in names}
        return memory | {
            "latest": np.full(shape, np.nan, np.float32),
            "since": np.full(shape, _LONG_AGO, np.float32),
            "hour": np.zeros((n_stays, 1), np.float32),
        }

    def features(self, charts: Charts, memory: State) -> np.ndarray:
        """(rows, features). The charts go on from `memory`, which is brought up to their ends."""
        scores = self.preparation.normal_scores(charts.values)
        table = np.empty((len(scores), self._n_features), np.int8)
        for stays, rows in charts.steps():
            now = self._advance(
                {k: v[stays] for k, v in memory.items()}, charts.values[rows], scores[rows]
            )
            blocks = self._describe(now, scores[rows])
            table[rows] = np.rint(STEPS_PER_UNIT * blocks).clip(-127, 127)
            for name, array in now.items():
                memory[name][stays] = array
        return table

    @cached_property
    def _n_features(self) -> int:
        begun = self.blank(1) | {"hour": np.ones((1, 1))}
        return self._describe(begun, np.zeros((1, len(self.preparation.means)))).shape[1]

    def _advance(self, old: State, values: np.ndarray, scores: np.ndarray) -> State:
        n_variables = len(self.preparation.variables)
        values, scores = values[:, :n_variables], scores[:, :n_variables]
        is_new = ~np.isnan(values)
        score = np.where(is_new, scores, old["score"])
        # Until its first reading a variable stands at its median, which is no past to compare with.
        is_first = is_new & (old["count"] == 0)
        before, fast, slow, low, high = (
            np.where(is_first, score, old[name])
            for name in ("score", "fast", "slow", "low", "high")
        )
        return {
            "latest": np.where(is_new, values, old["latest"]),
            "score": score,
            "change": np.where(is_new, score - before, old["change"]),
            "fast": fast + (score - fast) / _FAST,
            "slow": slow + (score - slow) / _SLOW,
            "spread": old["spread"] + (np.abs(score - before) - old["spread"]) / (2 * _FAST),
            "low": np.minimum(score, low + (score - low) / _SLOW),
            "high": np.maximum(score, high + (score - high) / _SLOW),
            "since": np.where(is_new, 0, np.minimum(old["since"] + 1, _LONG_AGO)),
            "rate": old["rate"] + (is_new - old["rate"]) / (2 * _FAST),
            "count": old["count"] + is_new,
            "hour": old["hour"] + 1,
        }

    def _describe(self, now: State, scores: np.ndarray) -> np.ndarray:
        score, hour, frequent = now["score"], now["hour"], self._frequent
        labs = ~frequent
        blocks = [
            (VALUES, score),
            (VALUES, now["change"]),
            (VALUES, score - now["slow"]),
            *((VALUES, now[name][:, frequent]) for name in ("fast", "slow", "low", "high")),
            (VALUES, 3 * now["spread"][:, frequent]),
            (VALUES, self._clinical(now["latest"])),
            (VALUES, np.nan_to_num(scores[:, score.shape[1] :])),
            (ORDERING, np.log1p(now["since"]) - 2),
            (ORDERING, 3 * np.sqrt(now["rate"])),
            (ORDERING, np.sqrt(now["rate"][:, labs].sum(axis=1, keepdims=True))),
            (ORDERING, np.sqrt((now["since"][:, labs] == 0).sum(axis=1, keepdims=True))),
            (HOUR, np.log(hour) - 3),
            (HOUR, (hour - 60) / STEPS_PER_UNIT),
        ]
        kept = [block for kind, block in blocks if kind in self.reads]
        if {ORDERING, HOUR} <= self.reads:  # A running count tells both.
            kept.append(np.log1p(now["count"]))
        return np.hstack(kept)

    @cached_property
    def _frequent(self) -> np.ndarray:
        """The variables whose course from hour to hour is worth describing."""
        names = self.preparation.variables
        return np.isin(names, [*VITAL_SIGNS, "fio2", "etco2", "urine"]) | (len(names) <= 12)

    def _clinical(self, latest: np.ndarray) -> np.ndarray:
        """Ratios and scores that clinicians use, and that trees would be slow to find."""
        values = Latest(self.preparation.variables, latest)
        columns = [score.points(values) / score.most * 5 for score in BEDSIDE_SCORES.values()]
        for (top, bottom), (usual, scale) in _RATIOS.items():
            if {top, bottom} <= {*self.preparation.variables}:
                columns.append(np.nan_to_num(scale * np.log(values[top] / values[bottom] / usual)))
        return np.column_stack(columns)
