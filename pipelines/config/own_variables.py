"""A variable that a user adds on MIMIC or OMOP, as `[variables.NAME]` in studies.toml."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS, Variable, variable_named
from pipelines.config.names import plain_name


class OwnVariable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    chart: list[int] = []
    lab: list[int] = []
    output: list[int] = []
    concepts: list[int] = []
    unit: str = ""
    low: float = variable_named("").low
    high: float = variable_named("").high

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.chart or self.lab or self.output or self.concepts):
            raise ValueError("give its itemids as chart, lab or output, or its OMOP concepts")
        if not self.low < self.high:
            raise ValueError("low must be under high")
        return self

    def named(self, name: str) -> Variable:
        """An output is an amount. Both ends of the range are valid."""
        chart, lab, output = map(tuple, (self.chart, self.lab, self.output))
        facts = name, name, self.unit, self.low, self.high, "both"
        return Variable(*facts, is_amount=bool(output), chart=chart, lab=lab, output=output)  # type: ignore[arg-type]


def apart_from_the_catalogue(own: dict[str, OwnVariable]) -> dict[str, OwnVariable]:
    """The catalogue grows, and a stored model must still load. So only what decides who is
    eligible is reserved. An own variable replaces any other of its name, and may share an item."""
    owners = {itemid: name for name in VITAL_SIGNS for itemid in VARIABLES[name].itemids}
    for name, each in own.items():
        if name in VITAL_SIGNS or name != plain_name(name):
            raise ValueError(f"{name} needs a name in lower case that is no vital sign's")
        for itemid in each.named(name).itemids:
            if owners.setdefault(itemid, name) != name:
                raise ValueError(f"{name} has the itemid {itemid}, which is {owners[itemid]}'s")
    return own
