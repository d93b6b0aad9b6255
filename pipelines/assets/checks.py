"""Great Expectations suites as asset checks: one that blocks, and one that counts oddities.

The suites are imported when they run, since Great Expectations takes seconds to load.
"""

import warnings
from collections.abc import Callable, Iterator

import dagster as dg
import pandas as pd

from pipelines.assets import extraction
from pipelines.assets.step import STUDIES, Settings, running, table
from pipelines.build import Build
from pipelines.files import write_text
from pipelines.progress import Display
from pipelines.publication import VALIDATION_PAGE
from pipelines.reporting.validation_page import validation_page
from pipelines.validation.findings import STAGES, Finding, Status, refuse_failures, save_findings

# Without partitions on a check, one study's pass would hide another's failure.
warnings.filterwarnings("ignore", "Specifying a partitions_def", dg.PreviewWarning)

Suite = Callable[[Build], list[Finding]]


def suite_checks(
    stage: str, asset: dg.AssetsDefinition
) -> Callable[[Suite], dg.AssetChecksDefinition]:
    valid, oddities = f"{stage}_is_valid", f"{stage}_has_no_oddities"

    def decorate(suite: Suite) -> dg.AssetChecksDefinition:
        def spec(name: str, description: str | None, blocking: bool) -> dg.AssetCheckSpec:
            return dg.AssetCheckSpec(
                name,
                asset=asset,
                description=description,
                blocking=blocking,
                partitions_def=STUDIES,
            )

        @dg.multi_asset_check(
            name=suite.__name__,
            specs=[
                spec(valid, suite.__doc__, blocking=True),
                spec(
                    oddities, "Counts what real records are known to have. It stops nothing.", False
                ),
            ],
        )
        def checks(
            context: dg.AssetCheckExecutionContext,
            settings: Settings,
            display: dg.ResourceParam[Display],
        ) -> Iterator[dg.AssetCheckResult]:
            title = f"Validate the {STAGES[stage].lower()}"
            with running(title, display) as progress:
                build = settings.step(context.partition_key, progress).build
                findings = suite(build)
                _record(build, stage, findings)
                yield _result(oddities, findings, "warning", dg.AssetCheckSeverity.WARN)
                yield _result(valid, findings, "failed", dg.AssetCheckSeverity.ERROR)
                refuse_failures(findings, build.public / VALIDATION_PAGE)
                if stage == "series":
                    build.offer_extraction()

        return checks

    return decorate


def _record(build: Build, stage: str, findings: list[Finding]) -> None:
    save_findings(build.extracted, stage, findings)
    write_text(build.extracted / VALIDATION_PAGE, validation_page(build))
    if any(finding.status == "failed" for finding in findings):
        build.publication.amend(build.extracted / VALIDATION_PAGE)


def _result(
    name: str, findings: list[Finding], status: Status, severity: dg.AssetCheckSeverity
) -> dg.AssetCheckResult:
    broken = pd.DataFrame(
        {"rows": each.subject, "expected": each.claim, "broken": each.count, "note": each.advice}
        for each in findings
        if each.status == status
    )
    details = {} if broken.empty else {"findings": table(broken)}
    return dg.AssetCheckResult(
        check_name=name,
        passed=broken.empty,
        severity=severity,
        metadata={"expectations": len(findings), "broken": len(broken), **details},
    )


@suite_checks("source", extraction.source_tables)
def source_suite(build: Build) -> list[Finding]:
    """Keys are unique, tables link up, and readings are in the expected units."""
    from pipelines.validation.source import validate_source

    return validate_source(build.query, build.task.needs)


@suite_checks("cohort", extraction.cohort)
def cohort_suite(build: Build) -> list[Finding]:
    """Each admission has one stay, one patient and a 0/1 label."""
    from pipelines.validation.cohort import validate_cohort

    return validate_cohort(build.read("cohort"), build.study.min_age)


@suite_checks("series", extraction.imputed_series)
def series_suite(build: Build) -> list[Finding]:
    """Values are plausible and complete, classes are balanced, and no patient is in two splits."""
    from pipelines.validation.series import validate_series

    return validate_series(build.series(), *map(build.read, ("cohort", "hourly", "splits")))
