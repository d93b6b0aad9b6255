"""Tables that are already in memory, as data frames."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import find_columns, typed_rows
from pipelines.sources.formats.parquet_file import readable
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Table


def read_frame(
    frame: pd.DataFrame, table: Table, spelling: Spelling, progress: Progress
) -> Iterator[pa.Table]:
    """Yield the table's rows, typed as they would be from a file."""
    cells = pa.table(
        {
            name: readable(as_arrow(frame.iloc[:, at]), table.heading(name), table.columns[name])
            for name, at in find_columns(list(map(str, frame.columns)), table).items()
        }
    )
    yield typed_rows(cells, table, spelling.settled_by(cells, table.columns), first_row=1)
    progress(1)


def as_arrow(column: pd.Series) -> pa.Array:
    """A column of mixed objects, such as numbers among words, is read as its text."""
    is_mixed = column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype)
    array = pa.array(column.astype("str") if is_mixed else column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
