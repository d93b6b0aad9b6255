"""The OMOP Common Data Model, versions 5.3 and 5.4, as files or on PostgreSQL."""

from collections.abc import Mapping
from typing import Any

from pipelines.config.catalogue import Variable
from pipelines.config.omop import CONCEPTS
from pipelines.sources.formats.table import INTEGER, NUMBER, TEXT, TIME, UNIT, WORDS, Kind, Table
from pipelines.sources.source import Source


def _table(name: str, required: Mapping[str, Kind], more: Mapping[str, Kind], **rest: Any) -> Table:
    return Table(name, {**required, **more}, optional=dict.fromkeys(more, "nothing"), **rest)


def _ids(names: str) -> dict[str, Kind]:
    return dict.fromkeys((f"{name}_id" for name in names.split()), INTEGER)


def _span(prefix: str, ending: str) -> dict[str, Kind]:
    return {f"{prefix}_{end}_{ending}": TIME for end in ("start", "end")}


class Omop(Source):
    title = "OMOP"
    known_by = "OMOP's person, visit_occurrence and measurement"
    staging = ("omop",)
    is_icu = False  # Its stays are on the wards if no visit is in an ICU.
    has_true_dates = True
    details = ("ethnicity",)
    # fmt: off
    tables = (
        _table("person", _ids("person gender_concept") | {"year_of_birth": INTEGER},
               _ids("race_concept ethnicity_concept")
               | {"month_of_birth": INTEGER, "day_of_birth": INTEGER}),
        # Version 5.4 has discharged_to where 5.3 has discharge_to.
        _table("visit_occurrence",
               _ids("visit_occurrence person visit_concept") | _span("visit", "date"),
               _ids("care_site discharge_to_concept discharged_to_concept")
               | _span("visit", "datetime")),
        _table("measurement",
               _ids("person measurement_concept")
               | {"measurement_date": TIME, "value_as_number": NUMBER},
               _ids("visit_occurrence unit_concept operator_concept measurement_type_concept "
                    "measurement_source_concept")
               | {"measurement_datetime": TIME, "measurement_time": TEXT,
                  "unit_source_value": UNIT, "value_source_value": WORDS}),
        _table("visit_detail",
               _ids("visit_detail visit_occurrence visit_detail_concept")
               | _span("visit_detail", "date"),
               _ids("care_site visit_detail_source_concept") | _span("visit_detail", "datetime"),
               only_for="transfers", may_be_empty=True),
        _table("care_site", _ids("care_site"), {"care_site_name": TEXT},
               only_for="care_sites", may_be_empty=True),
        _table("death", _ids("person") | {"death_date": TIME}, {"death_datetime": TIME},
               only_for="deaths", may_be_empty=True),
    )
    # fmt: on
    read_if_there = ("transfers", "care_sites", "deaths")
    met_by_every_export = ("discharges", "labs", "outputs")

    def offers(self, variable: Variable) -> bool:
        return variable.name in CONCEPTS


KINDS = [Omop]
