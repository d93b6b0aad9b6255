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
    learnt = as_learnt(cohort.stays, design, study.horizon_hours)
    flow = attrition_as_text(attrition(cohort, min_cell)).to_numpy().tolist()
    return Headline(
        cohort=cohort_line(cohort, min_cell, study.source_label),
        caveats=list(of_criteria(criteria_table(cohort))),
        answer=[_needed(cohort.stays, learnt, n_inputs, min_cell)],
        models=[["Flow", "Left out", "Remaining"], *flow],
    )


def _needed(stays: pd.DataFrame, learnt: pd.DataFrame, n_inputs: int, min_cell: int) -> str:
    size = only(sizes(learnt, min_cell))
    if not (known(size.n_positive) and 0 < size.n_positive < size.n_stays):
        return "Too few stays have the outcome, or too few lack it, to work out a sample size."
    # An alarm cannot learn from onsets long after the stay, and those may be few enough to hide.
    step = 2 * min_cell - 1 if size.n_positive != stays["label"].sum() else 1
    n_events = min(max(round(size.n_positive / step), 1) * step, len(stays) - 1)
    prevalence = n_events / len(stays)
    to_develop = sample_size.to_develop(prevalence, n_inputs)
    to_validate = max(sample_size.to_validate(prevalence).values())

    def stays_with_events(n: int) -> str:
        return f"{n:,} stays ({math.ceil(n * prevalence):,} events)"

    events = "about " * (step > 1) + f"{n_events:,}"
    enough = "has enough" if len(stays) >= to_develop else "is too small"
    return (
        f"A model can learn from {events} events in {len(stays):,} stays. "
        f"Riley's criteria ask for {stays_with_events(to_develop)} to develop a regression on "
        f"these {n_inputs} inputs, so the cohort {enough} for that. Trees and networks need more. "
        f"To validate a model, they ask for {stays_with_events(to_validate)}."
    )
