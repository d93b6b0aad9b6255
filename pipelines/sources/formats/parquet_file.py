"""Stream a Parquet file, whatever types its writer chose."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import Damage, find_columns, typed_rows
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Kind, Table

_BATCH_ROWS = 2**18


_is_number = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
_is_text = (pa.types.is_string, pa.types.is_large_string, pa.types.is_dictionary)
_READY_TYPES = {
    **dict.fromkeys((Kind.INTEGER, Kind.FLAG, Kind.NUMBER, Kind.RESULT, Kind.BOUND), _is_number),
    **dict.fromkeys((Kind.TEXT, Kind.WORDS, Kind.NAME), _is_text),
    Kind.UNIT: (),
    Kind.ID: (pa.types.is_integer, *_is_text),
    Kind.TIME: (pa.types.is_timestamp, pa.types.is_null),
}


@dataclass(frozen=True)
class InPlace:
    """Parquet files whose types need no reading of text, so that an engine can use them as is."""

    paths: list[Path]
    root: Path | None
    """Of a partitioned table. The folders below it name some of the columns."""
    headings: dict[str, str]
    is_zoned: bool


def in_place(paths: list[Path], table: Table) -> InPlace | None:
    with _opened(paths[0]) as file:
        schema = file.schema_arrow
    partitions = pa.Table.from_pylist([_partition_of(path) for path in paths])
    layouts = {(*_partition_of(path), path.parents[partitions.num_columns]) for path in paths}
    is_plain = not any(map(_partition_of, paths))
    if not is_plain and (len(layouts) > 1 or {*schema.names} & {*partitions.column_names}):
        return None
    for name in partitions.column_names:
        is_whole = all(each is None or each.isdecimal() for each in partitions[name].to_pylist())
        schema = schema.append(pa.field(name, pa.int64() if is_whole else pa.string()))
    fields = {name: schema.field(at) for name, at in find_columns(schema.names, table).items()}
    if "event_id" in fields:  # A cluster does not keep the order of the rows.
        return None
    for name, field in fields.items():
        if not any(is_ready(field.type) for is_ready in _READY_TYPES[table.columns[name]]):
            return None
    zoned = {bool(f.type.tz) for f in fields.values() if pa.types.is_timestamp(f.type)}
    if len(zoned) > 1:
        return None
    headings = {name: field.name for name, field in fields.items()}
    root = None if is_plain else paths[0].parents[partitions.num_columns]
    return InPlace(paths, root, headings, True in zoned)


def parts(folder: Path) -> list[Path]:
    """The files of a table that a warehouse wrote in pieces."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise UserError(
            f"{folder} is a Delta or Iceberg table, whose files include deleted rows. "
            "Export plain Parquet."
        )
    paths = [
        path
        for path in sorted(folder.rglob("*.parquet"))
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise UserError(f"{folder} holds no finished .parquet file. Export it again.")
    return paths


def _partition_of(path: Path) -> dict[str, str | None]:
    """A writer takes the columns that it partitions by out of the file, and into its folders."""
    folders = itertools.takewhile(lambda name: "=" in name, reversed(path.parent.parts))
    pairs = (unquote(name).split("=", 1) for name in folders)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def read_headings(path: Path, table: Table) -> list[str]:
    with _opened(path) as file:
        return list(dict.fromkeys([*file.schema_arrow.names, *_partition_of(path)]))


def read_rows(
    path: Path, table: Table, spelling: Spelling, progress: Progress
) -> Iterator[pa.Table]:
    """Yield the table's rows, typed, in the file's order."""
    with _opened(path) as file:
        stored, partition = file.schema_arrow.names, _partition_of(path)
        headings = [*stored, *(name for name in partition if name not in stored)]
        wanted = {name: headings[at] for name, at in find_columns(headings, table).items()}
        n_read = 0
        for batch in file.iter_batches(
            _BATCH_ROWS, columns=[at for at in stored if at in wanted.values()]
        ):
            for name in headings[len(stored) :]:
                batch = batch.append_column(
                    name, pa.repeat(pa.scalar(partition[name], pa.string()), len(batch))
                )
            cells = pa.table(
                {name: readable(batch[at], at, table.columns[name]) for name, at in wanted.items()}
            )
            if n_read == 0:
                spelling = spelling.settled_by(cells, table.columns)
            yield typed_rows(cells, table, spelling, first_row=n_read + 1)
            n_read += len(batch)
            progress(n_read / file.metadata.num_rows)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise Damage("is cut off or corrupted, or is not Parquet. Export it again") from None


def readable(column: pa.Array, heading: str, kind: Kind) -> pa.Array:
    """Keep a column that has the right sort of type, and read any other as text."""
    if kind is Kind.TIME and pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if kind in (Kind.NUMBER, Kind.RESULT, Kind.BOUND) and (
        pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    ):
        return column.cast(pa.float64())
    if kind in (Kind.INTEGER, Kind.FLAG) and pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):  # Warehouses and pandas keep whole numbers in these.
            column = column.cast(pa.int64())
    if kind is Kind.ID and ("binary" in str(column.type) or "uuid" in str(column.type)):
        cells = getattr(column, "storage", column).to_pylist()
        return pa.array([cell and _spelt_out(cell) for cell in cells], pa.string())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.string())
    if kind in (Kind.TEXT, Kind.WORDS):  # Any column at all is looked at, in case it is a task.
        return pa.nulls(len(column), pa.string())
    raise Damage(f"has a column {heading} of a type that cannot be read. Export it as text")


def _spelt_out(id: bytes) -> str:
    """Hive and Impala store text as bytes. Others keep a hash or a UUID in them."""
    return id.decode() if id.isascii() and id.decode().isprintable() else id.hex()
