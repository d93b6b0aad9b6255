"""A cohort's hourly values, and which of their variables a study uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS
from pipelines.config.names import nearest
from pipelines.config.study import MAX_VARIABLES
from pipelines.runtime.errors import UserError

VALID = "valid"
RARE = "(a rare name)"


def least_patients(min_cell: int, n_patients: int) -> float:
    """For a variable's name to be kept. What half of a tiny cohort has is no note on a patient."""
    return min(min_cell, n_patients / 2)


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

    def without_rare_names(
        self, stays: pd.DataFrame, min_cell: int, pinned: Sequence[str]
    ) -> "Hourly":
        """A name that few patients have may be a note on one of them. It is counted, not kept."""
        own = self.values[~self.values["variable"].isin([*VARIABLES, *pinned])]
        pairs = (
            own[["stay_id", "variable"]].drop_duplicates().merge(stays[["stay_id", "subject_id"]])
        )
        n_patients = pairs.groupby("variable")["subject_id"].nunique()
        common = n_patients.index[
            n_patients >= least_patients(min_cell, stays["subject_id"].nunique())
        ]
        kept = self.only([*VARIABLES, *pinned, *common])
        n_rare = self.readings["n_readings"].sum() - kept.readings["n_readings"].sum()
        rare = pd.DataFrame({"variable": [RARE], "outcome": "a rare name", "n_readings": n_rare})
        return Hourly(
            kept.values, pd.concat([kept.readings, rare[: int(n_rare > 0)]], ignore_index=True)
        )

    @property
    def variables(self) -> list[str]:
        return sorted(self.readings.loc[self.readings["outcome"] == VALID, "variable"])

    def only(self, variables: Sequence[str]) -> "Hourly":
        tables = self.values, self.readings
        return Hourly(*(t[t["variable"].isin(variables)].reset_index(drop=True) for t in tables))


def choose_variables(
    hourly: Hourly,
    pinned: Sequence[str] | None,
    n_variables: int | None,
    offered: Sequence[str] = (),
) -> Hourly:
    """The pinned variables, or all, or those with most valid readings, ties going by name.

    A hospital's own variables rank after the vital signs. `offered` are those that the source would
    give if they were pinned.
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
        choices = [name for name in dict.fromkeys([*ranked, *offered]) if name not in absent]
        raise UserError(
            f"The cohort has no valid reading of {', '.join(absent)}.{nearest(absent[0], choices)} "
            f"In studies.toml, choose `variables` from {', '.join(choices[:MAX_VARIABLES])}."
        )
    return hourly.only([*chosen, RARE])
