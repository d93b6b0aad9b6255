"""What `extract` ends with: a cohort's flow, its events, and whether they are enough."""

import math

import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.evaluation import sample_size
from pipelines.evaluation.population import attrition, criteria_table, sizes
from pipelines.features.dataset import as_learnt, static_features_of
from pipelines.reporting.caveats import of_criteria
from pipelines.reporting.flow import attrition_as_text
from pipelines.reporting.formats import known, only
from pipelines.storage.publication import Headline
from pipelines.studies.caching import is_current
from pipelines.studies.run import Run
from pipelines.studies.steps.publish import cohort_line


def feasibility(run: Run) -> Headline | None:
    """None if the study has no cohort under its present settings."""
    if not is_current(run, "first_hours"):
        return None
    study, cohort = run.study, run.values.load("cohort", Cohort)
    design, min_cell = study.protocol.design, study.min_cell
    n_inputs = len(run.values.load("first_hours", Hourly).variables)
    n_inputs += len(static_features_of(cohort.stays, design, min_cell))
    flow = attrition_as_text(attrition(cohort, min_cell)).to_numpy().tolist()
    return Headline(
        cohort=cohort_line(cohort, min_cell, study.source_label),
        caveats=list(of_criteria(criteria_table(cohort))),
        answer=[_needed(as_learnt(cohort.stays, design, study.horizon_hours), n_inputs, min_cell)],
        models=[["Flow", "Left out", "Remaining"], *flow],
    )


def _needed(stays: pd.DataFrame, n_inputs: int, min_cell: int) -> str:
    size = only(sizes(stays, min_cell))
    if not (known(size.n_positive) and 0 < size.n_positive < size.n_stays):
        return "Too few stays have the outcome, or too few lack it, to work out a sample size."
    prevalence = size.n_positive / size.n_stays
    to_develop = sample_size.to_develop(prevalence, n_inputs)
    to_validate = max(sample_size.to_validate(prevalence).values())

    def stays_with_events(n: int) -> str:
        return f"{n:,} stays ({math.ceil(n * prevalence):,} events)"

    enough = "has enough" if len(stays) >= to_develop else "is too small"
    return (
        f"A model can learn from {size.n_positive:,.0f} events in {len(stays):,} stays. Riley's "
        f"criteria ask for {stays_with_events(to_develop)} to develop a regression on these "
        f"{n_inputs} inputs, so the cohort {enough} for that. Trees and networks need more. To "
        f"validate a model, they ask for {stays_with_events(to_validate)}."
    )
