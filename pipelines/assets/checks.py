"""Validation as asset checks. Each stage has one that blocks, and one that counts oddities."""

import warnings
from collections.abc import Iterator

import dagster as dg
import pandas as pd

from pipelines.assets import extraction
from pipelines.assets.step import STUDIES, Settings, running, table
from pipelines.progress import Display
from pipelines.publication import VALIDATION_PAGE
from pipelines.validating import measure_drift, validate
from pipelines.validation.drift import Drift
from pipelines.validation.findings import STAGES, Finding, Status, refuse_failures

# Without partitions on a check, one study's pass would hide another's failure.
warnings.filterwarnings("ignore", "Specifying a partitions_def", dg.PreviewWarning)

_STEADY = "series_resembles_the_current_models"


def stage_checks(stage: str, asset: dg.AssetsDefinition, claim: str) -> dg.AssetChecksDefinition:
    valid, oddities = f"{stage}_is_valid", f"{stage}_has_no_oddities"
    descriptions = {
        valid: claim,
        oddities: "Counts what real records are known to have. It stops nothing.",
    }
    if stage == "series":
        descriptions[_STEADY] = "A changed unit or a vanished variable blocks promotion."

    @dg.multi_asset_check(
        name=f"{stage}_suite",
        specs=[
            dg.AssetCheckSpec(
                name, asset=asset, description=text, blocking=name == valid, partitions_def=STUDIES
            )
            for name, text in descriptions.items()
        ],
    )
    def checks(
        context: dg.AssetCheckExecutionContext,
        settings: Settings,
        display: dg.ResourceParam[Display],
        turn: dg.ResourceParam[None],
    ) -> Iterator[dg.AssetCheckResult]:
        with running(f"Validate the {STAGES[stage].lower()}", display) as progress:
            build = settings.step(context.partition_key, progress).build
            findings = validate(build, stage)
            yield _result(oddities, findings, "warning", dg.AssetCheckSeverity.WARN)
            yield _result(valid, findings, "failed", dg.AssetCheckSeverity.ERROR)
            if _STEADY in descriptions:
                yield _drift_result(measure_drift(build))
            refuse_failures(findings, build.public / VALIDATION_PAGE)

    return checks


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


def _drift_result(drift: Drift | None) -> dg.AssetCheckResult:
    changes = [change.text for change in drift.changes] if drift else []
    return dg.AssetCheckResult(
        check_name=_STEADY,
        passed=not changes,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"compared": drift is not None, "changes": " ".join(changes)},
    )


all_checks = [
    stage_checks(
        "source",
        extraction.source_tables,
        "Keys are unique, tables link up, and readings are in the expected units.",
    ),
    stage_checks("cohort", extraction.cohort, "Each admission has one stay and a 0/1 label."),
    stage_checks(
        "series",
        extraction.imputed_series,
        "Values are plausible and complete, no patient is in two splits, and your own rules hold.",
    ),
]
