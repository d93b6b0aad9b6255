"""Test a frozen model on other stays with outcomes."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.request import Request
from pipelines.cohort.selection import Cohort, data_fingerprint
from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.population import population_tables
from pipelines.evaluation.shift import shift_table
from pipelines.features.dataset import as_learnt, lengths_of
from pipelines.features.scores import WardScores
from pipelines.features.stay_hashes import stay_hashes
from pipelines.features.time_series import TimeSeries
from pipelines.protocols.evaluator import Evaluator, Tables
from pipelines.protocols.predictions import Predictions
from pipelines.reporting import external
from pipelines.reporting.report import Results
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.serving.for_sharing import WITHHELD_LABEL
from pipelines.serving.new_source import NewSource, study_at
from pipelines.studies.steps import extract
from pipelines.studies.steps.validate import validate_source
from pipelines.validation import new_stays
from pipelines.validation.counts import rough_count
from pipelines.validation.findings import Validation
from pipelines.validation.unused_rows import set_aside

_UNCHECKED = (
    "Earlyward cannot check whether the model was trained on any of these stays: an exported file "
    "holds no record of its training stays, and nor does a model from an early release."
)


@dataclass(frozen=True)
class Site:
    """Another source's cohort, under a model's rules, and the model's risks for it."""

    model: DeployedModel
    cohort: Cohort
    hourly: Hourly
    scores: WardScores
    series: TimeSeries
    risks: np.ndarray
    """Before any recalibration."""
    checks: str
    warnings: tuple[str, ...]
    is_overlapping: bool
    """Whether the model is known to have been fitted to some of these stays."""

    @property
    def stays(self) -> pd.DataFrame:
        study = self.model.study
        return as_learnt(self.cohort.stays, study.protocol.design, study.horizon_hours)

    @property
    def evaluator(self) -> Evaluator:
        return pkgutil.resolve_name(self.model.study.protocol.evaluator)(self.model.study)

    def predictions(self, model: DeployedModel, places: np.ndarray) -> Tables:
        series, risks = self.series.view(places), self.risks[self.series.rows_of(places)]
        return self.evaluator.apply(model, self.stays, places, series, risks, self.scores)

    def results(self, name: str, model: DeployedModel, predictions: Predictions) -> Results:
        cohort, study = self.cohort, model.study
        tables = self.evaluator.tabulate(predictions, self.stays)
        tables |= population_tables(cohort, self.hourly, study.min_cell)
        patients = Disclosure(cohort.stays["subject_id"].to_numpy(), study.min_cell)
        tables["shift"] = shift_table(model.preparation, self.series, patients)
        tables["ward_scores"] = self.scores.described
        tables[external.TABLE] = external.side_by_side(model.provenance, tables)
        fingerprint = data_fingerprint(cohort.stays, self.hourly.values)
        facts = name, study, cohort.task, cohort.origin, tables, model, fingerprint
        return Results(
            *facts,
            checks=self.checks,
            warnings=self.warnings,
            is_external=True,
            is_overlapping=self.is_overlapping,
        )


def read_site(
    model: DeployedModel, new: NewSource, display: Display, task: str | None = None
) -> Site:
    """`task` is the outcome's name in this source, if that differs."""
    source, study = new.open(model), model.study
    if WITHHELD_LABEL in (study.label, *study.first_of.values()) and not task:
        raise UserError(
            f"The model's file leaves out the SQL that defined {study.task}. Name this source's "
            "outcome with --task."
        )
    request = new.adapt(Request.of(study_at(source, study, task), source), model)
    with (
        display.step("Read the source") as progress,
        new.reading(source, request, progress) as reading,
    ):
        tables = extract.survey_tables(source.origin, request, "", reading=reading)
        readings = tables.checked["checked_readings"]
        of_units = new_stays.require_units(model.preparation, readings, new.units)
        validation = Validation(
            findings={"source": validate_source(tables, None)}, min_cell=study.min_cell
        )
        if validation.failures:
            raise UserError(f"The source failed validation.{validation.listed_failures}")
        cohort = extract.select_cohort(tables, request, reading=reading)
        learnt = as_learnt(cohort.stays, study.protocol.design, study.horizon_hours)
        if learnt["label"].nunique() < 2:
            raise UserError(
                "Validating a model needs eligible stays both with and without the outcome, and "
                "this source lacks one of the two. `earlyward predict` needs no outcomes."
            )
        every = extract.average_by_hour(tables, cohort, reading=reading)
        scores = extract.score_cohort(tables, cohort, every, reading=reading)
    with display.step("Predict") as progress:
        hourly = every.only(model.preparation.variables)
        lengths = lengths_of(cohort.stays, study.protocol.design)
        series = model.observe(cohort.stays, lengths, hourly.inputs, new.scratch)
        risks = model.risks(series, progress)
    cohort = replace(cohort, origin=cohort.origin.labelled(new.label))
    overlaps = list(_overlaps(model, cohort.stays, series))
    warnings = (
        *overlaps,
        *[_UNCHECKED] * (model.learnt_from is None),
        *new_stays.synthetic(model.is_synthetic, is_source=False),
        *of_units,
        *set_aside(tables.checked, study.min_cell),
        *new_stays.unlike_training(model.preparation, series, readings),
    )
    return Site(
        model, cohort, hourly, scores, series, risks, validation.tally, warnings, bool(overlaps)
    )


def evaluate_on(site: Site, name: str, display: Display) -> tuple[Results, Predictions]:
    with display.step("Evaluate"):
        found = site.predictions(site.model, np.arange(len(site.series)))
        predictions = Predictions({model: [rows] for model, rows in found.items()})
        results = site.results(name, site.model, predictions)
    return replace(results, warnings=(*results.warnings, *site.model.scale_warnings)), predictions


def _overlaps(model: DeployedModel, stays: pd.DataFrame, series: TimeSeries) -> Iterator[str]:
    hashes = stay_hashes(series, len(model.preparation.variables))
    patients = Disclosure(stays["subject_id"].to_numpy(), model.study.min_cell)
    for verb, used in {"trained": model.learnt_from, "recalibrated": model.adapted_on}.items():
        if used is not None and (is_used := np.isin(hashes, used)).any():
            is_few = patients[is_used].is_small
            n = "a few" if is_few else rough_count(int(is_used.sum()), model.study.min_cell)
            yield (
                f"The model was {verb} on {n} of these stays, so this is not an external "
                "validation, and its results are optimistic."
            )
