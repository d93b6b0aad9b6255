"""When a model's risk becomes an alarm, in the ward's terms."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

TARGETS = ("sensitivity", "ppv", "alerts_per_100_bed_days", "risk")


class Alarm(BaseModel):
    """At most one target sets the threshold. Changing any of these trains nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    sensitivity: float | None = Field(default=None, gt=0, le=1)
    ppv: float | None = Field(default=None, gt=0, le=1)
    alerts_per_100_bed_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    risk: float | None = Field(default=None, ge=0, le=1)
    snooze_hours: int = Field(default=6, ge=0, le=1000)

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if len(given := [name for name in TARGETS if getattr(self, name) is not None]) > 1:
            raise ValueError(f"give one of {' and '.join(given)}, since each sets the threshold")
        return self

    @property
    def target(self) -> tuple[str, float] | None:
        given = ((name, getattr(self, name)) for name in TARGETS)
        return next(((name, value) for name, value in given if value is not None), None)
