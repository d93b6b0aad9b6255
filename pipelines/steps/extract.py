"""From a source to its cohort and their hourly values."""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from pipelines.config.catalogue import VARIABLES
from pipelines.dataset.cohort import Cohort, apply_rules
from pipelines.dataset.scores import WardScores, score_stays
from pipelines.dataset.variables import RARE, Hourly, least_patients
from pipelines.extraction.reading import Reading
from pipelines.extraction.request import Request
from pipelines.sources.mapped.events import NOT_MAPPED
from pipelines.sources.source import Origin

CHECKS = (
    "patients",
    "checked_admissions",
    "checked_stays",
    "checked_readings",
    "checked_outcomes",
)


@dataclass(frozen=True)
class SourceTables:
    """The tables that a study reads, in one state. Their rows stay where the engine finds them."""

    origin: Origin
    request: Request
    state: str
    checked: dict[str, pd.DataFrame]
    """What validation looks at in them."""


def survey_tables(
    origin: Origin, request: Request, state: str, *, reading: Reading
) -> SourceTables:
    assert request.task
    names = [*CHECKS, *["checked_cultures"] * ("cultures" in request.task.needs)]
    checked = {name: reading.query(name) for name in names}
    readings = checked["checked_readings"]
    n_patients = readings.groupby("variable")["n_patients"].transform("max")
    is_rare = n_patients < least_patients(request.min_cell, len(checked["patients"]))
    is_own = ~readings["variable"].isin([*VARIABLES, *request.named, NOT_MAPPED])
    readings.loc[is_rare & is_own, ["variable", "unit"]] = RARE, None
    origin = replace(origin, lacking=tuple(request.lacking(reading.source)))
    return SourceTables(origin, request, state, checked)


def select_cohort(tables: SourceTables, *, reading: Reading) -> Cohort:
    return apply_rules(reading.query("screening"), tables.request, tables.origin)


def average_by_hour(tables: SourceTables, cohort: Cohort, *, reading: Reading) -> Hourly:
    hourly, request = Hourly.of(reading.pieces("hourly_values"), cohort.stays), tables.request
    return hourly.without_rare_names(cohort.stays, request.min_cell, request.named)


def score_cohort(
    tables: SourceTables, cohort: Cohort, hourly: Hourly, *, reading: Reading
) -> WardScores:
    """A study of a few vital signs reads none of SOFA's inputs."""
    sofa = None
    if not tables.request.design.n_variables:
        sofa = pa.concat_tables(reading.pieces("sofa_scores")).to_pandas()
    return score_stays(cohort.stays, hourly.values, sofa)
