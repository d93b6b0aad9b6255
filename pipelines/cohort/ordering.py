"""Sort the hourly values that an engine gives in any order, without holding them all."""

import math
import threading
import weakref
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np
import pandas as pd

from pipelines.runtime.batches import Batches
from pipelines.runtime.mapped import LARGE
from pipelines.runtime.threads import in_threads

STAYS_PER_BATCH = 2048
_ROW = np.dtype([("stay", "i4"), ("hour", "i4"), ("variable", "i4"), ("value", "f8")])


class ExternalSort:
    """Rows are set aside by their batch of stays, and a batch is sorted when it is read."""

    def __init__(self, ids: pd.Series, folder: Path | None) -> None:
        """Without a `folder`, everything is kept in memory."""
        self._ids, self._lock = ids, threading.Lock()
        self._file = SpooledTemporaryFile(LARGE if folder else 0, dir=str(folder or ""))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        n_batches = math.ceil(len(ids) / STAYS_PER_BATCH) or 1
        self._extents: list[list[tuple[int, int]]] = [[] for _ in range(n_batches)]
        """Where each batch's rows lie in the file: their first byte, and how many bytes."""

    def add(
        self, stay: np.ndarray, hour: np.ndarray, variable: np.ndarray, value: np.ndarray
    ) -> None:
        """A stay is its place among the ids, and a variable its place among the names."""
        batch = (stay // STAYS_PER_BATCH).astype(np.min_scalar_type(len(self._extents)))
        order, rows = batch.argsort(kind="stable"), np.empty(len(stay), _ROW)
        for name, column in zip(_ROW.names or (), (stay, hour, variable, value), strict=True):
            rows[name] = column[order]
        sizes = np.bincount(batch) * _ROW.itemsize
        starts = self._file.tell() + sizes.cumsum() - sizes
        for at in np.flatnonzero(sizes):
            self._extents[at].append((starts[at], sizes[at]))
        self._file.write(rows.view(np.uint8).data)

    def sorted(self, names: list[str]) -> Batches:
        """`stay_id, hour, variable, value`, in that order."""

        def batch(at: int) -> pd.DataFrame:
            rows = np.frombuffer(b"".join(self._read(*each) for each in self._extents[at]), _ROW)
            return self._in_order(rows, at * STAYS_PER_BATCH, names)

        n_rows = self._file.tell() // _ROW.itemsize
        return Batches(lambda: in_threads(batch, range(len(self._extents))), n_rows)

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def _in_order(self, rows: np.ndarray, first: int, names: list[str]) -> pd.DataFrame:
        ids = self._ids.iloc[first : first + STAYS_PER_BATCH]
        stay, hour = rows["stay"] - first, rows["hour"]
        variable = np.argsort(np.argsort(names)).astype(np.int32)[rows["variable"]]
        since = hour - hour.min(initial=0)
        key = (stay.astype(np.int64) * (since.max(initial=0) + 1) + since) * len(names) + variable
        order = key.argsort()
        is_text = pd.api.types.is_string_dtype(ids)
        columns = {
            "stay_id": pd.Categorical.from_codes(stay[order], pd.Index(ids))
            if is_text
            else ids.to_numpy()[stay[order]],
            "hour": hour[order],
            "variable": pd.Categorical.from_codes(
                variable[order], pd.Index(sorted(names), dtype="str")
            ),
            "value": rows["value"][order],
        }
        return pd.DataFrame(columns, copy=False)
