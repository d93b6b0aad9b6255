"""What Dagster loads, for `earlyward` and `dagster dev` alike."""

import os
import pkgutil

import dagster as dg

from pipelines.assets import calchas_paper, earliest_paper, extraction, jobs, models, release
from pipelines.assets.checks import all_checks
from pipelines.assets.liveness import EXECUTOR_VARIABLE, turn
from pipelines.assets.retraining import schedule_for, sensor_for, studies_in
from pipelines.assets.step import LogDisplay, Settings
from pipelines.workspace import default_root

_root = default_root().resolve()
_studies = list(studies_in(_root))

defs = dg.Definitions(
    assets=dg.load_assets_from_modules(
        [extraction, models, release, earliest_paper, calchas_paper]
    ),
    asset_checks=all_checks,
    jobs=[jobs.run_study, jobs.extract_study, *jobs.reproductions],
    schedules=[schedule_for(*study) for study in _studies],
    sensors=[jobs.housekeeping, *(sensor_for(*study) for study in _studies)],
    resources={"settings": Settings(workspace=str(_root)), "display": LogDisplay(), "turn": turn},
    # A process for each step would cost more than most steps take. Training has its own workers.
    executor=pkgutil.resolve_name(
        os.environ.get(EXECUTOR_VARIABLE) or "dagster:in_process_executor"
    ),
)
