"""Read each table of a source once into Parquet, and reuse that until its file changes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pydantic import BaseModel

from pipelines.errors import UserError
from pipelines.files import digest, replacing
from pipelines.progress import Progress, portion
from pipelines.sources.folder import Folder
from pipelines.sources.layouts import Table
from pipelines.sources.spelling import ARROW_TYPES, Spelling
from pipelines.sources.synthetic import write_synthetic
from pipelines.study import SYNTHETIC, Study
from pipelines.workspace import Workspace

_ROW_GROUP_ROWS = 2**19
_ZONED, _LOCAL = b"has_zoned_times", b"has_local_times"


class IngestedTable(BaseModel):
    file: str
    """Relative to the workspace, and named after the state of the file that it came from."""
    n_rows: int
    was_reused: bool


class Ingested(BaseModel):
    """What a study's later steps know of its source. They never touch the source itself."""

    source: str
    layout: str
    title: str
    is_synthetic: bool
    tables: dict[str, IngestedTable]

    @property
    def description(self) -> str:
        return f"synthetic data in the format of {self.title}" if self.is_synthetic else self.title

    @property
    def version(self) -> str:
        return digest(self.source, [table.file for table in self.tables.values()])


def open_source(source: str, workspace: Workspace) -> Folder:
    """Recognise a source. A relative path starts at the workspace."""
    if source != SYNTHETIC:
        return Folder.recognise(workspace.root / Path(source).expanduser())
    return Folder.recognise(write_synthetic(workspace.sources / SYNTHETIC))


def ingest(study: Study, workspace: Workspace, progress: Progress) -> Ingested:
    folder = open_source(study.source, workspace)
    layout = folder.layout
    spelling = Spelling(study.date_order, study.decimal_mark)
    tables = folder.tables_for(study.task)
    sizes = [folder.file(table).stat().st_size + 1 for table in tables]
    store = workspace.sources / digest(str(folder.path), spelling)
    ingested, zoned = {}, set()
    with FileLock(store / ".lock"):
        for index, table in enumerate(tables):
            share = portion(progress, sum(sizes[:index]), sizes[index], sum(sizes))
            path, was_reused = _ingest_table(folder, table, spelling, store, share)
            stored = pq.read_metadata(path)
            zoned |= {key for key in (_ZONED, _LOCAL) if key in stored.metadata}
            ingested[table.name] = IngestedTable(
                file=path.relative_to(workspace.root).as_posix(),
                n_rows=stored.num_rows,
                was_reused=was_reused,
            )
    if len(zoned) > 1:
        raise UserError(
            f"Some times in {folder.path} state a time zone and some do not, so they cannot be "
            "compared. Export them all the same way."
        )
    return Ingested(
        source=study.source,
        layout=layout.name,
        title=layout.title,
        is_synthetic=folder.is_synthetic,
        tables=ingested,
    )


def _ingest_table(
    folder: Folder, table: Table, spelling: Spelling, store: Path, progress: Progress
) -> tuple[Path, bool]:
    def target() -> Path:
        state = folder.file(table).stat()
        version = digest(table, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        return store / f"{table.name}.{version}.parquet"

    path = target()
    if path.exists():
        return path, True
    with replacing(path) as draft:
        _write(folder.read(table, spelling, progress), table, draft)
        if target() != path:
            raise UserError(f"{folder.file(table)} changed while it was read. Run this again.")
    # Earlier versions, and drafts that a killed run left.
    for outdated in {*store.glob(f"{table.name}.*"), *store.glob(".*.draft")} - {path}:
        outdated.unlink()
    return path, False


def _write(pieces: Iterable[pa.Table], table: Table, path: Path) -> None:
    """Store times without a zone, and note in the file's metadata whether they had one."""
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in table.columns.items()})

    def without_zones(writer: pq.ParquetWriter) -> Iterator[pa.Table]:
        clocks = set()
        for piece in pieces:
            for column in piece.columns:
                if pa.types.is_timestamp(column.type) and column.null_count < len(column):
                    clocks.add(_ZONED if column.type.tz else _LOCAL)
            yield piece.cast(schema)
        writer.add_key_value_metadata(dict.fromkeys(clocks, b""))

    with pq.ParquetWriter(path, schema) as writer:
        for group in _row_groups(without_zones(writer)):
            writer.write_table(group)


def _row_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    group: list[pa.Table] = []
    for piece in pieces:
        group.append(piece)
        if sum(map(len, group)) >= _ROW_GROUP_ROWS:
            yield pa.concat_tables(group)
            group = []
    if group:
        yield pa.concat_tables(group)
