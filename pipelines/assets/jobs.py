"""The ways to run a study."""

import dagster as dg

_EXTRACTION = dg.AssetSelection.groups("extraction", "preparation")

run_study = dg.define_asset_job(
    "run_study",
    _EXTRACTION | dg.AssetSelection.groups("models", "results"),
    description="Everything from the source to the report.",
)
extract_study = dg.define_asset_job(
    "extract_study", _EXTRACTION, description="From the source to the validated, imputed series."
)
