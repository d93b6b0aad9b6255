"""Choose a study's variables, and cut its window out of the hourly means."""

from collections.abc import Sequence

import pandas as pd

from pipelines.errors import UserError

N_VARIABLES = 5


def choose_variables(reading_counts: pd.DataFrame, pinned: Sequence[str] | None) -> list[str]:
    """The pinned variables, or the five with most valid readings, ties going by name."""
    valid = reading_counts[reading_counts["outcome"] == "valid"]
    ranked = list(valid.sort_values(["n_readings", "variable"], ascending=[False, True]).variable)
    if pinned is None:
        return ranked[:N_VARIABLES]
    if absent := [name for name in pinned if name not in ranked]:
        raise UserError(
            f"The cohort has no valid reading of {', '.join(absent)}. "
            f"In studies.toml, choose `variables` from {', '.join(ranked)}."
        )
    return list(pinned)


def cut_window(hourly: pd.DataFrame, variables: Sequence[str], hours: int) -> pd.DataFrame:
    window = hourly[hourly["variable"].isin(variables) & hourly["hour"].between(0, hours - 1)]
    return window.sort_values(["stay_id", "hour", "variable"], ignore_index=True)
