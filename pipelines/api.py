"""Earlyward from Python."""

import warnings
from pathlib import Path

import pandas as pd

from pipelines.config.address import Address
from pipelines.config.study import DateOrder, DecimalMark
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.steps.new_source import model_and_source
from pipelines.steps.predict import predict_with
from pipelines.storage.workspace import default_root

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
    root, address = Path(workspace or default_root()), Address.given(source, schema)
    written = {"date_order": date_order, "decimal_mark": decimal_mark, "units": units}
    with model_and_source(study, version, root, address, written) as (model, new):
        found = predict_with(model, new, unwatched)
    for note in found.warnings:
        warnings.warn(note, stacklevel=2)
    return found.table
