"""What may be shown of a count, so that no small group of stays can be read off a page."""

import numpy as np

MIN_STAYS_SHOWN = 11
"""A figure about fewer stays comes too close to being one patient's chart."""


def bounds(part: int, whole: int) -> tuple[int, int]:
    """The least and most that a reader who knows `whole` may learn that `part` is."""
    most_hidden = MIN_STAYS_SHOWN - 1
    # In so small a whole, to say which side is small could fix both.
    if whole < 2 * MIN_STAYS_SHOWN:
        return 0, whole
    if part <= most_hidden:
        return 0, most_hidden
    if whole - part <= most_hidden:
        return whole - most_hidden, whole
    return part, part


def pool_neighbours(counts: np.ndarray, least: float = MIN_STAYS_SHOWN) -> list[list[int]]:
    """Runs of the rows of `counts` (rows, cells), each with `least` stays in every cell.

    Every row is in a run, so the total gives nothing away. If the total is small there is no run.
    """
    runs: list[list[int]] = []
    run: list[int] = []
    for row in range(len(counts)):
        run.append(row)
        if np.min(counts[run].sum(axis=0)) >= least:
            runs.append(run)
            run = []
    if runs:
        runs[-1] += run
    return runs


def withheld(counts: np.ndarray) -> np.ndarray:
    """(rows,): the rows with a small cell, and enough others that the totals do not reveal it."""
    smallest = counts.min(axis=1)
    is_withheld = smallest < MIN_STAYS_SHOWN
    for row in np.argsort(smallest, kind="stable"):
        if is_withheld.any() and counts[is_withheld].sum(axis=0).min() < MIN_STAYS_SHOWN:
            is_withheld[row] = True
    return is_withheld
