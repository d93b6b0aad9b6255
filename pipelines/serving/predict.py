"""Hourly risks and calls for the stays of any source, with no outcomes needed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.cohort.eligibility import UNSETTLED, new_cohort
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.request import Request
from pipelines.decisions.deployed import DeployedModel
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.serving.explanation import Explanation, explain
from pipelines.serving.new_source import NewSource
from pipelines.validation import new_stays, unused_rows


@dataclass(frozen=True)
class Prediction:
    model: DeployedModel
    table: pd.DataFrame
    """`stay_id, hour, risk` and the protocol's calls: a row per stay and hour followed so far."""
    warnings: list[str]
    explanation: Explanation | None = None
    """Of the table's rows."""


def predict_with(
    model: DeployedModel,
    new: NewSource,
    progress: Progress,
    is_explained: bool = False,
    stay_id: str | None = None,
) -> Prediction:
    """The source is read under the model's own cohort rules, and in its own spelling."""
    source, request = new.open(model), new.adapt(Request.to_predict(model.study), model)
    request.checked(source)
    n_steps = 2 + 20 * is_explained
    with new.reading(source, request, portion(progress, 0, 1, n_steps)) as reading:
        stays, all_stays, readings = map(
            reading.query, ("followed_stays", "checked_stays", "checked_readings")
        )
        new_stays.require_ids(all_stays, stays)
        unused_rows.require_placed(readings)
        read = [each.name for each in request.variables]
        new_stays.require_yield(reading.query("source_items"), readings, read)
        stays, outside, notes = new_cohort(stays, request, reading.query)
        is_settled = stays["first_hour"] < stays["n_hours"]
        stays, outside[UNSETTLED] = stays[is_settled].reset_index(drop=True), (~is_settled).sum()
        left_out = new_stays.left_out(all_stays, stays, request.min_age, outside)
        left_out += [*notes, *new_stays.absent_variables(request.thresholds, readings)]
        if stays.empty:
            raise UserError(f"The source has no stay to predict for. {' '.join(left_out)}".strip())
        of_units = new_stays.require_units(model.preparation, readings, new.units)
        if stay_id is not None:
            stays = _chosen(stays, stay_id)
        hourly = Hourly.of(reading.pieces("hourly_values"), stays, request.amounts, new.scratch)
    values = hourly.only(model.preparation.variables).inputs
    series = model.observe(stays, stays["n_hours"].to_numpy(int), values, new.scratch)
    risks = model.risks(series, portion(progress, 1, 1, n_steps))
    table = model.predict(stays, series, risks).join(_endings(stays, series)).reset_index(drop=True)
    why = None
    if is_explained:
        why = explain(model, series, risks, portion(progress, 2, 20, n_steps))[series.is_recorded]
        table = table.join(why.leading())
    table.attrs["synthetic"] = model.is_synthetic or source.origin.is_synthetic
    warnings = [
        *new_stays.synthetic(model.is_synthetic, source.origin.is_synthetic),
        *model.scale_warnings,
        *of_units,
        *new_stays.unlike_training(model.preparation, series, readings),
        *new_stays.unmeasured(series, len(model.preparation.variables)),
        *model.caller.doubts(stays, table, request.hours),
        *unused_rows.unused_readings(readings),
        *unused_rows.wrong_ends(all_stays),
        *left_out,
    ]
    return Prediction(model, table, warnings, why)


def _chosen(stays: pd.DataFrame, stay_id: str) -> pd.DataFrame:
    chosen = stays[stays["stay_id"].astype("str") == stay_id.strip()]
    if chosen.empty:
        raise UserError("None of the stays to predict for has the id that was given.")
    return chosen


def _endings(stays: pd.DataFrame, series: TimeSeries) -> pd.DataFrame:
    to_end, to_export = (
        stays[name].to_numpy(float)[series.stay] for name in ("hours_to_end", "hours_to_export")
    )
    is_running = np.isnan(to_end) & ~(series.hour + 1 <= to_export)
    return pd.DataFrame({"ended": series.hour >= to_end, "provisional": is_running})
