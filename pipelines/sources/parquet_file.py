"""Stream a Parquet file, whatever types its writer chose."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.progress import Progress
from pipelines.sources.columns import Damage, find_columns, typed_rows
from pipelines.sources.layouts import Kind, Table
from pipelines.sources.spelling import Spelling

_BATCH_ROWS = 2**18


def read_parquet(
    path: Path, table: Table, spelling: Spelling, progress: Progress
) -> Iterator[pa.Table]:
    """Yield the table's rows, typed, in the file's order."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
            headings = file.schema_arrow.names
            wanted = [headings[position] for position in find_columns(headings, table).values()]
            n_read = 0
            for batch in file.iter_batches(_BATCH_ROWS, columns=wanted):
                cells = pa.table(
                    {
                        name: _readable(batch[heading], kind)
                        for heading, (name, kind) in zip(wanted, table.columns.items(), strict=True)
                    }
                )
                if n_read == 0:
                    spelling = spelling.settled_by(cells, table.columns)
                yield typed_rows(cells, table, spelling, first_row=n_read + 1)
                n_read += len(batch)
                progress(n_read / file.metadata.num_rows)
    except (pa.ArrowException, OSError):
        raise Damage("is cut off or corrupted, or is not Parquet. Export it again") from None


def _readable(column: pa.Array, kind: Kind) -> pa.Array:
    """Keep a column that has the right sort of type, and read any other as text."""
    if kind is Kind.TIME and pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)
    if kind is Kind.NUMBER and (
        pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    ):
        return column.cast(pa.float64())
    if kind in (Kind.INTEGER, Kind.FLAG) and pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    return column.cast(pa.string())
