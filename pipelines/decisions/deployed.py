"""The one model that a study offers for new stays, with all that it needs to read them."""

import pkgutil
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipelines.config.study import Study
from pipelines.decisions.calls import Caller
from pipelines.features.follow_up import follow_up_of
from pipelines.features.own import OwnFeatures
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.models.family import Family, families_of
from pipelines.models.model import Arguments, Model, Setting, State
from pipelines.models.own import stored_factories
from pipelines.models.provenance import Provenance
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, unwatched

_HOURS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Adjustment:
    """The new log-odds are `intercept` + `slope` × the old."""

    intercept: float
    slope: float

    def __call__(self, risks: np.ndarray) -> np.ndarray:
        # A slope was fitted to clipped risks. A plain shift keeps even extreme risks in order.
        risks = risks.astype(float) if self.slope == 1 else risks.clip(1e-9, 1 - 1e-9)
        return expit(self.intercept + self.slope * logit(risks))


@dataclass(frozen=True)
class DeployedModel:
    """A trained model that is ready to predict. Its fields define the format of a model file."""

    family_name: str
    arguments: Arguments
    state: State
    preparation: Preparation
    setting: Setting
    threshold: float
    """The risk at which it acts."""
    study: Study
    """The settings that it was trained under, without the source's address."""
    is_synthetic: bool
    adjustment: Adjustment | None = None
    """The threshold is on the adjusted risk, and halting on the other."""
    learnt_from: np.ndarray | None = None
    """Hashes of its training and validation stays, which never leave the workspace."""
    mapping: str = ""
    """The text of the mapping that its source was read by."""
    adapted_on: np.ndarray | None = None
    """Likewise, hashes of the stays that it was recalibrated on."""
    is_prevalence_corrected: bool = False
    """Whether `adjustment` comes from `at_prevalence`, and not from a recalibration."""
    provenance: Provenance = field(default_factory=Provenance)

    def __str__(self) -> str:
        return f"{self.family.title}, {self.setting}"

    @cached_property
    def family(self) -> Family:
        return families_of(self.study)[self.family_name]

    @cached_property
    def model(self) -> Model:
        model = self.family.build(self.arguments, self.preparation)
        model.load_state_dict(self.state)
        return model

    @cached_property
    def caller(self) -> Caller:
        return pkgutil.resolve_name(self.study.protocol.calls)()

    @property
    def is_recalibrated(self) -> bool:
        return self.adjustment is not None and not self.is_prevalence_corrected

    @property
    def is_on_balanced_scale(self) -> bool:
        """Whether its risks are still as if half of all stays had the outcome."""
        return self.study.protocol.design.balances_classes and self.adjustment is None

    @property
    def scale_warnings(self) -> list[str]:
        return [
            "This model was trained on balanced classes, and its file does not record how common "
            "the outcome was. Its risks are therefore as if half of all stays had the outcome; its "
            "calls are not affected. Export it again from its workspace, or recalibrate it."
        ] * self.is_on_balanced_scale

    def at_prevalence(self, prevalence: float) -> Self:
        """Correct the risks of a model of balanced classes, by Bayes's rule. No call changes."""
        if not self.is_on_balanced_scale:
            return self
        shift = Adjustment(float(logit(prevalence) - logit(self.preparation.prevalence)), 1.0)
        threshold = shift(np.array(self.threshold)).item()
        return replace(self, adjustment=shift, threshold=threshold, is_prevalence_corrected=True)

    def without_stays(self) -> Self:
        return replace(self, learnt_from=None, adapted_on=None)

    def observe(
        self, stays: pd.DataFrame, lengths: np.ndarray, hourly: Batches, folder: Path | None = None
    ) -> TimeSeries:
        """Large series are kept in `folder`."""
        prepared, follow_up = self.preparation, follow_up_of(self.study.protocol.design)
        columns = prepared.variables, prepared.static_features, len(prepared.own_features)
        series = follow_up.observe(stays, lengths, hourly, *columns, folder)
        self.add_own_features(series, stays)
        return series

    def add_own_features(self, series: TimeSeries, stays: pd.DataFrame) -> None:
        """In place, from the variables as they stand."""
        self._own_features.fill(series, stays["stay_id"], self.preparation.own_features)

    @property
    def plug_ins(self) -> list[str]:
        """The user's functions that it cannot predict without."""
        return sorted({*self.study.training.features, *stored_factories(self.state)})

    def require_same_code(self) -> None:
        """Refuse if the user's functions no longer give what they gave in training."""
        if self.plug_ins and self._own_features:
            self.model.risks(TimeSeries(self.preparation.means[None], np.array([1])))

    @cached_property
    def _own_features(self) -> OwnFeatures:
        prepared, functions = self.preparation, self.study.training.features
        found = OwnFeatures(functions, prepared.variables)
        if prepared.own_example is not None:
            now = found.example(prepared.means, prepared.own_features)
            if not np.allclose(now, prepared.own_example, equal_nan=True):
                raise UserError(
                    f"The features from {', '.join(functions)} have changed since the model was "
                    "trained. Restore their code, or train it again."
                )
        return found

    def risks(self, series: TimeSeries, progress: Progress = unwatched) -> np.ndarray:
        """The model's raw risks, before recalibration or correction for prevalence."""
        risks, n_done = np.empty(series.n_rows), 0
        for group in series.groups(_HOURS_AT_ONCE):
            progress(n_done / len(risks))
            risks[series.rows_of(group)] = self.model.risks(series.take(group))
            n_done += series.lengths[group].sum()
        return risks

    def adjusted(self, risks: np.ndarray) -> np.ndarray:
        return self.adjustment(risks) if self.adjustment else risks

    def predict(
        self,
        stays: pd.DataFrame,
        series: TimeSeries,
        risks: np.ndarray,
        among: np.ndarray | bool = True,
    ) -> pd.DataFrame:
        """`stay_id, hour, risk` and the protocol's calls. Its index is the row of the charts."""
        rows = np.flatnonzero(series.is_recorded & among)
        columns = {"hour": series.hour, "risk": self.adjusted(risks)}
        columns |= self.caller.columns(self, series, risks)
        ids = stays["stay_id"].array[series.stay[rows]]
        return pd.DataFrame({"stay_id": ids} | {k: each[rows] for k, each in columns.items()}, rows)
