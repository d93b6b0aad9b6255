"""From a source to its cohort and their hourly values."""

from dataclasses import dataclass

import pandas as pd

from pipelines.dataset.cohort import Cohort, apply_rules
from pipelines.dataset.variables import Hourly
from pipelines.extraction.reading import Reading
from pipelines.extraction.request import Request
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
    return SourceTables(origin, request, state, {name: reading.query(name) for name in names})


def select_cohort(tables: SourceTables, *, reading: Reading) -> Cohort:
    return apply_rules(reading.query("screening"), tables.request, tables.origin)


def average_by_hour(tables: SourceTables, cohort: Cohort, *, reading: Reading) -> Hourly:
    return Hourly.of(reading.query("hourly_values"), cohort.stays)
