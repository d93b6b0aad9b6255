"""Four ways to update a model with a hospital's own stays, each tested by cross-validation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipelines.cohort.copies import patient_groups
from pipelines.cohort.splits import TRAIN, nested_shares
from pipelines.decisions.deployed import Adjustment, DeployedModel
from pipelines.external_validation.site import Site
from pipelines.features.dataset import Dataset, Split, assemble_dataset
from pipelines.features.feature_set import Inputs
from pipelines.features.time_series import TimeSeries
from pipelines.models.calibrated import CalibratedModel
from pipelines.models.calibration import log_losses
from pipelines.models.family import built_in_families
from pipelines.models.folds import draw_folds
from pipelines.models.learners.correction import Correction
from pipelines.models.model import Setting, TrainingData
from pipelines.protocols.choice import choose_by_patient
from pipelines.protocols.evaluator import AFRESH, FINE_TUNED, RECALIBRATED, UNCHANGED, Tables
from pipelines.runtime.progress import Progress, portion
from pipelines.runtime.threads import in_threads

_UNUSED = -1
_LEAST_TO_TRAIN = 3
"""Patients of each class. Every fold can then learn from some that are not its own."""


@dataclass(frozen=True)
class Update:
    """One way's model, and the predictions for each stay of a model that did not learn from it."""

    model: DeployedModel
    notes: Tables
    series: TimeSeries
    risks: np.ndarray
    """Before recalibration."""
    parts: list[tuple[np.ndarray, DeployedModel]]
    """The places of each fold's stays, and the model that was recalibrated without them."""

    @property
    def predictions_by(self) -> list[tuple[DeployedModel, np.ndarray, TimeSeries, np.ndarray]]:
        return [
            (model, places, self.series.take(places), self.risks[self.series.rows_of(places)])
            for places, model in self.parts
        ]


