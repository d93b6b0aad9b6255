"""Choose a study's variables, and cut its window out of the hourly means."""

from collections.abc import Sequence

import pandas as pd

from pipelines.catalogue import VITAL_SIGNS
from pipelines.errors import UserError
from pipelines.study import MAX_VARIABLES

N_VARIABLES = 5


def choose_variables(
    reading_counts: pd.DataFrame, pinned: Sequence[str] | None, is_clinical: bool = False
) -> list[str]:
    """The pinned variables, or all, or the five with most valid readings, ties going by name.

    A hospital's own variables rank after the vital signs.
    """
    valid = reading_counts[reading_counts["outcome"] == "valid"]
    valid = valid.sort_values(["n_readings", "variable"], ascending=[False, True])
    ranked = sorted(valid["variable"], key=lambda name: name not in VITAL_SIGNS)
    if pinned is None and is_clinical and len(ranked) > MAX_VARIABLES:
        raise UserError(
            f"The source has {len(ranked):,} variables, and the limit is {MAX_VARIABLES}. "
            "In studies.toml, pin the `variables` to use."
        )
    if pinned is None:
        return ranked if is_clinical else ranked[:N_VARIABLES]
    if absent := [name for name in pinned if name not in ranked]:
        raise UserError(
            f"The cohort has no valid reading of {', '.join(absent)}. "
            f"In studies.toml, choose `variables` from {', '.join(ranked[:MAX_VARIABLES])}."
        )
    return list(pinned)


def cut_window(hourly: pd.DataFrame, variables: Sequence[str], hours: int) -> pd.DataFrame:
    window = hourly[hourly["variable"].isin(variables) & hourly["hour"].between(0, hours - 1)]
    return window.sort_values(["stay_id", "hour", "variable"], ignore_index=True)
