"""A trained model that can be used from Python."""

import warnings
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from pipelines.config.sources import DateOrder, DecimalMark
from pipelines.decisions.deployed import DeployedModel
from pipelines.notebook.display import BarDisplay
from pipelines.notebook.sources import AnySource, address_for_now
from pipelines.serving.monitor import Monitor
from pipelines.serving.new_source import NewSource, as_written, settled
from pipelines.serving.predict import predict_with


@dataclass(frozen=True)
class Model:
    """A trained model, with its threshold and its way of preparing data.

    Get one from `load_model`. Once it is loaded, it needs neither the workspace nor its file.
    """

    _deployed: DeployedModel
    card: str
    """The model card, in Markdown: what it predicts, its training data and its test results."""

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
        """Compute each patient's risk at every hour.

        Parameters
        ----------
        source
            The new patients' records: a folder, a `postgresql://` URL, or data frames as
            `{"stays": stays, "events": events}`. They need no outcomes.
        explain
            Whether to add the three variables that contribute most to each risk. This is slower.
        schema, mapping, date_order, decimal_mark, source_timezone, units
            How to read the source, as in `pipelines.api.predict`. The last four are not taken from
            the study's settings, so give them here if the source needs them.

        Returns
        -------
        pandas.DataFrame
            A row for each stay and hour, with its `risk` and the model's decision.
            `pipelines.api.predict` describes the columns.

        Examples
        --------
        Find each stay's highest risk::

            risks = model.predict({"stays": stays, "events": events})
            risks.groupby("stay_id")["risk"].max()
        """
        written = settled(as_written(date_order, decimal_mark, source_timezone, units))
        with address_for_now(source, schema, mapping) as address, TemporaryDirectory() as root:
            return predicted(self._deployed, NewSource(address, Path(root), *written), explain)

    def monitor(
        self,
        *,
        since: datetime | str | None = None,
        earlier_rows: pd.DataFrame | None = None,
        date_order: DateOrder | None = None,
        decimal_mark: DecimalMark | None = None,
        source_timezone: str | None = None,
        units: dict[str, str] | None = None,
    ) -> Monitor:
        """Start a monitor, which computes the risks of a live ward as measurements arrive.

        The monitor remembers each patient's history, so each update needs only the new
        measurements. It saves nothing to disk.

        Parameters
        ----------
        since
            Use it when your program restarts. Give the `now` of the last update before the restart,
            and send all the current stays' measurements in the first update. The monitor then does
            not repeat the rows that it had already returned.
        earlier_rows
            With `since`, the rows that it had returned for the current stays. Their alerts go on
            silencing the next ones. Without them, the first alarm after the restart raises an
            alert, so that none is lost.
        date_order, decimal_mark, source_timezone, units
            How to read the measurements, as in `pipelines.api.predict`.

        Returns
        -------
        Monitor
            A monitor with no patients yet. Call its `update` with the ward's stays, the new
            measurements and the current time.

        Examples
        --------
        Get the alerts of the hours that have finished by 9 o'clock::

            monitor = model.monitor()
            rows = monitor.update(stays, new_events, now="2024-03-01 09:00")
            rows[rows["alert"]]
        """
        written = settled(as_written(date_order, decimal_mark, source_timezone, units))
        for note in self._deployed.scale_warnings:
            warnings.warn(note, stacklevel=2)
        return Monitor(self._deployed, *written, since, earlier_rows)


def predicted(model: DeployedModel, new: NewSource, is_explained: bool) -> pd.DataFrame:
    with BarDisplay().step("Predict") as progress:
        found = predict_with(model, new, progress, is_explained)
    for note in found.warnings:
        warnings.warn(note, stacklevel=3)
    return found.table


def deployed_in(model: Model) -> DeployedModel:
    return model._deployed
