"""The events that a monitor has been sent, each once, in the order of their arrival."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.serving.ward_clock import HOUR

_KEY = "key"
_NO_TIME = -(2**62)


class WardEvents:
    def __init__(self) -> None:
        self._rows = pa.table(
            {"stay_id": pa.array([], pa.string()), _KEY: pa.array([], pa.uint64())}
        )
        self.n_arrived = 0

    def unseen(self, events: pa.Table) -> pa.Table:
        """Those of an update's events that no earlier update had, placed after all that did.

        Equal rows within an update are separate readings, such as two equal amounts of urine. So
        a row is known by its cells, and by how many equal rows come before it in its update.
        """
        cells = _hashes(events.drop_columns("position").to_pandas(types_mapper=pd.ArrowDtype))
        keys = pa.array(_hashes(pd.DataFrame({0: cells, 1: cells.groupby(cells).cumcount()})))
        known = self._rows[_KEY]
        is_repeat = pc.is_in(keys, known.filter(pc.is_in(known, keys)).combine_chunks())
        positions = pa.array(self.n_arrived + np.arange(len(events)))
        events = events.drop_columns("position").append_column("position", positions)
        return events.append_column(_KEY, keys).filter(pc.invert(is_repeat))

    def add(self, unseen: pa.Table) -> None:
        if len(unseen):
            self.n_arrived = pc.max(unseen["position"]).as_py() + 1
        both = pa.concat_tables([self._rows, unseen], promote_options="default")
        self._rows = both.combine_chunks()

    def keep(self, stay_ids: Collection[str]) -> None:
        self._rows = self.of(stay_ids)

    def of(self, stay_ids: Collection[str]) -> pa.Table:
        is_wanted = pc.is_in(self._rows["stay_id"], pa.array(list(stay_ids), pa.string()))
        return self._rows if pc.all(is_wanted).as_py() else self._rows.filter(is_wanted)

    def needed(
        self, stay_ids: pd.Series, time_zero: np.ndarray, n_hours: np.ndarray, n_read: np.ndarray
    ) -> tuple[pa.Table, np.ndarray]:
        """The events to read again, and for each stay how many of its first hours stay as they are.

        A stay's first `n_hours` were read when `n_read` events had arrived. An event changes no
        hour before its own time, and is combined only with events of that same time, as in a GCS.
        A correction can reach further, so all of its stay is read again.
        """
        rows = self.of(stay_ids)
        stay = pc.index_in(rows["stay_id"], pa.array(stay_ids, pa.string())).to_numpy()
        first, last = (
            (times.cast(pa.int64()).fill_null(_NO_TIME).to_numpy() - time_zero[stay]) // HOUR
            for either in (pc.min_element_wise, pc.max_element_wise)
            for times in [either(rows["time"], rows["known_time"])]
        )
        is_new, unchanged = rows["position"].to_numpy() >= n_read[stay], n_hours.copy()
        np.minimum.at(unchanged, stay[is_new], first[is_new])
        is_recent = last >= unchanged[stay]
        unchanged[_corrected(rows, stay, is_recent)] = 0
        start = unchanged.copy()
        np.minimum.at(start, stay[is_recent], first[is_recent])
        return rows.filter((last >= start[stay]) | (start[stay] <= 0)), unchanged.clip(min=0)

    def times_of(self, stay_ids: Collection[str], variable: str) -> pa.Table:
        """When those stays were charted, as events of that variable with no value."""
        rows = self.of(stay_ids)
        kept = [name for name in rows.column_names if name in ("stay_id", "time", "known_time")]
        return rows.select(kept).append_column("variable", pa.repeat(variable, len(rows)))


def _corrected(rows: pa.Table, stay: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The stays in which one of those rows corrects a reading, or is corrected."""
    ids = rows["event_id"].filter(among).drop_null().combine_chunks()
    is_related = pc.is_in(rows["event_id"], ids).to_numpy()
    related = rows.select(["stay_id", "event_id", "variable"]).filter(is_related).to_pandas()
    # A withdrawal need not name its variable.
    return stay[is_related][(related.duplicated() | related["variable"].isna()).to_numpy()]


def _hashes(frame: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(frame, index=False)
