"""Earlyward from Python."""

import warnings
from pathlib import Path

import pandas as pd

from pipelines.config.address import Address
from pipelines.config.study import DateOrder, DecimalMark
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.steps.predict import predict_for_study
from pipelines.storage.workspace import Workspace, default_root

__all__ = ["UserError", "predict"]


def predict(
    study: str,
    source: str | Path,
    *,
    workspace: str | Path | None = None,
    version: int | None = None,
    schema: str | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    units: dict[str, str] | None = None,
) -> pd.DataFrame:
    """`stay_id, hour, risk, halted, label` for each stay and hour, as `earlyward predict` writes.

    It uses the study's current model, unless `version` names another. What the command would warn
    of is a `UserWarning`, and what it would refuse is a `UserError`.
    """
    opened = Workspace.existing(Path(workspace or default_root()))
    spelling = {"date_order": date_order, "decimal_mark": decimal_mark, "units": units}
    address = Address.given(source, schema)
    table, notes = predict_for_study(opened, study, version, address, spelling, unwatched)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table
