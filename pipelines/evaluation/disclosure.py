"""What may be shown of a count, so that no small group of patients can be read off a page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pipelines.evaluation.bootstrap import Estimate


@dataclass(frozen=True)
class Disclosure:
    """Decides which counts are safe to publish. A group's size is its patients, not its rows."""

    patients: np.ndarray
    """(rows,)"""
    min_cell: int

    def __getitem__(self, rows: ArrayLike) -> "Disclosure":
        return Disclosure(self.patients[np.asarray(rows)], self.min_cell)

    @property
    def n_patients(self) -> int:
        return len(pd.unique(self.patients))

    @property
    def is_small(self) -> bool:
        """Whether the group has too few patients to publish.

        An empty group also counts as small. Otherwise, withholding a group would reveal that it has
        at least one patient.
        """
        return self.min_cell > 1 and self.n_patients < self.min_cell

    @property
    def count(self) -> float:
        """The number of rows, or NaN if the group is too small to publish."""
        return np.nan if self.is_small and len(self.patients) else len(self.patients)

    def bounds(self, is_part: np.ndarray) -> tuple[int, int]:
        """The least and most that a reader who knows the whole may learn that the part is."""
        part, whole, most = int(is_part.sum()), len(is_part), self.min_cell - 1
        is_small, is_rest_small = self[is_part].is_small, self[~is_part].is_small
        if not (is_small or is_rest_small):
            return part, part
        # In so small a whole, to say which side is small could fix both.
        if whole >= 2 * self.min_cell and is_small != is_rest_small:
            if part <= most:
                return 0, most
            if whole - part <= most:
                return whole - most, whole
        return 0, whole

    def share(self, is_part: np.ndarray, estimate: Estimate | None = None) -> Estimate:
        """The estimate, or if it rests on a small group, the range that such groups allow."""
        low, high = np.divide(self.bounds(is_part), max(1, len(is_part))).tolist()
        return estimate or Estimate(low, low, high) if low == high else Estimate(np.nan, low, high)

    def pooled(
        self, parts: np.ndarray, n_parts: int, classes: ArrayLike = 0, least: float = 0
    ) -> list[list[int]]:
        """Runs of neighbouring parts, each with enough patients of every class that there is.

        Every part is in a run, so the total gives nothing away. If that is small there is no run.
        """
        cells, runs, start = self._cells(parts, n_parts, classes), [], 0
        gathered: list[set[object]] = [set() for _ in cells[0]]
        for part, own in enumerate(cells):
            for group, patients in zip(gathered, own, strict=True):
                group |= patients
            if min(map(len, gathered), default=0) >= max(self.min_cell, least):
                runs.append(list(range(start, part + 1)))
                start, gathered = part + 1, [set() for _ in own]
        if runs:
            runs[-1] += range(start, n_parts)
        return runs

    def withheld(self, parts: np.ndarray, n_parts: int, is_hit: np.ndarray) -> np.ndarray:
        """(parts,): those with few hits or misses, and enough others that no total reveals it."""
        sizes = np.array(
            [
                [self[(parts == p) & (is_hit == h)].n_patients for h in (0, 1)]
                for p in range(n_parts)
            ]
        ).min(axis=1)
        is_withheld = (sizes < self.min_cell) & (self.min_cell > 1)
        for part in np.argsort(sizes, kind="stable"):
            hidden = is_withheld[parts]
            if is_withheld.any() and any(self[hidden & (is_hit == h)].is_small for h in (0, 1)):
                is_withheld[part] = True
        return is_withheld

    def _cells(
        self, parts: np.ndarray, n_parts: int, classes: ArrayLike
    ) -> list[list[set[object]]]:
        rows = pd.DataFrame({"part": parts, "kind": classes, "patient": self.patients})
        found = rows.drop_duplicates().groupby(["part", "kind"])["patient"].agg(set).to_dict()
        kinds = rows["kind"].unique()
        return [[found.get((part, kind), set()) for kind in kinds] for part in range(n_parts)]
