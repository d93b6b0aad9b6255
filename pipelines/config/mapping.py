"""mapping.toml: which tables, columns and units an export has. It is no programming language."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from pipelines.config.catalogue import VARIABLES
from pipelines.config.names import nearest, plain_name
from pipelines.config.units import plain_unit
from pipelines.runtime.errors import UserError

BLOOD_PRESSURE = "blood_pressure"
"""It stands for a cell such as 120/80, which is two variables."""
PRESSURES = ("systolic_bp", "diastolic_bp")


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str | int) else given


def _is_an_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError('give a name such as "utf-8", "cp1252" or "utf-16"') from None
    return name


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Time = Annotated[Names, Field(max_length=2)]
"""One column, or a date's and a time's."""


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config.get("extra") == "forbid":
            for key in given.keys() - cls.model_fields.keys():
                raise ValueError(f"there is no key {key!r}.{nearest(key, cls.model_fields)}")
        return given


class Rows(_Part):
    table: str
    """A file, `book.xlsx#Sheet`, or a database's table."""
    encoding: Annotated[str, AfterValidator(_is_an_encoding)] = "utf-8"
    where: dict[str, Names] = {}
    """Only rows with one of these in that column. A * stands for any text."""


class Lookup(Rows):
    """The time of a patient's row in another table."""

    subject_id: str = "subject_id"
    time: Time = ["time"]


class Stays(Rows):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Lookup | Time]

    stay_id: str | None = None
    subject_id: str
    start_time: Time
    end_time: Lookup | Time | None = None
    followed_until: Time | None = None
    birth_date: Lookup | Time | None = None
    age: str | None = None
    sex: str | None = None
    care_unit: str | None = None
    hospital: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_slip(cls, given: Any) -> Any:
        """Any other key is a task, unless it is nearly one of these."""
        for key in given.keys() - cls.model_fields.keys() if isinstance(given, dict) else ():
            is_onset = key.removesuffix("_time") in given.keys() - {key}
            if not is_onset and difflib.get_close_matches(key, cls.model_fields, cutoff=0.82):
                raise ValueError(f"there is no key {key!r}.{nearest(key, cls.model_fields)}")
        return given

    @property
    def others(self) -> dict[str, Lookup | list[str]]:
        return {plain_name(key): each for key, each in self.__pydantic_extra__.items()}

    @property
    def tasks(self) -> list[str]:
        return [
            key for key in self.others if key.removesuffix("_time") not in {*self.others} - {key}
        ]


class Measured(_Part):
    name: Names
    """Its columns in a wide table, or its names in a long one."""
    unit: str | None = None


def _measured(given: Any) -> Any:
    return given if isinstance(given, dict) else {"name": given}


class Events(Rows):
    stay_id: str | None = None
    subject_id: str | None = None
    """For results that name the patient and not the stay."""
    time: Time
    known: Time | None = None
    """When a result became known, if that is later."""
    event_id: str | None = None
    """A row that repeats one corrects the earlier row, from its own `known` on."""
    variable: str | None = None
    value: str | None = None
    unit: str | None = None
    units_row: bool = False
    variables: dict[str, Annotated[Measured, BeforeValidator(_measured)]] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.stay_id or self.subject_id):
            raise ValueError("name the column of stay_id, or of subject_id")
        if bool(self.variable) != bool(self.value) or not (self.variable or self.variables):
            raise ValueError("a long table needs variable and value, and a wide one variables")
        for name, each in self.variables.items():
            known = VARIABLES.get(PRESSURES[0] if name == BLOOD_PRESSURE else plain_name(name))
            if known and each.unit and plain_unit(each.unit) not in known.all_units:
                units = [unit.name for unit in known.all_units.values()]
                raise ValueError(
                    f"{name} cannot be in {each.unit!r}.{nearest(each.unit, units)} "
                    f"Its units are {', '.join(units)}"
                )
            choices = [*VARIABLES, BLOOD_PRESSURE]
            if not known and difflib.get_close_matches(plain_name(name), choices, cutoff=0.9):
                raise ValueError(f"there is no variable {name!r}.{nearest(name, choices)}")
        return self


class Mapping(_Part):
    stays: Stays
    events: list[Events] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except FileNotFoundError:
            raise UserError(f"There is no mapping at {path}.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{path} is not valid TOML in UTF-8: {error}.") from None
        except ValidationError as error:
            problems = map(_problem, error.errors())
            raise UserError(f"{path} has a mistake, under {'; '.join(problems)}.") from None

    def parts(self) -> Iterator[Rows]:
        stays = self.stays
        yield from (stays, *self.events)
        others = stays.end_time, stays.birth_date, *stays.others.values()
        yield from (each for each in others if isinstance(each, Lookup))


def _problem(error: Any) -> str:
    place = " ".join(str(each + 1) if isinstance(each, int) else each for each in error["loc"][:3])
    return f"{place or 'its top'}: {error['msg'].removeprefix('Value error, ').rstrip('.')}"
