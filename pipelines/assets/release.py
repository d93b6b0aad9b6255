"""From the scores to a model version and the published report."""

import dagster as dg

from pipelines.assets.models import evaluation
from pipelines.assets.step import Metadata, Step, study_asset
from pipelines.publication import REPORT, VALIDATION_PAGE
from pipelines.release import release
from pipelines.reporting.report import answer_of
from pipelines.validation.findings import require_validated


@study_asset("Write the report", "results", "html", deps=[evaluation], always_runs=True)
def report(step: Step) -> Metadata:
    """One self-contained page with the study's answer. It is kept with its model as a version, and
    published together with metrics.csv."""
    build = step.build
    require_validated(build.extracted, build.public / VALIDATION_PAGE)
    version = release(build, step.progress)
    return {
        "answer": " ".join(answer_of(build)),
        "model": version.standing,
        "report": dg.MetadataValue.path(build.public / REPORT),
    }