class Updater:
    def __init__(self, site: Site) -> None:
        self.site, self.study = site, site.model.study
        groups = patient_groups(site.stays, site.hourly.values)  # Copies are one patient's.
        self.stays = site.stays.assign(subject_id=groups["subject_id"])
        self._shares = nested_shares(self.stays, self.study.seed)
        self._seed = self.study.seed % 2**31

    def is_used(self, share: float) -> np.ndarray:
        return self._shares <= share

    def updates(self, share: float, progress: Progress) -> dict[str, Update]:
        """With that share of the patients. The others are only tested."""
        site, used = self.site, self.is_used(share)
        dataset = self._dataset(used)
        local, fold_of = dataset.split(0, TRAIN), np.full(len(used), _UNUSED)
        folds = draw_folds(local.patients, local.labels, self.study.training.folds, self._seed)
        fold_of[used] = folds
        parts = [(np.flatnonzero(fold_of == each), site.model) for each in np.unique(fold_of)]
        found = {UNCHANGED: Update(site.model, {}, site.series, site.risks, parts)}
        found[RECALIBRATED] = self._recalibrated(site.model, site.series, site.risks, fold_of)
        if isinstance(site.model.model, CalibratedModel):
            model, risks = self._trained_on(site.model.model, dataset, fold_of)
            found[FINE_TUNED] = self._recalibrated(model, site.series, risks, fold_of)
        progress(0.3)
        if min(len({*local.patients[local.labels == k]}) for k in (0, 1)) >= _LEAST_TO_TRAIN:
            model, risks = self._trained_afresh(dataset, local, portion(progress, 0.3, 0.7, 1))
            found[AFRESH] = self._recalibrated(model, dataset.series, risks, fold_of, is_new=True)
        return found

    def predictions(self, update: Update) -> pd.DataFrame:
        folds = [
            model.predict(self.stays.iloc[places], series, risks)
            for model, places, series, risks in update.predictions_by
        ]
        return pd.concat(folds, ignore_index=True)

    def choose(self, updates: dict[str, Update], share: float = 1) -> tuple[str, pd.Series]:
        """Fine-tuning, unless another way's log loss is lower beyond chance, and each way's loss.

        With a few dozen outcomes, the least loss would mostly pick the luckiest way.
        """
        losses, used = pd.DataFrame(), self.stays["stay_id"][self.is_used(share)]
        for way, each in updates.items():
            rows = self.predictions(each)
            scored = self.site.evaluator.scored(rows[rows["stay_id"].isin(used)], self.stays)
            losses[way] = log_losses(scored.targets, scored.risks)
        rivals = [way for way in (FINE_TUNED, RECALIBRATED, UNCHANGED, AFRESH) if way in updates]
        chosen = choose_by_patient(losses[rivals].to_numpy().T, scored.sample.patients)
        return rivals[chosen], losses.mean()

    def _dataset(self, used: np.ndarray) -> Dataset:
        study, splits = self.study, self.stays.loc[used, ["stay_id"]].assign(repeat=0, split=TRAIN)
        tables = self.stays, self.site.hourly.inputs, splits
        settings = study.protocol.design, study.min_cell, study.horizon_hours
        return assemble_dataset(*tables, *settings, functions=study.training.features)

    def _trained_on(
        self, old: CalibratedModel, dataset: Dataset, fold_of: np.ndarray
    ) -> tuple[DeployedModel, np.ndarray]:
        site, series = self.site, self.site.series
        everyone = replace(dataset, series=series, splits=np.zeros_like(dataset.splits))
        split, log_odds = everyone.split(0, TRAIN), logit(site.risks.clip(1e-9, 1 - 1e-9))

        def fit(fold: int) -> Correction:
            stays = (fold_of != fold) & (fold_of != _UNUSED)
            examples = old.examples(self._inputs, split, stays, old.arguments, self._seed + fold)
            return Correction.fit(examples, log_odds)

        table, added = self._inputs.features, np.zeros(len(log_odds))
        fits = list(in_threads(fit, range(fold_of.max() + 1)))
        unused = fold_of[series.stay] == _UNUSED
        for fold, each in enumerate(fits):
            rows = fold_of[series.stay] == fold
            added[rows] = each.log_odds(table[rows])
            added[unused] += each.log_odds(table[unused]) / len(fits) if unused.any() else 0
        state = old.state_with([each.weighted(1 / len(fits)) for each in fits])
        return replace(site.model, state=state), expit(log_odds + added)

    @cached_property
    def _inputs(self) -> Inputs:
        assert isinstance(self.site.model.model, CalibratedModel)
        return self.site.model.model.inputs(self.site.series)

    def _trained_afresh(
        self, dataset: Dataset, local: Split, progress: Progress
    ) -> tuple[DeployedModel, np.ndarray]:
        """The family that a study of its own would favour."""
        study, preparation = self.study, dataset.preparations[0]
        training = study.training.model_copy(update={"device": "cpu", "tune": 0})
        name = next(iter(study.protocol.deployable), "optimal_stopping")
        family = built_in_families(study.protocol)[name]
        arguments = family.sweep(training, study.hours)[0] | {"random_state": self._seed}
        fitted = family.build(arguments, preparation)
        fitted.fit(TrainingData(local, local), progress)  # Its certified rules are never used.
        setting = Setting("optimal", "time_cost", training.time_cost)
        model = DeployedModel(
            name, arguments, fitted.state_dict(), preparation, setting, preparation.prevalence,
            study, self.site.cohort.origin.is_synthetic,
        )  # fmt: skip
        series, others = dataset.series, np.flatnonzero(dataset.splits[0] == _UNUSED)
        risks = np.empty(series.n_rows)
        risks[series.rows_of(local.stays)] = fitted.out_of_fold
        if len(others):
            risks[series.rows_of(others)] = model.risks(series.take(others))
        return model, risks

    def _recalibrated(
        self,
        model: DeployedModel,
        series: TimeSeries,
        risks: np.ndarray,
        fold_of: np.ndarray,
        is_new: bool = False,
    ) -> Update:
        """A fold's level and threshold come from the other folds. Few outcomes move them little."""
        plain = replace(model, adjustment=Adjustment(0, 1), is_prevalence_corrected=False)
        rows = plain.predict(self.stays, series, risks)

        def without(fold: int) -> tuple[DeployedModel, Tables]:
            is_learnt = (fold_of != fold) & (fold_of != _UNUSED)
            if self.stays["label"][is_learnt].nunique() < 2:
                return model, {}
            own = rows[is_learnt[series.stay[rows.index]]]
            return self.site.evaluator.adapt(plain, own, self.stays, None if is_new else model)

        final, notes = without(_UNUSED)
        parts = [
            (np.flatnonzero(fold_of == fold), final if fold == _UNUSED else without(fold)[0])
            for fold in np.unique(fold_of)
        ]
        return Update(final, notes, series, risks, parts)
