"""The settings that say where a source is, and how it is written."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from pipelines.config.address import split_password
from pipelines.config.catalogue import VARIABLES
from pipelines.config.names import Name, nearest
from pipelines.config.omop import ICU
from pipelines.config.units import plain_unit

MAX_SOURCES = 50


def _without_password(source: str) -> str:
    if split_password(source)[1] is not None:
        raise ValueError("take the password out of the URL, and use PGPASSWORD or .pgpass")
    return source


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError('give a name such as "UTC" or "Europe/Berlin"') from None


def _require_variable(name: str) -> None:
    if name not in VARIABLES:
        raise ValueError(f"{name} is not in the catalogue.{nearest(name, VARIABLES)}".rstrip("."))


def _known_units(units: dict[str, str]) -> dict[str, str]:
    for name, unit in units.items():
        _require_variable(name)
        if plain_unit(unit) not in (known := VARIABLES[name].all_units):
            raise ValueError(f"{name} can be in {', '.join(each.name for each in known.values())}")
    return units


def _known_concepts(concepts: dict[str, list[int]]) -> dict[str, list[int]]:
    for name in concepts.keys() - {ICU}:
        _require_variable(name)
    listed = [concept for own in concepts.values() for concept in own]
    if 0 in listed or len({*listed}) < len(listed):
        raise ValueError("list each concept once, and not 0, which means “not mapped”")
    return concepts


DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]
Location = Annotated[str, Field(min_length=1), AfterValidator(_without_password)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
Units = Annotated[dict[Name, str], AfterValidator(_known_units)]
Concepts = Annotated[dict[Name, list[int]], AfterValidator(_known_concepts)]


class OneOfSeveral(BaseModel):
    """An entry of a study's `sources`. What it leaves out is as the study has it."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, serialize_by_alias=True)

    path: Location
    database_schema: str | None = Field(default=None, alias="schema")
    mapping: str | None = None
    task: str | None = Field(default=None, min_length=1)
    """The outcome's name in this source."""
    units: Units | None = None
    concepts: Concepts | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    source_timezone: TimeZone | None = None


Sources = Annotated[
    dict[
        Annotated[str, Field(pattern=r"^\w[\w .-]{0,39}$")],
        Annotated[
            OneOfSeveral, BeforeValidator(lambda it: {"path": it} if isinstance(it, str) else it)
        ],
    ],
    Field(max_length=MAX_SOURCES),
]
