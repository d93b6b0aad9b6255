"""Write a table for a user, as Parquet or as CSV."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.runtime.files import replacing

_ROWS_AT_ONCE = 2**20


def write_table(table: pd.DataFrame, path: Path, is_synthetic: bool | None = None) -> None:
    """Whole or not at all."""
    table = table.copy(deep=False)
    if is_synthetic is not None:
        table.attrs["synthetic"] = is_synthetic
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(table, draft)
            return
        table = _plain(table)
        for name in table.columns[table.dtypes == "str"]:
            # A spreadsheet would run such a cell as a formula.
            table[name] = table[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        table.to_csv(draft, index=False, lineterminator="\n")


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    first = pa.Table.from_pandas(_plain(table.iloc[:_ROWS_AT_ONCE]), preserve_index=False)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for start in range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE):
            piece = table.iloc[start : start + _ROWS_AT_ONCE]
            writer.write_table(pa.Table.from_pandas(piece, preserve_index=False).cast(first.schema))


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Categories only save memory here, and would surprise a reader."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
