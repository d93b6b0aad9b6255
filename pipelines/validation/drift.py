"""How an extraction differs from the one that the current model learnt from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from pipelines.cohort.places import with_places
from pipelines.runtime.batches import Batches
from pipelines.validation.counts import count_range, rough_count

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
MIN_PATIENTS = 20
"""Fewer say too little of a distribution, and too much of a patient."""
_HOURS_FOR_QUANTILES = 1_000_000
"""A larger cohort's quantiles are of evenly spaced values, about as many as these hours have."""


class Distribution(BaseModel):
    charted: float
    """The share of the cohort's hours that have a value."""
    share_of_stays: float
    quantiles: list[float] | None

    @property
    def is_rare(self) -> bool:
        """Whether so few patients have it that its share of the hours could count them."""
        return self.charted > 0 and self.quantiles is None

    @property
    def frequency(self) -> str:
        share = f"{self.charted:.{int(0 < self.charted < 0.1)}%} of hours"
        return "only a few patients" if self.is_rare else share


class Profile(BaseModel):
    n_stays: int
    prevalence: float
    variables: dict[str, Distribution]

    @classmethod
    def of(cls, cohort: pd.DataFrame, hourly: Batches, min_cell: int = 1) -> "Profile":
        patient_of, n_hours = pd.factorize(cohort["subject_id"])[0], cohort["n_hours"].sum()
        step, parts = math.ceil(n_hours / _HOURS_FOR_QUANTILES), defaultdict(list)
        for batch, stay in with_places(cohort, hourly):
            own, stay = batch[stay >= 0], stay[stay >= 0]
            for name, rows in own.groupby("variable").indices.items():
                values = own["value"].to_numpy()[rows[:: min(step, 1 + len(rows) // 1000)]]
                parts[str(name)].append((len(rows), pd.unique(stay[rows]), values))
        variables = {}
        for name in sorted(parts):
            counts, stays, kept = zip(*parts[name], strict=True)
            patients = patient_of[np.concatenate(stays)]
            is_enough = len(pd.unique(patients)) >= max(MIN_PATIENTS, min_cell)
            variables[name] = Distribution(
                charted=sum(counts) / n_hours,
                share_of_stays=len(patients) / len(cohort),
                quantiles=np.quantile(np.concatenate(kept), LEVELS).tolist() if is_enough else None,
            )
        return cls(n_stays=len(cohort), prevalence=cohort["label"].mean(), variables=variables)

    def shown_prevalence(self, min_cell: int) -> str:
        """Where a class is small, a bound that holds whichever small count it has."""
        n_rarer = round(min(self.prevalence, 1 - self.prevalence) * self.n_stays)
        if min_cell == 1 or n_rarer >= min_cell:
            # In a small cohort, tenths of a percent would undo the rounding of its size.
            return f"{self.prevalence:.{int(min_cell == 1 or self.n_stays > 1000)}%}"
        # From the rounded size, which is all that the page gives.
        most = math.ceil(100 * min_cell / count_range(self.n_stays, min_cell)[0])
        if most >= 50:
            return "a share of too few stays to show"
        return f"under {most}%" if self.prevalence < 0.5 else f"over {100 - most}%"

    def variable(self, name: str) -> Distribution:
        return self.variables.get(name, Distribution(charted=0, share_of_stays=0, quantiles=None))


class Change(BaseModel):
    text: str
    blocks_promotion: bool


class Drift(BaseModel):
    version: int
    """The current model's."""
    variables: list[str]
    """Those that it reads."""
    before: Profile
    now: Profile
    added: Profile | None
    """The stays that are new since. A change of unit may have touched only these."""
    min_cell: int = 1

    @property
    def changes(self) -> list[Change]:
        return [*self._of_cohort(), *filter(None, map(self._of_variable, self.variables))]

    def _of_cohort(self) -> Iterator[Change]:
        before, now = self.before, self.now
        if now.n_stays < 0.9 * before.n_stays:
            old, new = (rough_count(each.n_stays, self.min_cell) for each in (before, now))
            text = f"The cohort has shrunk: it had {old} stays, and has {new}."
            yield Change(text=text, blocks_promotion=False)
        low, high = sorted([now.prevalence, before.prevalence])
        if high >= 1.5 * low:
            old, new = (each.shown_prevalence(self.min_cell) for each in (before, now))
            text = f"Prevalence has gone from {old} to {new}."
            # Both models would be judged on the new labels, so broken ones would favour the new.
            yield Change(text=text, blocks_promotion=high > 2 * low)

    def _of_variable(self, name: str) -> Change | None:
        old = self.before.variable(name)
        for where, profile in ("", self.now), (" in the new stays", self.added):
            if profile is None:
                continue
            new = profile.variable(name)
            # Among few stays, a rare test is often absent by chance.
            is_expected = old.share_of_stays * profile.n_stays >= MIN_PATIENTS / 2
            if is_expected and new.share_of_stays < old.share_of_stays / 10:
                return Change(text=f"{name} has vanished{where}.", blocks_promotion=True)
            n_stays = old.share_of_stays * self.before.n_stays, new.share_of_stays * profile.n_stays
            if (
                old.quantiles
                and new.quantiles
                and is_other_unit(old.quantiles, new.quantiles, n_stays)
            ):
                text = (
                    f"{name} seems to be in another unit{where}: its median has gone from "
                    f"{old.quantiles[2]:.3g} to {new.quantiles[2]:.3g}."
                )
                return Change(text=text, blocks_promotion=True)
        new = self.now.variable(name)
        if abs(new.charted - old.charted) > 0.1:
            text = f"{name} is charted in {new.frequency}, where it was in {old.frequency}."
            return Change(text=text, blocks_promotion=False)
        return None


def is_other_unit(old: Sequence[float], new: Sequence[float], n_stays: Sequence[float]) -> bool:
    """The middle halves do not overlap, or every quartile has moved by half, and beyond chance."""
    quartiles = np.array([old[1:4], new[1:4]])
    if quartiles[:, 0].max() > quartiles[:, 2].min():
        return True
    if quartiles.min() <= 0:
        return False
    logs = np.log(quartiles)
    shifts = logs[1] - logs[0]
    # A rare, skewed test such as troponin often moves by half. A median's standard error is
    # 0.93 IQR / √n (McGill, Tukey and Larsen, 1978).
    error = np.hypot(*(0.93 * (logs[:, 2] - logs[:, 0]) / np.sqrt(n_stays)))
    return bool(max(shifts.min(), -shifts.max()) >= np.log(1.5) and abs(shifts[1]) > 4 * error)
