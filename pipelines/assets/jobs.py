"""The ways to run a study or reproduce a paper, and the sensor that keeps the UI true."""

import dagster as dg

from pipelines.assets.liveness import close_dead_runs
from pipelines.assets.step import STUDIES, Settings
from pipelines.planning import known_studies

_EXTRACTION = dg.AssetSelection.groups("extraction", "preparation")

run_study = dg.define_asset_job(
    "run_study",
    _EXTRACTION | dg.AssetSelection.groups("models", "results"),
    description="Everything from the source to the report.",
)
extract_study = dg.define_asset_job(
    "extract_study", _EXTRACTION, description="From the source to the validated, imputed series."
)
reproductions = [
    dg.define_asset_job(
        f"reproduce_{paper}",
        dg.AssetSelection.groups(f"{paper}_paper"),
        description=f"The experiments of the paper on {paper.upper()}, and their report.",
    )
    for paper in ("earliest", "calchas")
]


@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=15)
def housekeeping(context: dg.SensorEvaluationContext, settings: Settings) -> dg.SensorResult:
    """Makes a partition of each study in studies.toml, and closes runs whose process died."""
    workspace = settings.open_workspace()
    close_dead_runs(workspace, context.instance)
    listed = context.instance.get_dynamic_partitions(str(STUDIES.name))
    new = [name for name in known_studies(workspace) if name not in listed]
    return dg.SensorResult(
        dynamic_partitions_requests=[STUDIES.build_add_request(new)] if new else []
    )
