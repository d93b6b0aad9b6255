"""The risk that the outcome begins soon, from cross-fitted parts, calibrated by the hour."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import ClassVar

import numpy as np

from pipelines.dataset.charts import Charts
from pipelines.runtime.progress import Progress
from pipelines.training.calibration import calibrated, fit_weights
from pipelines.training.family import Lesson, Model, State, flattened, grouped
from pipelines.training.folds import draw_folds, trained_on
from pipelines.training.hourly.history import HOUR, History
from pipelines.training.hourly.lstm import Lstm
from pipelines.training.hourly.members import Examples, Linear, Member, Own, Trees

_HISTORY = "history"


class HourlyModel(Model):
    """Each of its `parts` has a member for each fold, and gives their mean log-odds.

    It `reads` some kinds of feature. The parts' weights are learnt from each training hour's risk
    according to the members that did not see its patient.
    """

    parts: ClassVar[dict[str, type[Member]]] = {
        "lightgbm": Trees,
        "lstm": Lstm,
        "linear": Linear,
        "own": Own,
    }

    def fit(self, lesson: Lesson, progress: Progress) -> None:
        split, seed = lesson.training, self.arguments["random_state"]
        charts, onsets, states = split.charts, split.onsets, grouped(lesson.lent)
        features = self._history.features(charts, self._history.blank(len(charts)))
        fold_of = draw_folds(split, self.arguments["folds"], seed)
        is_at_risk = onsets.at_risk & charts.is_recorded
        parts = self.arguments["parts"]
        log_odds = np.empty((len(features), len(parts)))

        def cross_fit(place: tuple[int, int]) -> tuple[str, Member]:
            """A repeat's models share their folds, so a member that is lent needs no training."""
            (column, fold), kind = place, self.parts[parts[place[0]]]
            name = f"{parts[column]}.{fold}"
            is_used = is_at_risk & trained_on(fold, fold_of, split.labels)[charts.stay]
            examples = Examples(charts, features, onsets, is_used)
            own_seed = (seed + fold) % 2**31
            member = (
                kind(states[name])
                if name in states
                else kind.learn(examples, self.arguments, own_seed)
            )
            stays = np.flatnonzero(fold_of == fold)
            rows, unseen = charts.rows_of(stays), charts.take(stays)
            log_odds[rows, column] = member.log_odds(
                features[rows], unseen, member.blank(len(stays))
            )
            return name, member

        places = [
            (column, fold) for column in range(len(parts)) for fold in np.unique(fold_of).tolist()
        ]
        self._members: dict[str, Member] = {}
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
            for name, member in threads.map(cross_fit, places):
                self._members[name] = member
                progress(0.9 * len(self._members) / len(places))
        hour = self._clock(charts.hour)
        self._weights = fit_weights(
            log_odds[is_at_risk], hour[is_at_risk], onsets.targets[is_at_risk]
        )
        self.out_of_fold = calibrated(log_odds, hour, self._weights)

    def risks(self, charts: Charts) -> np.ndarray:
        return self.advance(charts, self.blank(len(charts)))

    def blank(self, n_stays: int) -> State:
        memories = {name: member.blank(n_stays) for name, member in self._members.items()}
        return flattened(memories | {_HISTORY: self._history.blank(n_stays)})

    def advance(self, charts: Charts, memory: State) -> np.ndarray:
        memories = grouped(memory)
        hour = charts.hour + memories[_HISTORY]["hour"][charts.stay, 0].astype(int)
        features = self._history.features(charts, memories[_HISTORY])
        by_part: dict[str, list[np.ndarray]] = {part: [] for part in self.arguments["parts"]}
        for name, member in self._members.items():
            found = member.log_odds(features, charts, memories.get(name, {}))
            by_part[name.partition(".")[0]].append(found)
        log_odds = np.column_stack([np.mean(own, axis=0) for own in by_part.values()])
        return calibrated(log_odds, self._clock(hour), self._weights)

    def state_dict(self) -> State:
        members = {name: member.state for name, member in self._members.items()}
        return flattened(members | {"risk": {"weights": self._weights}})

    def load_state_dict(self, state: State) -> None:
        groups = grouped(state)
        self._weights = groups.pop("risk")["weights"]
        self._members = {
            name: self.parts[name.partition(".")[0]](groups[name]) for name in sorted(groups)
        }

    @cached_property
    def _history(self) -> History:
        return History(self.preparation, frozenset(self.arguments["reads"]))

    def _clock(self, hour: np.ndarray) -> np.ndarray:
        """A model that may not read the hour is not calibrated by it either."""
        return hour * (HOUR in self.arguments["reads"])
