"""Read each table of a folder once into Parquet, and reuse that until its file changes."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from pipelines.runtime.code import code_version
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest, replacing
from pipelines.runtime.progress import Progress, portion
from pipelines.sources.formats.columns import find_columns, mixed_zones
from pipelines.sources.formats.folder import Folder, reading
from pipelines.sources.formats.spelling import ARROW_TYPES, Spelling
from pipelines.sources.formats.table import Table

_ROW_GROUP_ROWS = 2**19
_TYPED = "*.*.*.parquet"
_ZONED, _LOCAL, _UNREADABLE = b"has_zoned_times", b"has_local_times", b"n_unreadable"


class Facts(NamedTuple):
    """What was learnt of a source's tables while they were opened."""

    is_zoned: bool = False
    n_unreadable: int = 0
    """The cells and rows that a lenient reading dropped."""


def facts_of(typed: Iterable[Path]) -> Facts:
    notes = [pq.read_metadata(path).metadata for path in typed]
    return Facts(
        any(_ZONED in each for each in notes), sum(int(each.get(_UNREADABLE, 0)) for each in notes)
    )


@contextmanager
def ingested(
    folder: Folder,
    tables: Sequence[Table],
    spelling: Spelling,
    root: Path,
    progress: Progress,
    zoned_elsewhere: Iterable[bool] = (),
) -> Iterator[Mapping[str, Path]]:
    """The typed files, which no other run replaces while the block lasts."""
    sizes = [sum(path.stat().st_size + 1 for path in folder.files(table)) for table in tables]
    store = root / digest(str(folder.path), spelling)
    files, clocks = {}, {_ZONED if is_zoned else _LOCAL for is_zoned in zoned_elsewhere}
    with FileLock(store / ".lock"):
        for index, table in enumerate(tables):
            path = files[table.key] = _target(folder, table, store)
            if not path.exists():
                share = portion(progress, sum(sizes[:index]), sizes[index], sum(sizes))
                _ingest_table(folder, table, spelling, path, share)
            path.touch()  # So that `prune` knows it to be in use.
            # This study may need a column that an earlier one could do without.
            with reading(folder.files(table)[0]):
                stored = pq.read_schema(path).names
                find_columns(list({table.heading(name) for name in stored}), table)
            clocks |= {_ZONED, _LOCAL} & pq.read_metadata(path).metadata.keys()
        if len(clocks) > 1:
            raise mixed_zones(folder)
        yield files


def prune(root: Path, days: int) -> list[int]:
    """Delete the typed files that no run has read for so long, and give their sizes."""
    sizes, oldest = [], time.time() - timedelta(days).total_seconds()
    for store in {path.parent for path in root.glob(f"[!.]*/{_TYPED}")}:
        with suppress(Timeout), FileLock(store / ".lock", blocking=False):
            for path in [*store.glob(_TYPED), *store.glob(".*.draft")]:
                if (status := path.stat()).st_mtime <= oldest:
                    path.unlink()
                    sizes.append(status.st_size)
    return sizes


def _target(folder: Folder, table: Table, store: Path) -> Path:
    contents = digest(table.columns, table.itemids, table.renamed)
    state = digest(folder.state([table]), code_version(__name__, type(folder).__module__))
    return store / f"{table.name}.{contents}.{state}.parquet"


def _ingest_table(
    folder: Folder, table: Table, spelling: Spelling, path: Path, progress: Progress
) -> None:
    with replacing(path) as draft:
        spelling = replace(spelling, unreadable=[])
        _write(folder.read(table, spelling, progress), table, draft, spelling.unreadable)
        if _target(folder, table, path.parent) != path:
            raise UserError(f"{folder.files(table)[0]} changed while it was read. Run this again.")
    # Earlier states of the file, and drafts that a killed run left.
    earlier = path.parent.glob(path.name.rsplit(".", 2)[0] + ".*")
    for outdated in {*earlier, *path.parent.glob(".*.draft")} - {path}:
        outdated.unlink()


def _write(pieces: Iterable[pa.Table], table: Table, path: Path, unreadable: list[int]) -> None:
    """Store times without a zone, and note in the file's metadata whether they had one."""
    clocks = set()

    def without_zone(piece: pa.Table) -> pa.Table:
        for column in piece.columns:
            if pa.types.is_timestamp(column.type) and column.null_count < len(column):
                clocks.add(_ZONED if column.type.tz else _LOCAL)
        schema = pa.schema({name: ARROW_TYPES[table.columns[name]] for name in piece.column_names})
        return piece if piece.schema == schema else piece.cast(schema)

    groups = _row_groups(map(without_zone, pieces))
    first = next(groups)
    # An engine then works out what it needs of a text or an item once, and not for each row.
    coded = [f.name for f in first.schema if f.name == "itemid" or pa.types.is_string(f.type)]
    with (
        pq.ParquetWriter(path, first.schema, use_dictionary=coded) as writer,
        ThreadPoolExecutor(1) as aside,  # This thread unzips, which the others wait for.
    ):
        written = aside.submit(writer.write_table, first)
        for group in groups:
            written.result()
            written = aside.submit(writer.write_table, group)
        written.result()
        writer.add_key_value_metadata(
            dict.fromkeys(clocks, b"") | {_UNREADABLE: b"%d" % sum(unreadable)}
        )


def _row_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    group: list[pa.Table] = []
    n_rows = 0
    for piece in pieces:
        group.append(piece)
        n_rows += len(piece)
        if n_rows >= _ROW_GROUP_ROWS:
            yield pa.concat_tables(group)
            group, n_rows = [], 0
    if group:
        yield pa.concat_tables(group)
