"""From the scores to the published report."""

import dagster as dg

from pipelines.assets.models import evaluation
from pipelines.assets.step import Metadata, Step, study_asset
from pipelines.evaluation.scores import public_metrics
from pipelines.files import write_text
from pipelines.publication import METRICS, REPORT, TABLES, VALIDATION_PAGE
from pipelines.reporting.report import answer_of, report_page
from pipelines.validation.findings import require_validated


@study_asset("Write the report", "results", "html", deps=[evaluation])
def report(step: Step) -> Metadata:
    """One self-contained page with the study's answer, published together with metrics.csv."""
    build = step.build
    require_validated(build.extracted, build.public / VALIDATION_PAGE)
    metrics = public_metrics(build.read("scores", build.trained), build.source.is_synthetic)
    write_text(build.trained / METRICS, metrics.round(6).to_csv(index=False, lineterminator="\n"))
    write_text(build.trained / REPORT, report_page(build, "", step.progress))
    files = [build.extracted / name for name in (*TABLES, VALIDATION_PAGE)]
    files += [build.trained / METRICS, build.trained / REPORT]
    build.publication.replace(files, build.extracted.name)
    return {
        "answer": " ".join(answer_of(build)),
        "report": dg.MetadataValue.path(build.public / REPORT),
    }
