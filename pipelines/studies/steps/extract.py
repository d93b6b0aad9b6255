"""From a source to its cohort and their hourly values."""

from dataclasses import dataclass, field, replace

import pandas as pd

from pipelines.cohort.hourly import RARE, Hourly, least_patients
from pipelines.cohort.pooling import Readings, about, pooled_origin
from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request
from pipelines.cohort.selection import Cohort, select_stays
from pipelines.config.catalogue import VARIABLES, variable_named
from pipelines.config.tasks import REGISTERED
from pipelines.features.scores import WardScores, score_stays
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.sources.mapped.events import NOT_MAPPED
from pipelines.sources.source import Origin
from pipelines.validation.new_stays import absent_variables
from pipelines.validation.unread_items import unread_items
from pipelines.validation.unused_rows import set_aside

CHECKS = (
    "patients",
    "checked_admissions",
    "checked_stays",
    "checked_readings",
    "checked_outcomes",
    "source_items",
)


@dataclass(frozen=True)
class SourceTables:
    """The tables that a study reads, in one state. Their rows stay where the engine finds them."""

    origin: Origin
    request: Request
    state: str
    checked: dict[str, pd.DataFrame]
    """What validation looks at in them."""
    unread: pd.DataFrame
    """The items that no variable reads."""
    parts: dict[str, "SourceTables"] = field(default_factory=dict)
    """Of each source, if it stands for several. They then have what is `checked`."""

    @property
    def by_source(self) -> dict[str, "SourceTables"]:
        return self.parts or {"": self}

    def n_variables(self, use_treatments: bool) -> int:
        """How many the models will read, as far as that is known before the hourly values are."""
        checked = (each.checked["checked_readings"] for each in self.by_source.values())
        names = set.intersection(*({*each["variable"].dropna()} for each in checked))
        n_read = sum(use_treatments or not variable_named(name).is_treatment for name in names)
        return len(self.request.pinned or ()) or self.request.design.n_variables or n_read


def survey_sources(
    asked: dict[str, tuple[Origin, Request, str]], *, readings: Readings
) -> SourceTables:
    parts = {}
    for name, reading in readings.each.items():
        with about(name):
            parts[name] = survey_tables(*asked[name], reading=reading)
    if "" in parts:
        return parts[""]
    unread = [
        each.unread.assign(place=f"{name}: " + each.unread["place"].astype("str"))
        for name, each in parts.items()
    ]
    return SourceTables(
        pooled_origin({name: each.origin for name, each in parts.items()}),
        readings.request.without_criteria,
        "".join(parts[name].state for name in sorted(parts)),
        {},
        pd.concat(unread, ignore_index=True),
        parts,
    )


def survey_tables(
    origin: Origin, request: Request, state: str, *, reading: Reading
) -> SourceTables:
    assert request.task
    names = [*CHECKS, *["checked_cultures"] * ("cultures" in request.task.needs)]
    names += ["checked_register"] * (request.task.leading.given_in == REGISTERED)
    checked = {name: reading.query(name) for name in names}
    readings = checked["checked_readings"]
    n_patients = readings.groupby("variable")["n_patients"].transform("max")
    is_rare = n_patients < least_patients(request.min_cell, len(checked["patients"]))
    is_own = ~readings["variable"].isin([*VARIABLES, *request.named, NOT_MAPPED])
    readings.loc[is_rare & is_own, ["variable", "unit"]] = RARE, None
    notes = *request.lacking(reading.source), *set_aside(checked, request.min_cell)
    unread = unread_items(checked["source_items"], reading.source.item_names(), request.min_cell)
    return SourceTables(replace(origin, notes=notes), request, state, checked, unread)


def select_cohort(
    tables: SourceTables, request: Request, state: str = "", *, reading: Reading | Readings
) -> Cohort:
    """`request` has the criteria, and `state` covers the tables that only they read."""
    for name, each in tables.by_source.items():
        with about(name):
            if absent := absent_variables(request.thresholds, each.checked["checked_readings"]):
                raise UserError(absent[0])
    return select_stays(reading.query, request, tables.origin)


def average_by_hour(tables: SourceTables, cohort: Cohort, *, reading: Reading | Readings) -> Hourly:
    request = tables.request
    pieces = reading.pieces("hourly_values")
    hourly = Hourly.of(pieces, cohort.stays, request.amounts, reading.scratch)
    return hourly.without_rare_names(cohort.stays, request.min_cell, request.named)


def hourly_with_unlabelled(cohort: Cohort, hourly: Hourly, *, reading: Readings) -> Batches:
    """Also of the stays whose outcome is unknown. Where they leave too few, this shows why."""
    if cohort.unlabelled.empty:
        return hourly.values
    stays = pd.concat([cohort.stays[["stay_id"]], cohort.unlabelled]).sort_values("stay_id")
    names = [*hourly.variables, *(each.name for each in reading.request.variables)]
    return Hourly.of(reading.pieces("hourly_values"), stays, (), reading.scratch).only(names).values


def score_cohort(
    tables: SourceTables, cohort: Cohort, hourly: Hourly, *, reading: Reading | Readings
) -> WardScores:
    """A study of a few vital signs reads none of SOFA's inputs."""
    sofa = None
    if not tables.request.design.n_variables:
        sofa = (piece.to_pandas() for piece in reading.pieces("sofa_scores"))
    return score_stays(cohort.stays, hourly.inputs, sofa)
