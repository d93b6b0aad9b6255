"""validation.html: what was checked, what failed and what to do."""

from collections import Counter

from pipelines.build import Build
from pipelines.reporting.pages import render
from pipelines.validation.findings import STAGES, load_findings


def validation_page(build: Build) -> str:
    by_stage = load_findings(build.extracted)
    findings = [finding for stage in by_stage.values() for finding in stage]
    return render(
        "validation.html",
        build=build,
        stages={title: by_stage.get(stage) for stage, title in STAGES.items()},
        failures=[finding for finding in findings if finding.status == "failed"],
        tally=Counter(finding.status for finding in findings),
    )
