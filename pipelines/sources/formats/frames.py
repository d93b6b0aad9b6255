"""Tables that are already in memory, as data frames."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.runtime.errors import UserError
from pipelines.runtime.files import replacing
from pipelines.sources.formats.columns import find_columns, typed_rows, with_positions
from pipelines.sources.formats.excel_traps import DateWatch
from pipelines.sources.formats.parquet_file import readable
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Table


def require_frame(name: object, frame: object) -> pd.DataFrame:
    """With a named index among its columns. No message quotes either, since it may be a row."""
    if not (
        isinstance(name, str) and re.fullmatch(r"\w+", name) and isinstance(frame, pd.DataFrame)
    ):
        raise UserError(
            'Give each table as a data frame under its name: {"stays": …, "events": …}.'
        )
    return frame.reset_index([n for n in frame.index.names if n and n not in frame.columns] or [])


def read_frame(frame: pd.DataFrame, table: Table, spelling: Spelling) -> pa.Table:
    """The table's rows, typed as they would be from a file."""
    cells = pa.table(
        {
            name: readable(as_arrow(frame.iloc[:, at]), table.heading(name), table.columns[name])
            for name, at in find_columns(list(map(str, frame.columns)), table).items()
        }
    )
    rows = typed_rows(cells, table, spelling.settled_by(cells, table.columns), first_row=1)
    return next(with_positions([rows]))


def write_frames(frames: Mapping[str, pd.DataFrame], folder: Path) -> Path:
    """A folder of Parquet files. One that would come out the same is left as it is."""
    checked = {name: require_frame(name, frame) for name, frame in frames.items()}
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.glob("*.parquet"):
        if path.stem not in checked:
            path.unlink()
    for name, frame in checked.items():
        path, content = folder / f"{name}.parquet", pa.BufferOutputStream()
        columns = [as_arrow(column) for _, column in frame.items()]
        pq.write_table(pa.table(columns, names=list(map(str, frame.columns))), content)
        if not (written := content.getvalue()).equals(
            pa.py_buffer(path.read_bytes() if path.exists() else b"")
        ):
            with replacing(path) as draft:
                draft.write_bytes(written)
    return folder


def _refuse_swapped_dates(column: pd.Series) -> None:
    """A frame that was read from a workbook has the workbook's faults."""
    if pd.api.types.infer_dtype(column) != "mixed":
        return
    dates = DateWatch()
    for cell in column.dropna():
        dates.add(str(column.name), cell)
    if complaint := dates.complaint():
        raise UserError(f"A data frame {complaint}.")


def as_arrow(column: pd.Series) -> pa.Array:
    """A column of mixed objects, such as numbers among words, is read as its text."""
    is_mixed = column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype)
    if column.dtype == object:
        _refuse_swapped_dates(column)
    array = pa.array(column.astype("str") if is_mixed else column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
