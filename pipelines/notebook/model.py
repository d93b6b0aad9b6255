"""A trained model, for Python."""

import warnings
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from pipelines.config.study import DateOrder, DecimalMark
from pipelines.decisions.deployed import DeployedModel
from pipelines.notebook.display import BarDisplay
from pipelines.notebook.sources import AnySource, address_for_now
from pipelines.serving.monitor import Monitor
from pipelines.serving.new_source import NewSource, as_written, settled
from pipelines.serving.predict import predict_with


@dataclass(frozen=True)
class Model:
    """It needs no workspace. Get one from `load_model`."""

    _deployed: DeployedModel
    card: str
    """What it is, what it learnt from and how well it did, in Markdown."""

    def __repr__(self) -> str:
        return f"<Model of {self._deployed.study.task}: {self._deployed}>"

    def predict(
        self,
        source: AnySource,
        *,
        explain: bool = False,
        schema: str | None = None,
        mapping: str | Path | None = None,
        date_order: DateOrder | None = None,
        decimal_mark: DecimalMark | None = None,
        source_timezone: str | None = None,
        units: dict[str, str] | None = None,
    ) -> pd.DataFrame:
        """A row for each stay and hour, as `earlyward predict` writes."""
        written = settled(as_written(date_order, decimal_mark, source_timezone, units))
        with address_for_now(source, schema, mapping) as address, TemporaryDirectory() as root:
            return predicted(self._deployed, NewSource(address, Path(root), *written), explain)

    def monitor(
        self,
        *,
        since: datetime | str | None = None,
        date_order: DateOrder | None = None,
        decimal_mark: DecimalMark | None = None,
        source_timezone: str | None = None,
        units: dict[str, str] | None = None,
    ) -> Monitor:
        """Score a live ward. After a restart, `since` is the `now` of the last update before it."""
        written = settled(as_written(date_order, decimal_mark, source_timezone, units))
        for note in self._deployed.scale_warnings:
            warnings.warn(note, stacklevel=2)
        return Monitor(self._deployed, *written, since)


def predicted(model: DeployedModel, new: NewSource, is_explained: bool) -> pd.DataFrame:
    with BarDisplay().step("Predict") as progress:
        found = predict_with(model, new, progress, is_explained)
    for note in found.warnings:
        warnings.warn(note, stacklevel=3)
    return found.table


def deployed_in(model: Model) -> DeployedModel:
    return model._deployed
