"""All that Dagster loads for one workspace."""

from contextlib import suppress
from pathlib import Path

import dagster as dg

from pipelines.assets import checks, extraction, jobs, models, papers, release
from pipelines.assets.housekeeping import housekeeping, notice_of
from pipelines.assets.io_manager import study_io_manager
from pipelines.assets.liveness import executor_for, launcher
from pipelines.assets.resources import Settings
from pipelines.assets.retraining import schedule_for, sensor_for
from pipelines.assets.trials import trial_definitions
from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import Workspace


def definitions_for(root: Path) -> dg.Definitions:
    schedules, sensors = [], [housekeeping]
    with suppress(UserError, OSError):  # Housekeeping fails if the file cannot be read at all.
        file = Workspace(root).studies()
        mistakes = file.mistakes()
        schedules += [schedule_for(file, name) for name in file.names if name not in mistakes]
        sensors += [sensor_for(file, name) for name in file.names]
        if mistakes:
            sensors.append(notice_of(" ".join(mistakes.values())))
    studies = dg.Definitions(
        assets=[*dg.load_assets_from_modules([extraction, models, release]), *papers.paper_assets],
        asset_checks=checks.ALL_CHECKS,
        jobs=[jobs.run_study, jobs.extract_study, *papers.paper_jobs],
        schedules=schedules,
        sensors=sensors,
        resources={
            "settings": Settings(workspace=str(root)),
            "launcher": launcher,
            "io_manager": study_io_manager,
        },
        executor=executor_for(root),
    )
    return dg.Definitions.merge(studies, trial_definitions(Workspace(root)))
