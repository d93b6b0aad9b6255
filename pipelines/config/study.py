"""A study: a source, a task, a protocol and settings."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pipelines.config.address import SYNTHETIC
from pipelines.config.alarm import Alarm
from pipelines.config.cohort import CohortRules
from pipelines.config.names import Name, checked_name, one_line, plain_name
from pipelines.config.own_variables import OwnVariable, apart_from_the_catalogue
from pipelines.config.protocol import Protocol, protocol_named, protocol_names
from pipelines.config.sources import (
    Concepts,
    DateOrder,
    DecimalMark,
    Location,
    OneOfSeveral,
    Sources,
    TimeZone,
    Units,
)
from pipelines.config.tasks import HORIZONS, USUAL_HORIZON
from pipelines.config.training import Training, distinct
from pipelines.runtime.errors import UserError

MAX_VARIABLES = 200
DEFAULT_PROTOCOL = "thesis"
_WITHHELD = "withheld"


def _cron(schedule: str) -> str:
    try:
        # Dagster has no "last Friday" (5L) or "last weekday" (LW), nor a "second Friday" in a list.
        if len(schedule.split()) == 5 and not re.search(r"\dL|LW|#\d+,|,\w+#", schedule.upper()):
            next(CronSim(schedule, datetime.now()))
            return schedule
    except (CronSimError, StopIteration):
        pass
    raise ValueError(
        'give five cron fields that Dagster can run, such as "0 3 * * 1" for Mondays at 03:00'
    )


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

    source: Location = SYNTHETIC
    sources: Sources = {}
    """Several, by name, in place of `source`."""
    source_label: Annotated[str, AfterValidator(one_line)] | None = None
    """What pages and exported models call the data set, such as "St Mary's, 2019 to 2023"."""
    database_schema: str | None = Field(default=None, alias="schema")
    mapping: str | None = None
    task: str = Field(min_length=1)
    label: str | None = None
    """The text of the workspace's `sql/labels/TASK.sql`, if there is one."""
    first_of: dict[str, str | None] = Field(default={}, max_length=10)
    """The tasks of a `task` that was given as a list, each with its `label`."""
    follow_up_days: int | None = Field(default=None, ge=1, le=3660)
    cohort: CohortRules = CohortRules()
    subgroups: list[Name] = Field(default=[], max_length=20)
    own_variables: Annotated[dict[str, OwnVariable], AfterValidator(apart_from_the_catalogue)] = {}
    """The workspace's `[variables]`."""
    protocol_name: str = Field(default=DEFAULT_PROTOCOL, alias="protocol")
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark_master: str = Field(default="local[*]", min_length=1)
    hours: int = Field(default=10, ge=1)
    horizon: int | None = Field(default=None, ge=1, le=720)
    repeats: int | None = Field(default=10, ge=1, le=100)
    """None leaves out each hospital or source in turn, and deploys a model of them all."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    split: Literal["random", "time", "source", "hospital", "care_unit"] = "random"
    test_on: list[str] = []
    """The sources, hospitals or care units to test on. Without it, each repeat tests on others."""
    validate_on: list[Location] = []
    adapted_from: str | None = None
    """`recalibrate` and `finetune` set it. Such a study holds a model, and trains none."""
    min_age: int = Field(default=16, ge=0, le=89)
    min_cell: int = Field(default=11, ge=1, le=10_000)
    variables: Variables | None = None
    units: Units = {}
    """Of the readings that state none."""
    concepts: Concepts = {}
    """OMOP's local concepts of each variable."""
    use_treatments: bool = True
    not_leaks: list[Name] = []
    count_resistant_cultures: bool = False
    count_screening_swabs: bool = False
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    source_timezone: TimeZone | None = None
    """Of the source's times that state no offset."""
    data_docs: bool = False
    schedule: Annotated[str, AfterValidator(_cron)] = "0 3 * * 1"
    timezone: TimeZone = "UTC"
    settle_seconds: int = Field(default=600, ge=1)
    promotion_margin: float = Field(default=0.02, ge=0, allow_inf_nan=False)
    training: Training = Training()
    alarm: Alarm = Alarm()
    expectations: list[Expectation] = []

    OF_OPERATION: ClassVar[set[str]] = {
        "schedule", "timezone", "settle_seconds", "promotion_margin",
    }  # fmt: skip
    """The settings that change no result."""
    OF_MODELS: ClassVar[set[str]] = {"training", "alarm", "validate_on"}
    """Those that change the models, and leave the data alone."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_protocols_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("protocol") not in protocol_names():
            return given
        defaults = protocol_named(given["protocol"]).defaults
        tables = {
            key: defaults[key] | table
            for key, table in given.items()
            if isinstance(table, dict) and isinstance(defaults.get(key), dict)
        }
        return {**defaults, **given, **tables}

    @model_validator(mode="before")
    @classmethod
    def _with_a_repeat_for_each_place(cls, given: Any) -> Any:
        """It runs before the protocol's defaults are added, and so sees what the user set."""
        if not isinstance(given, dict) or given.get("test_on"):
            return given
        is_each = given.get("sources") or "repeats" not in given
        is_by_hospital = given.get("split") in ("source", "hospital")
        return {**given, "repeats": None} if is_each and is_by_hospital else given

    @model_validator(mode="before")
    @classmethod
    def _with_one_name_for_its_tasks(cls, given: Any) -> Any:
        tasks = given.get("task") if isinstance(given, dict) else None
        if not (isinstance(tasks, list) and all(isinstance(each, str) for each in tasks)):
            return given
        labels = {name: given.get("first_of", {}).get(name) for name in tasks}
        if len(labels) == 1:
            return {**given, "task": tasks[0], "label": labels[tasks[0]], "first_of": {}}
        return {**given, "task": " or ".join(labels), "first_of": labels}

    @field_validator("sources")
    @classmethod
    def _stand_for_the_source(cls, sources: Sources, others: ValidationInfo) -> Sources:
        if sources and others.data.get("source") not in (SYNTHETIC, _WITHHELD):
            raise ValueError("give source or sources, and not both")
        if len({name.lower() for name in sources}) < len(sources):
            raise ValueError("two of their names differ only in letter case")
        return sources

    @field_validator("split")
    @classmethod
    def _has_sources_to_leave_out(cls, split: str, others: ValidationInfo) -> str:
        if split == "source" and len(others.data.get("sources", "..")) < 2:
            raise ValueError("a split by source needs at least two `sources`")
        return split

    @field_validator("protocol_name")
    @classmethod
    def _is_a_protocol(cls, name: str) -> str:
        protocol_named(name)
        return name

    @field_validator("hours")
    @classmethod
    def _within_the_protocols_limit(cls, hours: int, others: ValidationInfo) -> int:
        limit = protocol_named(others.data.get("protocol_name", DEFAULT_PROTOCOL)).max_hours
        if hours > limit:
            raise ValueError(f"this protocol's limit is {limit}")
        return hours

    @field_validator("training")
    @classmethod
    def _deploys_as_the_protocol_can(cls, training: Training, others: ValidationInfo) -> Training:
        protocol = protocol_named(others.data.get("protocol_name", DEFAULT_PROTOCOL))
        if training.halting not in protocol.halting_rules:
            raise ValueError(f"this protocol's halting is {' or '.join(protocol.halting_rules)}")
        if len(training.own_models) < len(training.models):
            raise ValueError("two of its models have a factory of the same name")
        deployable = [*protocol.deployable, *training.own_models]
        if training.deploy and training.deploy not in deployable:
            choices = " or ".join(deployable) or "only what its validation split chooses"
            raise ValueError(f"this protocol can deploy {choices}")
        return training

    @field_validator("test_on")
    @classmethod
    def _goes_with_a_split(cls, names: list[str], others: ValidationInfo) -> list[str]:
        if names and others.data.get("split") not in ("source", "hospital", "care_unit"):
            raise ValueError('it goes with split = "source", "hospital" or "care_unit"')
        return names

    @field_validator("alarm")
    @classmethod
    def _has_a_target_of_the_protocols(cls, alarm: Alarm, others: ValidationInfo) -> Alarm:
        targets = protocol_named(others.data.get("protocol_name", DEFAULT_PROTOCOL)).targets
        if alarm.target and alarm.target[0] not in targets:
            raise ValueError(f"this protocol takes {' or '.join(targets) or 'no target'}")
        if alarm.target and others.data.get("training", Training()).halting != "optimal":
            raise ValueError("a certified rule's bound holds for its own threshold alone")
        return alarm

    @property
    def horizon_hours(self) -> int:
        return self.horizon or HORIZONS.get(plain_name(self.task), USUAL_HORIZON)

    @property
    def protocol(self) -> Protocol:
        return protocol_named(self.protocol_name)

    @property
    def by_source(self) -> dict[str, Self]:
        """The study as each source sees it. An only `source` has the name ""."""
        found = {}
        for name, each in self.sources.items():
            own = {key: value for key, value in each if value is not None}
            own |= {"label": None, "first_of": {}} if each.task else {}
            found[name] = self.model_copy(update={"source": own.pop("path"), **own})
        return found or {"": self}

    def as_trained(self) -> Self:
        """What a model keeps: nothing of where the source is, or of how the study is operated."""
        defaults = {name: Study.model_fields[name].default for name in self.OF_OPERATION}
        place = {
            "source": _WITHHELD,
            "sources": dict.fromkeys(self.sources, OneOfSeveral(path=_WITHHELD)),
            "source_label": None,
            "database_schema": None,
            "mapping": None,
            "spark_master": "local[*]",
        }
        others = {"expectations": [], "data_docs": False, "validate_on": []}
        return self.model_copy(update=defaults | place | others)

    def quick(self) -> Self:
        return self.model_copy(update={"training": self.training.quick()})


SETTINGS = [field.alias or name for name, field in Study.model_fields.items()]


class WrongSetting(UserError):
    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


def changed(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to None takes the setting out."""
    return {key: each for key, each in {**settings, **changes}.items() if each is not None}


def parse_study(name: str, settings: Mapping[str, Any]) -> Study:
    checked_name(name)
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        keys = [".".join(map(str, problem["loc"])) for problem in error.errors()]
        problems = (
            "; ".join(
                f"{key or 'its table'}: "
                + ("no such setting" if each["type"] == "extra_forbidden" else each["msg"])
                for key, each in zip(keys, error.errors(), strict=True)
            )
            .replace("Value error, ", "")
            .replace("own_variables", "variables")
        )
        raise WrongSetting(f"Study {name} has a wrong setting. {problems}.", keys[0]) from None
