"""Validate a study's data, stage by stage and against the current model's."""

from pathlib import Path

import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import Splits
from pipelines.config.protocol import Design
from pipelines.config.study import Expectation
from pipelines.features.dataset import Dataset
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.storage.publication import VALIDATION_PAGE
from pipelines.storage.versions import PATIENTS, PROFILE
from pipelines.studies.run import Run
from pipelines.studies.steps.extract import SourceTables
from pipelines.studies.steps.promotion import changed_settings, is_same_question
from pipelines.validation.drift import MIN_PATIENTS, Drift, Profile
from pipelines.validation.findings import MIN_CELL, Finding, Validation
from pipelines.validation.pooled import SourceComparison

# Great Expectations takes seconds to load, so only a stage that is run imports its suites.


def validate_source(tables: SourceTables, data_docs: Path | None) -> list[Finding]:
    from pipelines.validation import expect, source

    if tables.parts:
        return [
            each.model_copy(update={"found": f"{name}: {each.found}"})
            for name, own in tables.parts.items()
            for each in validate_source(own, data_docs and data_docs / name)
        ]
    request = tables.request
    assert request.task
    are_inside = tables.origin.has_onsets_inside_stays and request.task.is_given
    onsets = source.onset_rules("onsets" in request.design.needs, are_inside)
    read = [each.name for each in request.variables]
    suites = source.source_suites(tables.checked, request.task.needs, request.units, read, onsets)
    return expect.judge(suites, data_docs)


def validate_cohort(
    stays: Cohort, min_age: int, data_docs: Path | None, min_cell: int = MIN_CELL
) -> list[Finding]:
    from pipelines.validation import cohort, expect

    return expect.judge(cohort.cohort_suites(stays.stays, min_age, min_cell), data_docs)


def validate_series(
    imputed: Dataset,
    design: Design,
    cohort: Cohort,
    hourly: Hourly,
    splits: Splits,
    own: list[Expectation],
    not_leaks: list[str],
    data_docs: Path | None,
    min_cell: int = MIN_CELL,
) -> list[Finding]:
    from pipelines.validation import custom, dataset, expect

    suites = dataset.series_suites(imputed, design, cohort.stays, hourly.values, splits.drawn)
    suites += dataset.too_good_suites(imputed, splits.groups, not_leaks)
    if cohort.origin.sources:
        suites.append(
            dataset.pooled_suite(SourceComparison.of(cohort.stays, hourly.values, min_cell))
        )
    tables = {"cohort": Batches.of(cohort.stays), "splits": Batches.of(splits.drawn)}
    tables["hourly"] = hourly.values
    return expect.judge([*suites, *(custom.custom_suite(each, tables) for each in own)], data_docs)


def against_current_model(
    run: Run, findings: dict[str, list[Finding]], cohort: Cohort, hourly: Hourly
) -> Validation:
    """There is drift to measure if the study has a current model for the same question."""
    current, settings = run.registry.read().current, run.study.model_dump()
    validation = Validation(findings=findings, min_cell=run.study.min_cell)
    if current is None:
        return validation
    drift, stays = None, cohort.stays
    if is_same_question(current, settings, cohort.origin.description):
        folder = run.registry.folder(current)
        known = pd.read_parquet(folder / PATIENTS)["stay_id"].astype(str)
        added = stays[~stays["stay_id"].astype(str).isin(known)]
        n_added = added["subject_id"].nunique()
        has_added = n_added >= max(MIN_PATIENTS, run.study.min_cell) and len(added) < len(stays)
        drift = Drift(
            version=current.number,
            variables=current.variables,
            before=Profile.model_validate_json((folder / PROFILE).read_bytes()),
            now=Profile.of(stays, hourly.values, run.study.min_cell),
            added=Profile.of(added, hourly.values, run.study.min_cell) if has_added else None,
            min_cell=run.study.min_cell,
        )
    validation.drift, validation.changed = drift, changed_settings(current, settings)
    return validation


def refuse_failures(run: Run, validation: Validation) -> None:
    if failures := validation.listed_failures:
        page = run.folder / VALIDATION_PAGE
        raise UserError(f"Validation failed, so nothing is trained.{failures}\nSee {page}")
