"""A study's `cohort` table: which stays it takes, from when, and on what criteria."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipelines.config.names import Name, one_line

Bound = Annotated[float, Field(allow_inf_nan=False)]
MAX_CRITERIA = 30
_MAX_HOURS = 24 * 90
_NAMED_TIMES = ("icu_entry", "hospital_admission")


def _in_the_workspace(path: str) -> str:
    if not re.fullmatch(r"(\w[\w .-]*/)*\w[\w .-]*\.sql", path):
        raise ValueError('name a file in the workspace, such as "sql/cohorts/surgery.sql"')
    return path


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Threshold(_Table):
    """A condition on one reading. With no bound any reading meets it, or any treatment given."""

    variable: Name
    at_least: Bound | None = None
    at_most: Bound | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so no reading can meet both")
        return self

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        said = " and ".join(f"{k} {each:g}" for k, each in bounds.items() if each is not None)
        return f"{self.variable} of {said}" if said else f"record of {self.variable}"


class Criterion(_Table):
    name: Annotated[str, AfterValidator(one_line)]
    where: str | None = Field(default=None, min_length=1, max_length=10_000)
    variable: Name | None = None
    at_least: Bound | None = None
    at_most: Bound | None = None
    within_hours: float | None = Field(default=None, ge=0, le=_MAX_HOURS)
    sql: Annotated[str, AfterValidator(_in_the_workspace)] | None = None
    known: Literal["at_time_zero", "at_discharge"] | None = None
    """When the columns in `where` are known, if their names do not tell."""
    query: str | None = None
    """The text of the file that `sql` names."""
    is_withheld: bool = False
    """An exported model keeps only the name of a criterion that may name patients or dates."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.where, self.variable, self.sql, self.is_withheld))) != 1:
            raise ValueError("give one of where, variable and sql")
        if not self.variable and (self.at_least, self.at_most) != (None, None):
            raise ValueError("at_least and at_most go with variable")
        if self.threshold and self.within_hours is None:
            raise ValueError("a variable needs within_hours, the hours in which to look for it")
        if self.where and self.within_hours is not None:
            raise ValueError("within_hours goes with variable or sql")
        if self.known and not self.where:
            raise ValueError("known goes with where")
        return self

    @property
    def threshold(self) -> Threshold | None:
        if not self.variable:
            return None
        return Threshold(variable=self.variable, at_least=self.at_least, at_most=self.at_most)


def _as_time_zero(given: object) -> object:
    """Checked here, since a union's own error would list the faults of each of its members."""
    if isinstance(given, dict):
        return Threshold.model_validate(given)
    if not isinstance(given, Threshold) and given not in _NAMED_TIMES:
        raise ValueError(f'choose {" or ".join(_NAMED_TIMES)}, or give {{ variable = "lactate" }}')
    return given


class CohortRules(_Table):
    stays: Literal["first_of_patient", "first_of_admission", "all"] = "first_of_admission"
    time_zero: Annotated[Threshold | str, BeforeValidator(_as_time_zero)] = "icu_entry"
    lookback_hours: int = Field(default=0, ge=0, le=720)
    include: list[Criterion] = Field(default=[], max_length=MAX_CRITERIA)
    exclude: list[Criterion] = Field(default=[], max_length=MAX_CRITERIA)

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        if len({each.name for each in self.criteria}) < len(self.criteria):
            raise ValueError("two criteria have the same name")
        return self

    @property
    def criteria(self) -> list[Criterion]:
        return [*self.include, *self.exclude]

    def as_written(self) -> dict[str, object]:
        """As studies.toml has them, without the text of their files."""
        no_text = {key: {"__all__": {"query"}} for key in ("include", "exclude")}
        return self.model_dump(exclude_defaults=True, exclude=no_text)

    @property
    def first_reading(self) -> Threshold | None:
        """The condition that sets time zero, if a reading does."""
        return self.time_zero if isinstance(self.time_zero, Threshold) else None

    @property
    def time_zero_kind(self) -> str:
        """A folder of `sql/time_zero/`."""
        return "reading" if self.first_reading else str(self.time_zero)
