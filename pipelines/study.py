"""A study: a source, a task, a protocol and settings."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from pipelines.address import SYNTHETIC, split_password
from pipelines.catalogue import VARIABLES, VITAL_SIGNS, Variable
from pipelines.errors import UserError
from pipelines.training_settings import CLINICAL_TRAINING, Training, distinct

MAX_HOURS = 168
MAX_VARIABLES = 200

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]


def _without_password(source: str) -> str:
    if split_password(source)[1] is not None:
        raise ValueError("take the password out of the URL, and use PGPASSWORD or .pgpass")
    return source


def _cron(schedule: str) -> str:
    try:
        if len(schedule.split()) == 5:
            next(CronSim(schedule, datetime.now()))
            return schedule
    except (CronSimError, StopIteration):
        pass
    raise ValueError('give five cron fields, such as "0 3 * * 1" for Mondays at 03:00')


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError('give a name such as "UTC" or "Europe/Berlin"') from None


def plain_name(text: str) -> str:
    """`Stay ID` and `STAY_ID` both mean `stay_id`."""
    plain = unicodedata.normalize("NFKC", re.sub(r"[\0\ufeff\u200b]", "", text))
    return re.sub(r"[\s_-]+", "_", plain.strip().lower())


Name = Annotated[str, AfterValidator(plain_name)]
Variables = Annotated[list[Name], Field(max_length=MAX_VARIABLES), AfterValidator(distinct)]


class Expectation(BaseModel):
    """A user's own. Any further keys are the arguments of Great Expectations' class."""

    model_config = ConfigDict(extra="allow", frozen=True, strict=True)

    type: str = Field(pattern=r"^expect_\w+$")
    table: Literal["cohort", "hourly"]
    variable: Name | None = None
    blocking: bool = True


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, serialize_by_alias=True)

    source: Annotated[str, Field(min_length=1), AfterValidator(_without_password)] = SYNTHETIC
    database_schema: str | None = Field(default=None, alias="schema")
    task: str = Field(min_length=1)
    protocol: Literal["thesis", "clinical"] = "thesis"
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark_master: str = Field(default="local[*]", min_length=1)
    hours: int = Field(default=10, ge=1, le=MAX_HOURS)
    repeats: int = Field(default=10, ge=1, le=100)
    seed: int = Field(default=0, ge=0, lt=2**63)
    min_age: int = Field(default=16, ge=0, le=89)
    variables: Variables | None = None
    count_resistant_cultures: bool = False
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    data_docs: bool = False
    schedule: Annotated[str, AfterValidator(_cron)] = "0 3 * * 1"
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    settle_seconds: int = Field(default=600, ge=1)
    promotion_margin: float = Field(default=0.02, ge=0, allow_inf_nan=False)
    training: Training = Training()
    expectations: list[Expectation] = []

    AFTER_VALIDATION: ClassVar[set[str]] = {
        "schedule", "timezone", "settle_seconds", "promotion_margin", "training",
    }  # fmt: skip
    """The settings that leave the data alone."""

    @model_validator(mode="before")
    @classmethod
    def _clinical_defaults(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("protocol") == "clinical"):
            return given
        training = given.get("training", {})
        if isinstance(training, dict):
            training = CLINICAL_TRAINING | training
        return {"repeats": 5, **given, "training": training}

    @property
    def is_clinical(self) -> bool:
        return self.protocol == "clinical"

    @property
    def catalogued(self) -> list[Variable]:
        """The catalogue's variables that the study reads. Vital signs decide who is eligible."""
        names = self.variables or (VARIABLES if self.is_clinical else ())
        return [each for each in VARIABLES.values() if each.name in {*VITAL_SIGNS, *names}]


SETTINGS = [field.alias or name for name, field in Study.model_fields.items()]


def checked_name(name: str) -> str:
    """A study's name becomes a folder and a Dagster partition, so it is kept plain."""
    if not re.fullmatch(r"\w([\w.-]{0,78}\w)?", name):
        raise UserError(
            f"{name!r} cannot name a study. Use up to 80 letters, digits and underscores, "
            "with hyphens or dots between them."
        )
    return name


def parse_study(name: str, settings: Mapping[str, Any]) -> Study:
    checked_name(name)
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'its table'}: "
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise UserError(f"Study {name} has a wrong setting. {problems}.") from None
