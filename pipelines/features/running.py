"""The features of an alarm: running statistics, kept up from one hour to the next.

A row's features come from a small memory of its stay and the row's own values. So no later hour can
reach them, and one more hour costs the same in a stay of any length.
"""

from collections.abc import Set
from functools import cached_property

import numpy as np

from pipelines.config.catalogue import VITAL_SIGNS
from pipelines.features.feature_set import (
    FREQUENCY,
    HOUR,
    STEPS_PER_UNIT,
    VALUES,
    Arrays,
    FeatureSet,
)
from pipelines.features.scores import BEDSIDE_SCORES, Latest
from pipelines.features.time_series import TimeSeries

_FAST, _SLOW = 4, 16
"""Hours after which the past weighs 1/e."""
COUNT = "count"
"""How often a variable has been measured so far. Hospitals differ most in this, so only models of
format 3 and before read it."""
_LONG_AGO = 36
_RATIOS = {
    ("heart_rate", "systolic_bp"): (0.7, 3),
    ("diastolic_bp", "systolic_bp"): (0.52, 5),
    ("urea_nitrogen", "creatinine"): (18, 2),
    ("spo2", "fio2"): (200, 3),
    ("pao2", "fio2"): (270, 2),
}
"""Each is read as so many times the logarithm of its distance from a usual value."""


class RunningFeatures(FeatureSet):
    def initial_memory(self, n_stays: int) -> Arrays:
        """The memory of stays that have not begun. Each array has a row for each stay."""
        shape = n_stays, len(self.preparation.variables)
        names = "score", "change", "fast", "slow", "spread", "low", "high", "rate", "count"
        memory = {name: np.zeros(shape, np.float32) for name in names}
        return memory | {
            "latest": np.full(shape, np.nan, np.float32),
            "since": np.full(shape, _LONG_AGO, np.float32),
            "hour": np.zeros((n_stays, 1), np.float32),
        }

    def table(self, series: TimeSeries, memory: Arrays) -> np.ndarray:
        scores = self.preparation.normal_scores(series.values)
        table = np.empty((len(scores), len(self._kinds)), np.int8)
        for stays, rows in series.blocks():
            own = scores[rows]
            path = self._advance({k: v[stays] for k, v in memory.items()}, series.values[rows], own)
            now = {name: array.reshape(rows.size, -1) for name, array in path.items()}
            described = np.hstack([b for _, b in self._describe(now, own.reshape(rows.size, -1))])
            table[rows.ravel()] = np.rint(STEPS_PER_UNIT * described).clip(-127, 127)
            for name, array in path.items():
                memory[name][stays] = array[-1]
        return table

    def only(self, table: np.ndarray, kinds: Set[str]) -> np.ndarray:
        is_kept = np.isin(self._kinds, [*kinds])
        is_leading = is_kept[: is_kept.sum()].all()  # They then need no copy.
        return table[..., : is_kept.sum()] if is_leading else table.compress(is_kept, axis=-1)

    @cached_property
    def _kinds(self) -> list[str]:
        begun = self.initial_memory(1) | {"hour": np.ones((1, 1))}
        blocks = self._describe(begun, np.zeros((1, len(self.preparation.means))))
        return [kind for kind, block in blocks for _ in range(block.shape[1])]

    def _advance(self, old: Arrays, values: np.ndarray, scores: np.ndarray) -> Arrays:
        """The memory after each hour of a block. Arrays are (hours, stays, columns)."""
        n_variables = len(self.preparation.variables)
        values, scores = values[..., :n_variables], scores[..., :n_variables]
        is_new = ~np.isnan(values)
        hour = np.arange(1, len(values) + 1, dtype=np.float32)[:, None, None]
        count = old["count"] + _running_count(is_new)
        score = _carried_forward(old["score"], scores)
        # Until its first reading a variable stands at its median, which is no past to compare with.
        is_first = is_new & (count == 1)
        step = score - np.where(is_first, score, np.concatenate([old["score"][None], score[:-1]]))
        last_measured = _carried_forward(-old["since"], np.where(is_new, hour, np.nan))
        return _moving_averages(old, score, np.abs(step), is_new, is_first) | {
            "latest": _carried_forward(old["latest"], values),
            "score": score,
            "change": _carried_forward(old["change"], np.where(is_new, step, np.nan)),
            "since": np.minimum(hour - last_measured, _LONG_AGO),
            "count": count,
            "hour": old["hour"] + hour,
        }

    def _describe(self, now: Arrays, scores: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """Blocks of columns, each with its kind."""
        score, hour, frequent = now["score"], now["hour"], self._frequent
        labs = ~frequent
        return [
            (VALUES, score),
            (VALUES, now["change"]),
            (VALUES, score - now["slow"]),
            *((VALUES, now[name][:, frequent]) for name in ("fast", "slow", "low", "high")),
            (VALUES, 3 * now["spread"][:, frequent]),
            (VALUES, self._clinical(now["latest"])),
            (VALUES, np.nan_to_num(scores[:, score.shape[1] :])),
            (FREQUENCY, np.log1p(now["since"]) - 2),
            (FREQUENCY, 3 * np.sqrt(now["rate"])),
            (FREQUENCY, np.sqrt(now["rate"][:, labs].sum(axis=1, keepdims=True))),
            (FREQUENCY, np.sqrt((now["since"][:, labs] == 0).sum(axis=1, keepdims=True))),
            (HOUR, np.log(hour) - 3),
            (HOUR, (hour - 60) / STEPS_PER_UNIT),
            (COUNT, np.log1p(now["count"])),
        ]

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


def _running_count(is_new: np.ndarray) -> np.ndarray:
    # NumPy is slow to accumulate along a very short axis.
    return is_new if len(is_new) == 1 else is_new.cumsum(axis=0, dtype=np.float32)


def _carried_forward(before: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each NaN takes the last value of an earlier hour. Every pass reaches twice as far back."""
    filled, reach = values.copy(), 1
    while reach < len(filled):
        filled[reach:] = np.where(np.isnan(filled[reach:]), filled[:-reach], filled[reach:])
        reach *= 2
    return np.where(np.isnan(filled), before, filled)


def _moving_averages(
    old: Arrays, score: np.ndarray, step: np.ndarray, is_new: np.ndarray, is_first: np.ndarray
) -> Arrays:
    """Exponential averages, and extremes that decay. Only these must be done hour by hour.

    They share one array, so that an hour costs few calls. A closed form would round differently,
    and change the features that stored models were trained on.
    """
    spans = {"low": _SLOW, "high": _SLOW, "fast": _FAST, "slow": _SLOW}
    spans |= {"spread": 2 * _FAST, "rate": 2 * _FAST}
    span = np.array([*spans.values()], np.float32)[:, None, None]
    targets = np.stack([score, score, score, score, step, is_new], axis=1)
    path, last = np.empty_like(targets), np.stack([old[name] for name in spans])
    for hour, has_first in enumerate(np.ravel(is_first.any(axis=(1, 2))).tolist()):
        target, now = targets[hour], path[hour]
        if has_first:
            last = np.concatenate([np.where(is_first[hour], target[:4], last[:4]), last[4:]])
        last = np.add(last, (target - last) / span, out=now)
        np.minimum(now[0], target[0], out=now[0])
        np.maximum(now[1], target[1], out=now[1])
    return dict(zip(spans, path.swapaxes(0, 1), strict=True))
