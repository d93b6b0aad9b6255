"""Keep what validation found, so that no later step runs on data that have not passed."""

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.reporting.validation_page import validation_page, without_report_link
from pipelines.runtime.errors import UserError
from pipelines.storage.publication import REPORT, VALIDATION_PAGE
from pipelines.studies.caching import StepCache, is_current
from pipelines.studies.run import Run
from pipelines.studies.steps.extract import SourceTables
from pipelines.studies.steps.publish import publish_extraction
from pipelines.studies.steps.validate import against_current_model, refuse_failures
from pipelines.validation.findings import STAGES, Finding, Validation
from pipelines.validation.pooled import SourceComparison

_PAGE = "validation_page"


def record_findings(cache: StepCache, findings: list[Finding]) -> Validation:
    """Store the findings of one validation stage.

    validation.html is published if a check failed, or if publishing it withdraws no report.
    """
    run, values = cache.run, cache.run.values
    values.save(cache.name, findings, cache.lineage, is_new=not cache.is_reused)
    validation = _so_far(run)
    is_complete = len(validation.findings) == len(STAGES) and cache.name == "series_findings"
    if is_complete and run.registry.read().current:
        data = values.load("cohort", Cohort), values.load("hourly_vitals", Hourly)
        validation = against_current_model(run, validation.findings, *data)
    tables = values.load("source_tables", SourceTables)
    if is_complete and tables.parts:
        stays, hourly = values.load("cohort", Cohort).stays, values.load("hourly_vitals", Hourly)
        validation.sources = SourceComparison.of(stays, hourly.values, run.study.min_cell)
    page = validation_page(run.name, run.study, tables.origin, validation, tables.unread)
    values.save(_PAGE, page, cache.lineage)
    if validation.failures:
        _amend(run, page)
    elif is_complete and not run.publication.has(REPORT):
        publish_extraction(run, page)
    return validation


def require_validated(run: Run) -> Validation:
    """Dagster's blocking checks hold only within one run. This holds for a step launched alone."""
    validation = _so_far(run)
    refuse_failures(run, validation)
    if unchecked := [stage for stage in STAGES if stage not in validation.findings]:
        raise UserError(
            f"Validation has not run on the {' or the '.join(unchecked)} for the present source "
            "and settings. Materialize the upstream assets with their checks first."
        )
    return validation


def latest_page(run: Run) -> str:
    return run.values.load(_PAGE, str)


def publish_validated(run: Run) -> bool:
    """Make the extraction public, and say whether that withdrew a report on other data."""
    is_other = run.publication.label.data != run.data_version
    if is_other:
        publish_extraction(run, latest_page(run))
    elif run.publication.label.findings != run.findings_version:
        _amend(run, latest_page(run))
    return is_other


def _amend(run: Run, page: str) -> None:
    page = page if run.publication.has(REPORT) else without_report_link(page)
    run.publication.amend(VALIDATION_PAGE, page, run.findings_version)


def _so_far(run: Run) -> Validation:
    names = {stage: f"{stage}_findings" for stage in STAGES}
    return Validation(
        findings={
            stage: run.values.load(name, list[Finding])
            for stage, name in names.items()
            if is_current(run, name)
        },
        min_cell=run.study.min_cell,
    )
