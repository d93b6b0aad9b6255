"""Rows that fit no stay: what to say of them, and when there are too many to go on."""

from collections.abc import Iterator, Mapping

import pandas as pd

from pipelines.config.catalogue import LONGEST_SILENCE
from pipelines.runtime.errors import UserError
from pipelines.validation.counts import rough_count

_DAYS = LONGEST_SILENCE // 24
MISPLACED = {
    "n_of_unknown_admission": "of unknown stays",
    "n_without_admission": "without a stay's id",
    "n_without_time": "without a time",
    "n_far_outside": f"dated over {_DAYS} days outside their stay",
}
"""The counts of `checked_readings` that show a fault in an export."""
MOST_MISPLACED = 0.2
MOST_UNPLACED_OUTCOMES = 0.25
MISPLACED_FIX = (
    "Look for blank or merged id cells, ids that are spelt another way, a wrong year, or days and "
    "months that were swapped. Correct those rows, or remove them."
)


def n_misplaced(readings: pd.DataFrame) -> pd.Series:
    """For each row of `checked_readings`."""
    return readings[list(MISPLACED)].sum(axis=1).clip(upper=readings["n_rows"])


def require_placed(readings: pd.DataFrame) -> None:
    if (share := n_misplaced(readings).sum() / max(readings["n_rows"].sum(), 1)) > MOST_MISPLACED:
        causes = ", or ".join(what for name, what in MISPLACED.items() if readings[name].any())
        raise UserError(f"{share:.0%} of the readings are {causes}. {MISPLACED_FIX}")


def unused_readings(readings: pd.DataFrame, min_cell: int = 1) -> Iterator[str]:
    for column, what in MISPLACED.items():
        if n := readings[column].sum():
            count = rough_count(n, min_cell)
            yield f"Readings {what}, which are not used: {count}. Check the export."


def wrong_ends(stays: pd.DataFrame, min_cell: int = 1) -> Iterator[str]:
    if n := (~stays["has_likely_end"]).sum():
        yield (
            f"Stays whose end is before their start, or over {_DAYS} days after their last "
            f"reading: {rough_count(n, min_cell)}. They count as ending at their last reading."
        )


def set_aside(checked: Mapping[str, pd.DataFrame], min_cell: int) -> list[str]:
    """For the terminal and the top of a report. `checked` holds the results of the checks' SQL."""
    readings = checked["checked_readings"]
    notes = [*unused_readings(readings, min_cell), *wrong_ends(checked["checked_stays"], min_cell)]
    if "checked_register" in checked and (n := checked["checked_register"]["n_unplaced"].sum()):
        notes.append(
            "Rows of the table of outcomes with no time, or whose patient has no stay: "
            f"{rough_count(n, min_cell)}. If these patients belong in this export, some stays "
            "have the wrong outcome."
        )
    if n := checked["checked_outcomes"]["n_far_outside"].sum():
        notes.append(
            f"Outcomes dated over {_DAYS} days after the last reading of a stay with no end: "
            f"{rough_count(n, min_cell)}. Check their dates."
        )
    return notes
