"""A calibrated risk at each hour: features, cross-fitted learners, and then their weights."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from pipelines.cohort.splits import TRAIN
from pipelines.config.training import Training
from pipelines.features.feature_set import FREQUENCY, HOUR, VALUES, FeatureSet, Inputs
from pipelines.features.time_series import TimeSeries
from pipelines.models.cache import RepeatCache
from pipelines.models.calibration import calibrated, fit_weights, log_losses
from pipelines.models.folds import draw_folds, fold_groups, trained_on
from pipelines.models.in_batches import features_in_batches, log_odds_in_batches
from pipelines.models.learner import Examples, Learner
from pipelines.models.learners.correction import CORRECTION, Correction
from pipelines.models.model import Arguments, Model, State, TrainingData, flattened, grouped
from pipelines.models.tuning import Settings, search
from pipelines.runtime.files import digest
from pipelines.runtime.progress import Progress, portion, unwatched

TUNED = "tuned"
"""Among a fitted model's arguments: the settings that a search chose for each learner."""
_FEATURES, _HOURS_SEEN = "features", "hour"


class CalibratedModel(Model):
    """Each of its learners is fitted once in each fold, and gives the folds' mean log-odds.

    The learners' weights come from each training hour's risk according to the fits that did not
    see its patient. A protocol's subclass names the features and the examples.
    """

    feature_set: ClassVar[type[FeatureSet]]
    examples: ClassVar[type[Examples]]
    _fits: dict[str, Learner]
    """By the learner's name and the fold, as in "lightgbm.0"."""
    _taken_over: Collection[str] = ()
    """The fits that another family made."""
    _corrections: Sequence[Correction] = ()
    """What fine-tuning has added."""

    @classmethod
    def own_arguments(cls, training: Training) -> Arguments:
        kinds = sorted([VALUES, FREQUENCY, HOUR])
        return {"folds": training.folds, "tune": training.tune, _FEATURES: kinds}

    def fit(self, data: TrainingData, progress: Progress) -> None:
        self.fit_all([(self, data)], progress)

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, TrainingData]], progress: Progress) -> None:
        """All folds of all these models go to a learner at once, which may fit them as one job."""
        of_features = portion(progress, 0, 0.2, 1) if len(pairs) == 1 else unwatched
        folds = [model._folds(data, of_features) for model, data in pairs]
        progress = portion(progress, 0.2, 0.7, 1)
        learners, stored = pairs[0][0].learners, [grouped(data.pretrained) for _, data in pairs]
        for (model, _), states in zip(pairs, stored, strict=True):
            # A repeat's models share their folds, so what another family has fitted is taken over.
            model._fits = model._loaded(states)
            model._taken_over = {*model._fits}
        for index, (name, kind) in enumerate(learners.items()):
            share, wanted = portion(progress, index, 1, len(learners)), []
            n_trials, n_folds = pairs[0][0].arguments["tune"], len(folds[0][1])
            searching = n_trials / (n_trials + n_folds)
            for at, ((model, data), (fold_of, own)) in enumerate(zip(pairs, folds, strict=True)):
                if f"{name}.0" not in model._fits:
                    done = portion(share, searching * at, searching, len(pairs))
                    tuned = model._tuned(name, own[0], fold_of == 0, data, done)
                    wanted += [
                        (model, f"{name}.{fold}", replace(examples, tuned=tuned))
                        for fold, examples in enumerate(own)
                    ]
            share = portion(share, searching, 1 - searching, 1)
            fitted = kind.fit_all([examples for *_, examples in wanted], share) if wanted else []
            for (model, key, _), learner in zip(wanted, fitted, strict=True):
                model._fits[key] = learner
        for (model, data), (fold_of, own) in zip(pairs, folds, strict=True):
            model._calibrate(data, fold_of, own[0].inputs)

    def risks(self, series: TimeSeries) -> np.ndarray:
        return self.advance(series, self.initial_memory(len(series)))

    def risks_of_split(self, name: str, series: TimeSeries, cache: RepeatCache) -> np.ndarray:
        log_odds = self._split_log_odds(name, self._split_inputs(name, series, cache), cache)
        return calibrated(log_odds, self._clock(series.hour), self._weights)

    def initial_memory(self, n_stays: int) -> State:
        if any(each.needs_whole_stays for each in self._fits.values()):
            return {}
        return self._new_memory(n_stays)

    def _new_memory(self, n_stays: int) -> State:
        memories = {key: each.initial_memory(n_stays) for key, each in self._fits.items()}
        return flattened(memories | {_FEATURES: self._features.initial_memory(n_stays)})

    def advance(self, series: TimeSeries, memory: State) -> np.ndarray:
        memories = grouped(memory or self._new_memory(len(series)))
        own = memories.get(_FEATURES, {})
        hour = series.hour + (own[_HOURS_SEEN][series.stay, 0].astype(int) if own else 0)
        inputs = self._inputs(series, lambda: self._features.table(series, own))
        by_learner: dict[str, list[np.ndarray]] = {name: [] for name in self.learners}
        for key, learner in sorted(self._fits.items()):
            found = learner.log_odds(inputs, memories.get(key, {}))
            by_learner[key.partition(".")[0]].append(found)
        log_odds = np.column_stack([np.mean(each, axis=0) for each in by_learner.values()])
        added = sum((each.log_odds(inputs.features) for each in self._corrections), np.zeros(1))
        return calibrated(log_odds, self._clock(hour), self._weights, added)

    def inputs(self, series: TimeSeries) -> Inputs:
        """Of stays from their start."""
        memory = self._features.initial_memory(len(series))
        return self._inputs(series, lambda: self._features.table(series, memory))

    def state_with(self, corrections: Sequence[Correction]) -> State:
        numbered = enumerate(corrections, start=len(self._corrections))
        return self.state_dict() | flattened({f"{CORRECTION}.{n}": c.state for n, c in numbered})

    def state_dict(self) -> State:
        fits = {key: learner.state for key, learner in self._fits.items()}
        fits |= {f"{CORRECTION}.{n}": each.state for n, each in enumerate(self._corrections)}
        return flattened(fits | {"risk": {"weights": self._weights}})

    def load_state_dict(self, state: State) -> None:
        groups = grouped(state)
        self._weights, self._fits = groups["risk"]["weights"], self._loaded(groups)
        self._corrections = [
            Correction(groups[k]) for k in sorted(groups) if k.startswith(CORRECTION)
        ]
        if any(f"{name}.0" not in self._fits for name in self.learners):
            raise KeyError("A learner's state is missing.")

    @cached_property
    def _features(self) -> FeatureSet:
        return self.feature_set(self.preparation)

    def _loaded(self, groups: dict[str, State]) -> dict[str, Learner]:
        kinds = {key: self.learners.get(key.partition(".")[0]) for key in groups}
        return {key: kind(groups[key]) for key, kind in kinds.items() if kind}

    def _inputs(self, series: TimeSeries, make_table: Callable[[], np.ndarray]) -> Inputs:
        select = partial(self._features.only, kinds={*self.arguments[_FEATURES]})
        return Inputs.of_table(series, self.preparation, make_table, select)

    def _split_inputs(
        self, name: str, series: TimeSeries, cache: RepeatCache, progress: Progress = unwatched
    ) -> Inputs:
        """The first family to want a split's features makes them."""
        make = partial(features_in_batches, self._features, series, progress)
        return self._inputs(series, partial(cache.rows, f"features-{name}", series.n_rows, make))

    def _folds(self, data: TrainingData, progress: Progress) -> tuple[np.ndarray, list[Examples]]:
        """Each training stay's fold, and what is left to learn from without each fold."""
        split, seed = data.training, self.arguments["random_state"]
        inputs = self._split_inputs(TRAIN, split.series, data.cache, progress)
        groups = fold_groups(split.patients, split.hospitals, self.arguments["folds"])
        fold_of = draw_folds(groups, split.labels, self.arguments["folds"], seed)
        return fold_of, [
            self.examples(
                inputs, split, trained_on(fold, fold_of, split.labels), self.arguments,
                (seed + fold) % 2**31,
            )
            for fold in range(fold_of.max() + 1)
        ]  # fmt: skip

    def _tuned(
        self,
        name: str,
        examples: Examples,
        is_left_out: np.ndarray,
        data: TrainingData,
        progress: Progress,
    ) -> Settings:
        """By the calibrated log loss on the fold that `examples` leave out."""
        kind, split, n_trials = self.learners[name], examples.split, self.arguments["tune"]
        if not (n_trials and kind.search_space):
            return {}
        stays = np.flatnonzero(is_left_out)
        unseen, rows = examples.inputs.take(stays), split.series.rows_of(stays)
        is_scored = split.at_risk[rows]
        hour, targets = self._clock(unseen.series.hour)[is_scored], split.targets[rows][is_scored]
        if targets.all() or not targets.any():
            return {}

        def loss(settings: Settings) -> float:
            fit = kind.fit(replace(examples, tuned=settings))
            log_odds = np.concatenate([*log_odds_in_batches([fit], unseen)])[is_scored, None]
            risks = calibrated(log_odds, hour, fit_weights(log_odds, hour, targets))
            return float(log_losses(targets, risks).mean())

        record = data.cache.file(f"search-{digest(kind.__qualname__, self.arguments)}.json")
        found = search(kind.search_space, loss, n_trials, examples.seed, record, progress)
        self.arguments = self.arguments | {TUNED: self.arguments.get(TUNED, {}) | {name: found}}
        return found

    def _split_log_odds(
        self, name: str, inputs: Inputs, cache: RepeatCache, fold_of: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, learners). With `fold_of`, a stay's are from the fit that did not see it."""
        columns, n_folds = [], len(self._fits) // len(self.learners)
        for learner in self.learners:
            fits = [self._fits[f"{learner}.{fold}"] for fold in range(n_folds)]
            key = digest([fit.state[each].tobytes() for fit in fits for each in sorted(fit.state)])
            make = partial(log_odds_in_batches, fits, inputs, fold_of)
            is_new = f"{learner}.0" not in self._taken_over
            columns.append(cache.rows(f"{name}-{key}", inputs.series.n_rows, make, is_new))
        return np.column_stack(columns)

    def _calibrate(self, data: TrainingData, fold_of: np.ndarray, inputs: Inputs) -> None:
        split, log_odds = data.training, self._split_log_odds(TRAIN, inputs, data.cache, fold_of)
        hour, rows = self._clock(split.series.hour), split.at_risk
        self._weights = fit_weights(log_odds[rows], hour[rows], split.targets[rows])
        self.out_of_fold = calibrated(log_odds, hour, self._weights)

    def _clock(self, hour: np.ndarray) -> np.ndarray:
        """The hours used for calibration. A model trained without the hour does not use it here."""
        return hour * (HOUR in self.arguments[_FEATURES])
