"""Hourly risks and calls for the stays of any source, with no outcomes needed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from pipelines.config.address import Address
from pipelines.config.catalogue import INPUT_RULES
from pipelines.config.study import parse_study
from pipelines.dataset.variables import Hourly
from pipelines.extraction.reading import Reading
from pipelines.extraction.request import Request
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.recognition import open_source
from pipelines.storage.model_file import read_model
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace
from pipelines.training.deployed import DeployedModel
from pipelines.validation import new_stays
from pipelines.validation.corrections import corrected_inputs

_QUERIES = ("followed_stays", "hourly_values", "checked_stays", "checked_readings")


class Prediction(NamedTuple):
    table: pd.DataFrame
    """`stay_id, hour, risk` and the protocol's calls: a row per stay and hour followed so far."""
    warnings: list[str]


def predict_for_study(
    workspace: Workspace,
    name: str,
    version: int | None,
    address: Address,
    reading: Mapping[str, Any],
    progress: Progress,
) -> Prediction:
    """`reading` says how the source is written. What it leaves open is the study's."""
    model = read_model(Registry.of_trained(workspace, name).model_file(version))
    stored = workspace.studies().settings.get(name, {})
    settings = {
        key: given or stored[key] for key, given in reading.items() if given or key in stored
    }
    study = parse_study(name, {**settings, "task": model.study.task})
    spelt = Spelling(study.date_order, study.decimal_mark)
    return predict_with(model, address, workspace.root, progress, spelt, study.units)


def predict_with(
    model: DeployedModel,
    address: Address,
    root: Path,
    progress: Progress,
    spelling: Spelling = Spelling(),  # noqa: B008
    units: Mapping[str, str] = {},
) -> Prediction:
    """The source is read under the model's own cohort rules, and in its own spelling."""
    source, variables = open_source(address, root), model.preparation.variables
    request = Request.without_outcome(model.study)
    request = replace(
        request, pinned=variables, spelling=spelling, units=dict(units), engine="duckdb"
    )
    (root / "sources").mkdir(exist_ok=True)
    # Each day's export to predict for must not leave a copy behind.
    with (
        TemporaryDirectory(".prediction", ".", root / "sources") as store,
        Reading(source, request, Path(store), portion(progress, 0, 1, 2)) as reading,
    ):
        stays, rows, all_stays, readings = map(reading.query, _QUERIES)
    new_stays.require_ids(all_stays, stays)
    left_out = new_stays.left_out(all_stays, stays, request.min_age)
    if stays.empty:
        raise UserError(f"The source has no stay to predict for. {' '.join(left_out)}".strip())

    of_units = new_stays.require_units(model.preparation, readings, units)
    hourly = Hourly.of(rows, stays).only(variables).values
    charts = model.observe(stays, stays["n_hours"].to_numpy(int), hourly)
    table = model.predict(charts, progress=portion(progress, 1, 1, 2))
    table.insert(0, "stay_id", stays["stay_id"].array[charts.stay])
    table["ended"] = charts.hour >= stays["hours_to_end"].to_numpy(float)[charts.stay]
    is_open = stays["hours_to_end"].isna().to_numpy()[charts.stay]
    table["provisional"] = is_open & ~(
        charts.hour + 1 <= stays["hours_to_export"].to_numpy(float)[charts.stay]
    )
    table.attrs["synthetic"] = model.is_synthetic or source.origin.is_synthetic
    warnings = [
        *new_stays.synthetic(model.is_synthetic, source.origin.is_synthetic),
        *_corrections(model, readings, hourly),
        *of_units,
        *new_stays.unlike_training(model.preparation, charts, readings),
        *new_stays.doubtful_stays(stays, hourly, table, request.hours),
        *new_stays.unused_readings(readings),
        *left_out,
    ]
    return Prediction(table, warnings)


def _corrections(model: DeployedModel, readings: pd.DataFrame, hourly: pd.DataFrame) -> list[str]:
    is_older = model.input_rules < INPUT_RULES
    if not (
        is_older and (names := corrected_inputs(model.preparation.variables, readings, hourly))
    ):
        return []
    return [
        f"Since this model was trained, Earlyward has corrected how it reads {', '.join(names)}, "
        "so its risks may be off. Retrain it with `earlyward run`."
    ]
