"""The one model that a study offers for new stays, with all that it needs to read them."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipelines.config.catalogue import INPUT_RULES
from pipelines.config.study import Study
from pipelines.dataset.charts import Charts
from pipelines.dataset.preparation import Preparation
from pipelines.runtime.progress import Progress, unwatched
from pipelines.training.calls import Caller
from pipelines.training.family import Arguments, Family, Model, Setting, State, families_of

_HOURS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Adjustment:
    """The new log-odds are `intercept` + `slope` × the old."""

    intercept: float
    slope: float

    def __call__(self, risks: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * logit(risks.clip(1e-9, 1 - 1e-9)))


@dataclass(frozen=True)
class DeployedModel:
    """Its fields are the stored format."""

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
    input_rules: int = INPUT_RULES
    adjustment: Adjustment | None = None
    """From a recalibration. The threshold is on the adjusted risk, and halting on the other."""
    learnt_from: np.ndarray | None = None
    """The marks of its training and validation stays: see `dataset.marks`."""
    mapping: str = ""
    """The text of the mapping that its source was read by."""

    def __str__(self) -> str:
        return f"{self.family.title}, {self.setting}"

    @cached_property
    def family(self) -> Family:
        return families_of(self.study)[self.family_name]

    @cached_property
    def model(self) -> Model:
        model = self.family.model(self.arguments, self.preparation)
        model.load_state_dict(self.state)
        return model

    @cached_property
    def caller(self) -> Caller:
        return pkgutil.resolve_name(self.study.protocol.calls)()

    def observe(self, stays: pd.DataFrame, lengths: np.ndarray, hourly: pd.DataFrame) -> Charts:
        variables, traits = self.preparation.variables, self.preparation.traits
        follows = self.study.protocol.design.follows_the_stay
        return Charts.observe(stays, lengths, hourly, variables, traits, follows)

    def risks(self, charts: Charts, progress: Progress = unwatched) -> np.ndarray:
        """Before any adjustment."""
        risks, n_done = np.empty(len(charts.values)), 0
        for group in charts.groups(_HOURS_AT_ONCE):
            progress(n_done / len(risks))
            risks[charts.rows_of(group)] = self.model.risks(charts.take(group))
            n_done += charts.lengths[group].sum()
        return risks

    def adjusted(self, risks: np.ndarray) -> np.ndarray:
        return self.adjustment(risks) if self.adjustment else risks

    def predict(
        self,
        stays: pd.DataFrame,
        charts: Charts,
        risks: np.ndarray,
        among: np.ndarray | bool = True,
    ) -> pd.DataFrame:
        """`stay_id, hour, risk` and the protocol's calls. Its index is the row of the charts."""
        rows = np.flatnonzero(charts.is_recorded & among)
        columns = {"hour": charts.hour, "risk": self.adjusted(risks)}
        columns |= self.caller.columns(self, charts, risks)
        ids = stays["stay_id"].array[charts.stay[rows]]
        return pd.DataFrame({"stay_id": ids} | {k: each[rows] for k, each in columns.items()}, rows)
