"""The one model that a study offers for new stays, with all that it needs to read them."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.config.catalogue import INPUT_RULES
from pipelines.config.study import Study
from pipelines.dataset.charts import Charts
from pipelines.dataset.preparation import Preparation
from pipelines.runtime.progress import Progress, unwatched
from pipelines.training.family import Arguments, Family, Model, Setting, State, families_of

_HOURS_AT_ONCE = 200_000


@dataclass(frozen=True)
class DeployedModel:
    """Its fields are the stored format."""

    family_name: str
    arguments: Arguments
    state: State
    preparation: Preparation
    setting: Setting
    threshold: float
    """The risk above which it calls a stay positive."""
    study: Study
    """The settings that it was trained under, without the source's address."""
    is_synthetic: bool
    input_rules: int = INPUT_RULES

    def __str__(self) -> str:
        return f"{self.family.title}, {self.setting}"

    @cached_property
    def family(self) -> Family:
        return families_of(self.study.protocol)[self.family_name]

    @cached_property
    def model(self) -> Model:
        model = self.family.model(self.arguments, self.preparation)
        model.load_state_dict(self.state)
        return model

    def observe(self, stays: pd.DataFrame, lengths: np.ndarray, hourly: pd.DataFrame) -> Charts:
        variables, traits = self.preparation.variables, self.preparation.traits
        return Charts.observe(stays, lengths, hourly, variables, traits)

    def predict(
        self, charts: Charts, risks: np.ndarray | None = None, progress: Progress = unwatched
    ) -> pd.DataFrame:
        """For each row, its `hour`, its `risk` and the protocol's calls."""
        if risks is None:
            risks, n_done = np.empty(len(charts.values)), 0
            for group in charts.groups(_HOURS_AT_ONCE):
                progress(n_done / len(risks))
                risks[charts.rows_of(group)] = self.model.risks(charts.take(group))
                n_done += charts.lengths[group].sum()
        calls = pkgutil.resolve_name(self.study.protocol.calls)(self, charts, risks)
        return pd.DataFrame({"hour": charts.hour, "risk": risks, **calls})
