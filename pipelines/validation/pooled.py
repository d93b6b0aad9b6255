"""How the sources of one study differ, in the values and the frequency of each variable."""

from collections.abc import Iterator
from itertools import combinations
from typing import Self

import pandas as pd
from pydantic import BaseModel

from pipelines.cohort.pooling import SOURCE
from pipelines.config.catalogue import variable_named
from pipelines.runtime.batches import Batches
from pipelines.validation.drift import Profile, is_other_unit

_FREQUENCY_RATIO = 2


class SourceComparison(BaseModel):
    profiles: dict[str, Profile]

    @classmethod
    def of(cls, stays: pd.DataFrame, hourly: Batches, min_cell: int) -> Self:
        groups = stays.groupby(SOURCE)
        return cls(profiles={str(name): Profile.of(own, hourly, min_cell) for name, own in groups})

    @property
    def shared(self) -> list[str]:
        return sorted(set.intersection(*({*each.variables} for each in self.profiles.values())))

    @property
    def unshared(self) -> dict[str, list[str]]:
        """For each source, the variables that it lacks and another has."""
        every = {name for each in self.profiles.values() for name in each.variables}
        lacking = {name: sorted(every - {*each.variables}) for name, each in self.profiles.items()}
        return {name: variables for name, variables in lacking.items() if variables}

    @property
    def other_units(self) -> dict[str, str]:
        """A sentence on each variable whose values look as if their unit differed."""
        return {name: said for name in self.shared for said in self._units(name)}

    @property
    def other_frequencies(self) -> dict[str, str]:
        found = {}
        for name in self.shared:
            own = {source: each.variable(name) for source, each in self.profiles.items()}
            least, *_, most = sorted([*own] * 2, key=lambda source: own[source].charted)
            if own[most].quantiles and own[most].charted >= _FREQUENCY_RATIO * own[least].charted:
                found[name] = (
                    f"{name} is charted in {own[most].frequency} in {most}, and in "
                    f"{own[least].frequency} in {least}."
                )
        return found

    def _units(self, name: str) -> Iterator[str]:
        variable = variable_named(name)
        # These follow a ward's habits, such as how often it empties the urine bag.
        if variable.is_treatment or variable.is_amount or variable.unit == "points":
            return
        for (first, a), (second, b) in combinations(self.profiles.items(), 2):
            one, other = a.variable(name), b.variable(name)
            n_stays = one.share_of_stays * a.n_stays, other.share_of_stays * b.n_stays
            if (
                one.quantiles
                and other.quantiles
                and is_other_unit(one.quantiles, other.quantiles, n_stays)
            ):
                yield (
                    f"{name} may be in different units: its median is {one.quantiles[2]:.3g} in "
                    f"{first} and {other.quantiles[2]:.3g} in {second}."
                )
