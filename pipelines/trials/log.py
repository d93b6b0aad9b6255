"""A trial's log: a folder of Parquet files, to which each step adds at most one.

A part is written whole, and then the state that counts it. A kill between the two leaves a part
that the state does not know of, and the next step takes that up.
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.cohort.reading import are_whole_numbers
from pipelines.runtime.files import replacing
from pipelines.storage.trial import LoggedStay, Trial, TrialState

COLUMNS = ["stay_id", "hour", "risk", "alarm", "alert", "issued_at"]


@dataclass(frozen=True)
class Log:
    """Whoever writes to it holds the trial's lock."""

    trial: Trial

    @property
    def folder(self) -> Path:
        return self.trial.folder / "log.parquet"

    def state(self) -> TrialState:
        state = self.trial.state()
        while (path := self._part(state.n_parts + 1)).exists():
            rows = pq.read_table(path)
            state.has_text_ids |= not pa.types.is_integer(rows["stay_id"].type)
            _note(state, rows.to_pandas().astype({"stay_id": "str"}))
        return state

    def append(self, state: TrialState, rows: pd.DataFrame) -> None:
        """It updates `state`, and saves it. An empty first part gives the log its columns."""
        if not state.has_text_ids and not are_whole_numbers(rows["stay_id"]):
            self._ids_as_text(state)
        if len(rows) or not state.n_parts:
            stored = rows[COLUMNS].astype({"stay_id": "str" if state.has_text_ids else "int64"})
            self._write(pa.Table.from_pandas(stored, preserve_index=False), state.n_parts + 1)
            _note(state, rows)
        self.trial.save(state)

    def read(self, state: TrialState) -> pd.DataFrame:
        """With its ids as text."""
        parts = [_with_text_ids(pq.read_table(self._part(n + 1))) for n in range(state.n_parts)]
        return (
            pa.concat_tables(parts).to_pandas().sort_values(["stay_id", "hour"], ignore_index=True)
        )

    def _ids_as_text(self, state: TrialState) -> None:
        """A source's ids were whole numbers so far, and now one is not. All parts need one type."""
        for number in range(1, state.n_parts + 1):
            self._write(_with_text_ids(pq.read_table(self._part(number))), number)
        state.has_text_ids = True

    def _write(self, rows: pa.Table, number: int) -> None:
        with replacing(self._part(number)) as draft:
            pq.write_table(rows.replace_schema_metadata(), draft)

    def _part(self, number: int) -> Path:
        return self.folder / f"{number:07d}.parquet"


def _note(state: TrialState, rows: pd.DataFrame) -> None:
    state.n_parts += 1
    for stay, hour in rows.groupby("stay_id")["hour"].max().items():
        state.stays.setdefault(str(stay), LoggedStay()).next_hour = int(hour) + 1
    for stay, hour in rows[rows["alert"]].groupby("stay_id")["hour"].max().items():
        state.stays[str(stay)].last_alert = int(hour)


def _with_text_ids(rows: pa.Table) -> pa.Table:
    return rows.set_column(0, "stay_id", rows["stay_id"].cast(pa.large_string()))
