"""A folder with a file for each table, and how those files are read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.sources.formats import csv_file, parquet_file
from pipelines.sources.formats.columns import Damage
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.spelling import ARROW_TYPES, Spelling
from pipelines.sources.formats.table import UNREAD_ROWS, Table

SYNTHETIC_MARKER = "SYNTHETIC.txt"
ENDINGS = (".csv", ".csv.gz", ".tsv", ".parquet")

_IMPOSTORS = {
    (b"<!doctype", b"<html", b"<head", b"<?xml"): "is a web page, probably a login page, "
    "in place of the data. Sign in and download it again",
    (b"\xff\xfe", b"\xfe\xff"): "is in UTF-16. Save it as CSV in UTF-8",
    (b"version https://git-lfs",): "is a Git LFS pointer in place of the data. Run `git lfs pull`",
}


@dataclass(frozen=True)
class Folder(Place):
    path: Path

    endings: ClassVar[tuple[str, ...]] = ENDINGS

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_synthetic(self) -> bool:  # type: ignore[override]
        return (self.path / SYNTHETIC_MARKER).exists()

    def has(self, table: Table) -> bool:
        return self.path.is_dir() and bool(self._candidates(table))

    def state(self, tables: Sequence[Table]) -> object:
        """It changes whenever one of the tables' files is written."""
        stats = [path.stat() for table in tables for path in self.files(table)]
        return [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats]

    def files(self, table: Table) -> list[Path]:
        """A table's one file, or the parts in its folder of Parquet files."""
        match self._candidates(table):
            case [path]:
                return parquet_file.parts(path) if path.is_dir() else [path]
            case []:
                raise UserError(
                    f"{self.path} has no file for the table {table.name}, which this study needs. "
                    f"It may end in {', '.join(self.endings)}, in either letter case."
                )
            case several:
                names = " and ".join(path.name for path in several)
                raise UserError(f"{self.path} holds {table.name} as {names}. Keep only one there.")

    def headings(self, table: Table) -> list[str]:
        path = self.files(table)[0]
        with reading(path):
            return (parquet_file if is_parquet(path) else csv_file).read_headings(path, table)

    def in_place(self, table: Table) -> parquet_file.InPlace | None:
        """An event table that a cluster can read without this machine's help."""
        paths = self.files(table)
        if not (table.is_events and is_parquet(paths[0])):
            return None
        with reading(paths[0]):
            return parquet_file.in_place(paths, table)

    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        """Yield a table's typed rows, or say what is wrong with its file."""
        paths, n_rows, columns = self.files(table), 0, None
        counts_unread = UNREAD_ROWS in table.derived
        for index, path in enumerate(paths):
            with reading(path):
                share = portion(progress, index, 1, len(paths))
                for rows in self.read_file(path, table, spelling, share):
                    columns = columns or rows.column_names
                    if rows.column_names != columns:
                        raise Damage(f"has other columns than {paths[0].name}. Export it again")
                    n_rows += rows[UNREAD_ROWS].null_count if counts_unread else len(rows)
                    yield rows
                if n_rows == 0 and path == paths[-1] and table.may_be_empty:
                    names = columns or table.columns
                    yield pa.schema({n: ARROW_TYPES[table.columns[n]] for n in names}).empty_table()
                elif n_rows == 0 and path == paths[-1]:
                    which = " of any catalogued variable" if table.itemids else ""
                    raise Damage(f"has a header but no rows{which}. Download or export it again")

    def read_file(
        self, path: Path, table: Table, spelling: Spelling, progress: Progress
    ) -> Iterator[pa.Table]:
        reader = parquet_file if is_parquet(path) else csv_file
        return reader.read_rows(path, table, spelling, progress)

    def _candidates(self, table: Table) -> list[Path]:
        modules = [path for path in self.path.iterdir() if path.name.lower() in table.folders]
        return sorted(
            path
            for folder in (self.path, *filter(Path.is_dir, modules))
            for path in folder.iterdir()
            if path.name.lower() in {table.name + ending for ending in self.endings}
            or (path.name.lower() == table.name and any(path.rglob("*.parquet")))
        )


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name to any damage that is found in it."""
    try:
        if path.is_file():
            _refuse_impostor(path)
        yield
    except Damage as damage:
        raise UserError(f"{path} {damage}.") from None


def _refuse_impostor(path: Path) -> None:
    """Name what a failed download usually leaves in a file's place."""
    with path.open("rb") as file:
        start = file.read(256).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not start and path.stat().st_size < 256:
        raise Damage("is empty. Download or export it again")
    for beginnings, what in _IMPOSTORS.items():
        if start.startswith(beginnings):
            raise Damage(what)
