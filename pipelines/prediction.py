"""Hourly risks and calls for the stays of any source, with no outcomes needed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from pipelines.errors import UserError
from pipelines.progress import Progress, portion
from pipelines.querying import run_queries
from pipelines.sources.recognition import open_source
from pipelines.study import DateOrder, DecimalMark, parse_study
from pipelines.training.deployed import DeployedModel
from pipelines.validation import new_stays
from pipelines.versions.registry import Registry
from pipelines.workspace import Workspace

_QUERIES = ("cohort", "hourly_means", "checked_stays", "checked_readings")
_PREFIXES_AT_ONCE = 50_000


class Prediction(NamedTuple):
    table: pd.DataFrame
    """`stay_id, hour, risk, halted, label`: a row per stay and hour followed so far."""
    warnings: list[str]


def predict_for_study(
    workspace: Workspace,
    name: str,
    version: int | None,
    reading: Mapping[str, str | None],
    progress: Progress,
) -> Prediction:
    """`reading` is the source and how to read it. A spelling left open is the study's."""
    model = DeployedModel.load(Registry.of_trained(workspace, name).model_file(version))
    stored = workspace.stored_settings().get(name, {})
    settings = {key: stored[key] for key in ("date_order", "decimal_mark") if key in stored}
    settings |= {key: value for key, value in reading.items() if value is not None}
    given = parse_study(name, {**settings, "task": model.study.task})
    return predict_with(
        model,
        given.source,
        workspace,
        progress,
        schema=given.database_schema,
        date_order=given.date_order,
        decimal_mark=given.decimal_mark,
    )


def predict_with(
    model: DeployedModel,
    source: str,
    workspace: Workspace,
    progress: Progress,
    *,
    schema: str | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
) -> Prediction:
    """The source is read under the model's own cohort rules, and in its own spelling."""
    study = model.study.model_copy(
        update={
            "source": source,
            "database_schema": schema,
            "engine": "duckdb",
            "date_order": date_order,
            "decimal_mark": decimal_mark,
            "variables": model.preparation.variables,
            # No label is read, and a hospital's own task means nothing to another kind of source.
            "task": "mortality",
        }
    )
    opened = open_source(study, workspace)
    results = run_queries(
        _QUERIES, opened, study, workspace, portion(progress, 0, 1, 2), is_prediction=True
    )
    stays, hourly, all_stays, readings = (results[name] for name in _QUERIES)
    new_stays.require_ids(all_stays, stays)
    left_out = new_stays.left_out(all_stays, stays, study.min_age)
    if stays.empty:
        raise UserError(f"The source has no stay to predict for. {' '.join(left_out)}".strip())

    observed = model.observe(stays, hourly)
    table = _table(model, stays, observed, portion(progress, 1, 1, 2))
    table.attrs["synthetic"] = model.is_synthetic or opened.is_synthetic
    warnings = [
        *new_stays.synthetic(model.is_synthetic, opened.is_synthetic),
        *new_stays.unlike_training(model.preparation, observed, readings),
        *new_stays.doubtful_stays(stays, observed[..., : len(model.preparation.variables)], table),
        *new_stays.unused_readings(readings),
        *left_out,
    ]
    return Prediction(table, warnings)


def _table(
    model: DeployedModel, stays: pd.DataFrame, observed: np.ndarray, progress: Progress
) -> pd.DataFrame:
    risks = np.empty(observed.shape[:2])
    labels, n_steps_seen = np.empty((2, len(stays)), np.int64)
    for some in gen_batches(len(stays), _PREFIXES_AT_ONCE // model.hours):
        progress(some.start / len(stays))
        risks[some] = model.risks(observed[some])
        decision = model.decide(observed[some], risks[some])
        labels[some], n_steps_seen[some] = decision.labels, decision.n_steps_seen
    # No hour depends on a later one, so hours that have yet to come are simply cut off.
    stay, hour = np.nonzero(np.arange(model.hours) < stays[["n_hours"]].to_numpy())
    halted = hour + 1 >= n_steps_seen[stay]
    return pd.DataFrame(
        {
            "stay_id": stays["stay_id"].array[stay],
            "hour": hour,
            "risk": risks[stay, hour],
            "halted": halted,
            "label": pd.arrays.IntegerArray(labels[stay], ~halted),
        }
    )
