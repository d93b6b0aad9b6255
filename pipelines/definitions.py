"""What Dagster loads, for `earlyward` and `dagster dev` alike."""

import dagster as dg

from pipelines.assets import (
    calchas_paper,
    checks,
    earliest_paper,
    extraction,
    jobs,
    models,
    release,
)
from pipelines.assets.step import LogDisplay, Settings
from pipelines.workspace import default_root

defs = dg.Definitions(
    assets=dg.load_assets_from_modules(
        [extraction, models, release, earliest_paper, calchas_paper]
    ),
    asset_checks=[checks.source_suite, checks.cohort_suite, checks.series_suite],
    jobs=[jobs.run_study, jobs.extract_study, *jobs.reproductions],
    sensors=[jobs.list_studies],
    resources={
        "settings": Settings(workspace=str(default_root().resolve())),
        "display": LogDisplay(),
    },
    # A process for each step would cost more than most steps take. Training has its own workers.
    executor=dg.in_process_executor,
)
