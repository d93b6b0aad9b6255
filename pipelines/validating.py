"""Validate a build, stage by stage and against the current model's data, and write its page."""

import pandas as pd

from pipelines.build import Build
from pipelines.files import write_text
from pipelines.publication import VALIDATION_PAGE
from pipelines.reporting.validation_page import validation_page
from pipelines.validation.drift import MIN_STAYS, Drift, Profile
from pipelines.validation.findings import Finding, load_findings, save_findings
from pipelines.versions.promotion import changed_settings, is_same_question
from pipelines.versions.registry import Registry

PROFILE = "profile.json"
PATIENTS = "patients"


def validate(build: Build, stage: str) -> list[Finding]:
    """A stage that this build has been through keeps its findings."""
    findings = load_findings(build.extracted).get(stage) or _run_suites(build, stage)
    save_findings(build.extracted, stage, findings)
    write_validation_page(build)
    if any(finding.status == "failed" for finding in findings):
        build.publication.amend(build.extracted / VALIDATION_PAGE)
    elif stage == "series":
        build.offer_extraction()
    return findings


def _run_suites(build: Build, stage: str) -> list[Finding]:
    # Great Expectations takes seconds to load.
    from pipelines.validation import cohort, custom, expect, series, source

    study = build.study
    if stage == "source":
        suites = source.source_suites(build.query, build.task.needs)
    elif stage == "cohort":
        suites = cohort.cohort_suites(build.read("cohort"), study.min_age)
    else:
        tables = {name: build.read(name) for name in ("cohort", "hourly", "splits")}
        suites = series.series_suites(build.series(), **tables)
        suites += [custom.custom_suite(each, tables) for each in study.expectations]
    return expect.judge(suites, build.public / "data-docs" / stage if study.data_docs else None)


def profile_of(build: Build, stays: pd.DataFrame | None = None) -> Profile:
    """Of the variables that the study reads, in its cohort or in some of its stays."""
    stays = build.read("cohort") if stays is None else stays
    return Profile.of(stays, build.read("hourly_vitals"), build.study.hours)


def measure_drift(build: Build) -> Drift | None:
    """None unless the study has a current model for the same question."""
    registry, settings = Registry(build.workspace, build.name), build.study.model_dump()
    current = registry.read().current
    if current is None or not is_same_question(current, settings, build.source.description):
        return None
    folder, cohort = registry.folder(current), build.read("cohort")
    known = build.read(PATIENTS, folder)["stay_id"].astype(str)
    added = cohort[~cohort["stay_id"].astype(str).isin(known)]
    return Drift(
        version=current.number,
        variables=current.variables,
        before=Profile.model_validate_json((folder / PROFILE).read_bytes()),
        now=profile_of(build),
        added=profile_of(build, added) if MIN_STAYS <= len(added) < len(cohort) else None,
    )


def write_validation_page(build: Build) -> None:
    by_stage = load_findings(build.extracted)
    current = Registry(build.workspace, build.name).read().current
    changed = changed_settings(current, build.study.model_dump()) if current else []
    drift = measure_drift(build) if "series" in by_stage else None
    write_text(build.extracted / VALIDATION_PAGE, validation_page(build, by_stage, drift, changed))
