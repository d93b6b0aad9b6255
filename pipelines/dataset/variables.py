"""A cohort's hourly values, and which of their variables a study uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pipelines.config.catalogue import VITAL_SIGNS
from pipelines.config.study import MAX_VARIABLES
from pipelines.runtime.errors import UserError

VALID = "valid"


@dataclass(frozen=True)
class Hourly:
    values: pd.DataFrame
    """`stay_id, hour, variable, value`, in that order."""
    readings: pd.DataFrame
    """`variable, outcome, n_readings`: how many were valid, and how many dropped for what."""

    @classmethod
    def of(cls, rows: pd.DataFrame, stays: pd.DataFrame) -> "Hourly":
        """From the result of `sql/hourly_values.sql`."""
        rows = rows[rows["stay_id"].isin(stays["stay_id"])]
        values = rows.loc[rows["outcome"] == VALID, ["stay_id", "hour", "variable", "value"]]
        readings = rows.groupby(["variable", "outcome"], as_index=False)[["n_readings"]].sum()
        return cls(values.reset_index(drop=True), readings)

    @property
    def variables(self) -> list[str]:
        return sorted(self.readings.loc[self.readings["outcome"] == VALID, "variable"])

    def only(self, variables: Sequence[str]) -> "Hourly":
        tables = self.values, self.readings
        return Hourly(*(t[t["variable"].isin(variables)].reset_index(drop=True) for t in tables))


def choose_variables(
    hourly: Hourly, pinned: Sequence[str] | None, n_variables: int | None
) -> Hourly:
    """The pinned variables, or all, or those with most valid readings, ties going by name.

    A hospital's own variables rank after the vital signs.
    """
    valid = hourly.readings[hourly.readings["outcome"] == VALID]
    valid = valid.sort_values(["n_readings", "variable"], ascending=[False, True])
    ranked = sorted(valid["variable"], key=lambda name: name not in VITAL_SIGNS)
    chosen = pinned or ranked[:n_variables]
    if len(chosen) > MAX_VARIABLES:
        raise UserError(
            f"The source has {len(ranked):,} variables, and the limit is {MAX_VARIABLES}. "
            "In studies.toml, pin the `variables` to use."
        )
    if absent := [name for name in chosen if name not in ranked]:
        raise UserError(
            f"The cohort has no valid reading of {', '.join(absent)}. "
            f"In studies.toml, choose `variables` from {', '.join(ranked[:MAX_VARIABLES])}."
        )
    return hourly.only(chosen)
