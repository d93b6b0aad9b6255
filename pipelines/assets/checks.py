"""Validation as asset checks. Each stage has one that blocks, and one that counts oddities."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_type_hints

import dagster as dg

from pipelines.assets.pages import keep_validation_page
from pipelines.assets.resources import STUDIES, plain_failures
from pipelines.assets.step import markdown
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import Splits
from pipelines.features.dataset import Dataset
from pipelines.features.scores import WardScores
from pipelines.runtime.memory import give_back
from pipelines.studies.caching import StepCache, load_current
from pipelines.studies.steps import validate
from pipelines.studies.steps.extract import SourceTables
from pipelines.studies.steps.record_findings import latest_page, record_findings
from pipelines.validation.findings import STAGES, Finding, Status, Validation, findings_table

_STEADY = "series_resembles_the_current_models"
_ODDITIES = (
    "Counts irregularities that are common in real records. A failure here is only a warning: it "
    "stops nothing, and each finding says how the rows were handled."
)
_DRIFT = (
    "Compares the data with those that the current model learnt from. A changed unit or a vanished "
    "variable keeps a new model from being promoted, and other changes stop nothing."
)

Validator = Callable[..., list[Finding]]


def stage_checks(stage: str, asset: str) -> Callable[[Validator], dg.AssetChecksDefinition]:
    """The function's docstring says what is checked, and its arguments are assets."""

    def decorate(function: Validator) -> dg.AssetChecksDefinition:
        valid, oddities = f"{stage}_is_valid", f"{stage}_has_no_oddities"
        descriptions = {valid: f"{function.__doc__} A failure stops training.", oddities: _ODDITIES}
        descriptions |= {_STEADY: _DRIFT} if stage == "series" else {}
        inputs = {k: v for k, v in get_type_hints(function).items() if k not in _NOT_ASSETS}
        with warnings.catch_warnings(category=dg.PreviewWarning, action="ignore"):
            # Without partitions on a check, one study's pass would hide another's failure.
            specs = [
                dg.AssetCheckSpec(
                    name,
                    asset=asset,
                    description=text,
                    blocking=name == valid,
                    partitions_def=STUDIES,
                    additional_deps=sorted(inputs.keys() - {asset}),
                )
                for name, text in descriptions.items()
            ]

        @dg.multi_asset_check(
            name=f"{stage}_suite",
            specs=specs,
            required_resource_keys={"settings", "launcher"},
        )
        def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
            settings, title = context.resources.settings, f"Validate the {STAGES[stage].lower()}"
            with plain_failures(title), context.resources.launcher.display.step(title):
                run = settings.run(context.partition_key)
                values = {name: load_current(run, name, kind) for name, kind in inputs.items()}
                cache = StepCache(run, f"{stage}_findings", values, settings.force)
                docs = run.folder / "data-docs" / stage if run.study.data_docs else None
                findings = function(cache, docs, **values)
                values |= dict.fromkeys(values)  # Publishing loads the large ones again.
                give_back()
                validation = record_findings(cache, findings)
                page = keep_validation_page(run, context.run.run_id, latest_page(run))
                yield _result(oddities, findings, "warning", page, run.study.min_cell)
                yield _result(valid, findings, "failed", page, run.study.min_cell)
                if _STEADY in descriptions:
                    yield _drift_result(validation)
                validate.refuse_failures(run, validation)

        return checks

    return decorate


_NOT_ASSETS = ("cache", "docs", "return")


@stage_checks("source", "source_tables")
def source_checks(
    cache: StepCache, docs: Path | None, source_tables: SourceTables
) -> list[Finding]:
    """Keys are unique, tables link up, and readings are in the expected units."""
    return cache.make(validate.validate_source, source_tables, docs)


@stage_checks("cohort", "cohort")
def cohort_checks(cache: StepCache, docs: Path | None, cohort: Cohort) -> list[Finding]:
    """Each admission has one stay and a 0/1 label."""
    study = cache.run.study
    return cache.make(validate.validate_cohort, cohort, study.min_age, docs, study.min_cell)


@stage_checks("series", "imputed_series")
def series_checks(
    cache: StepCache,
    docs: Path | None,
    imputed_series: Dataset,
    cohort: Cohort,
    first_hours: Hourly,
    balanced_splits: Splits,
    ward_scores: WardScores,  # They are published once this check has passed.
) -> list[Finding]:
    """Values are plausible and complete, no patient is in two splits, and your own rules hold."""
    study = cache.run.study
    return cache.make(
        validate.validate_series, imputed_series, study.protocol.design, cohort, first_hours,
        balanced_splits, study.expectations, study.not_leaks, docs, study.min_cell,
    )  # fmt: skip


ALL_CHECKS = [source_checks, cohort_checks, series_checks]


def _result(
    name: str, findings: list[Finding], status: Status, page: str, min_cell: int
) -> dg.AssetCheckResult:
    broken, is_blocking = [each for each in findings if each.status == status], status == "failed"
    n_not_run = sum(each.status == "not run" for each in findings)
    weight = "Nothing is trained until this is put right." if is_blocking else "These stop nothing."
    return dg.AssetCheckResult(
        check_name=name,
        passed=not broken,
        severity=dg.AssetCheckSeverity.ERROR if is_blocking else dg.AssetCheckSeverity.WARN,
        description=f"{weight}\n\n{markdown(findings_table(broken, min_cell))}"
        if broken
        else f"{len(findings) - n_not_run} expectations were checked, and {n_not_run} not run.",
        metadata={
            "expectations": len(findings),
            "broken": len(broken),
            "validation report": dg.MetadataValue.url(page),
        },
    )


def _drift_result(validation: Validation) -> dg.AssetCheckResult:
    drift = validation.drift
    if drift is None:
        said = "Not compared: the study has no current model for the same question."
    elif not drift.changes:
        said = f"The data resemble those that version {drift.version} learnt from."
    else:
        blocks = any(change.blocks_promotion for change in drift.changes)
        weight = (
            "A new model is not promoted: correct the export." if blocks else "This stops nothing."
        )
        said = " ".join([*(change.text for change in drift.changes), weight])
    return dg.AssetCheckResult(
        check_name=_STEADY,
        passed=not (drift and drift.changes),
        severity=dg.AssetCheckSeverity.WARN,
        description=said,
        metadata={"result": "compared" if drift else "not compared"},
    )
