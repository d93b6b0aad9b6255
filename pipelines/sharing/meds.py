"""A study's cohort and predictions, in MEDS's schemas for labels and predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request, address_of
from pipelines.features.follow_up import FollowUp, follow_up_of
from pipelines.protocols.evaluator import DEPLOYED
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.recognition import open_source
from pipelines.storage.output_folder import output_folder
from pipelines.storage.outputs import Inputs, check_folder
from pipelines.storage.tables import write_table
from pipelines.studies.run import Run


def write_meds(run: Run, folder: Path, progress: Progress) -> list[str]:
    """It reads the source again, since no result keeps a date. It returns the files' names."""
    if not run.publication.has("cohort.parquet"):
        raise UserError(f"Study {run.name} has no cohort yet. Run it first.")
    check_folder(folder, "meds", Inputs(run.workspace.root))
    cohort, study = pd.read_parquet(run.folder / "cohort.parquet"), run.study
    if study.sources:
        raise UserError("MEDS has no column for a patient's source, and this study has several.")
    if not pd.api.types.is_integer_dtype(cohort["subject_id"]):
        raise UserError("MEDS needs whole numbers as subject_id, and this source has other ids.")
    source = open_source(address_of(study), run.workspace.root)
    with Reading(source, Request.of(study, source), run.workspace.sources, progress) as reading:
        stays = cohort.merge(reading.query("first_stays")[["stay_id", "time_zero"]], how="left")
    if stays["time_zero"].hasnans:
        raise UserError(f"The source has lost stays since study {run.name} ran. Run it again.")
    labels = _labels(stays, follow_up_of(study.protocol.design), study.horizon_hours)
    tables = {"labels": labels}
    if run.publication.has("predictions.parquet"):
        rows = pd.read_parquet(
            run.folder / "predictions.parquet", filters=[("model", "==", DEPLOYED)]
        )
        rows = labels.merge(rows.drop_duplicates(["stay_id", "hour"]))
        tables["predictions"] = rows[labels.columns].assign(
            predicted_boolean_value=rows["alarm" if "alarm" in rows else "label"].astype(bool),
            predicted_boolean_probability=rows["risk"].astype(np.float32),
        )
    with output_folder(folder) as draft:
        for name, table in tables.items():
            in_order = table.drop(columns=["stay_id", "hour"]).sort_values(
                ["subject_id", "prediction_time"]
            )
            write_table(in_order, draft / f"{name}.parquet")
    return [f"{name}.parquet" for name in tables]


def _labels(stays: pd.DataFrame, follow_up: FollowUp, horizon: int) -> pd.DataFrame:
    """For each hour at risk, or for each window's end."""
    rows = stays.loc[stays.index.repeat(stays["n_hours"])]
    hour = rows.groupby(level=0).cumcount().to_numpy()
    at_risk, targets = follow_up.targets(stays, rows.index.to_numpy(), hour, horizon)
    is_scored = at_risk & (hour >= follow_up.first_scored_hour(rows).to_numpy())
    rows = rows.assign(hour=hour, boolean_value=targets)[is_scored]
    times = rows["time_zero"] + pd.to_timedelta(rows["hour"] + 1, "h")
    columns = ["stay_id", "hour", "subject_id", "prediction_time", "boolean_value"]
    return rows.assign(prediction_time=times.dt.as_unit("us"))[columns]
