"""A table that a mapping names, in any format, read piece by piece under its own headings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.mapping import Rows
from pipelines.config.names import nearest, plain_name
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.sources.formats import csv_file, excel_file, parquet_file
from pipelines.sources.formats.clocks import Unclear
from pipelines.sources.formats.columns import ROW, Damage
from pipelines.sources.formats.folder import is_parquet
from pipelines.sources.formats.spelling import BadCell, Spelling, unchunked
from pipelines.sources.formats.table import TEXT, TIME, Kind, Table

if TYPE_CHECKING:
    from pipelines.sources.formats.database import Database


@dataclass(frozen=True)
class Piece:
    """Some rows as they are stored. A cell that cannot be read is named by its row and column."""

    cells: pa.Table
    spelling: Spelling
    title: str

    def __len__(self) -> int:
        return len(self.cells)

    def filter(self, rows: object) -> "Piece":
        return Piece(self.cells.filter(rows), self.spelling, self.title)

    def take(self, rows: object) -> "Piece":
        return Piece(self.cells.take(rows), self.spelling, self.title)

    def raw(self, heading: str) -> pa.ChunkedArray:
        return self.cells[plain_name(heading)]

    def typed(self, heading: str, kind: Kind, cells: pa.Array | None = None) -> pa.Array:
        column = self.raw(heading).combine_chunks() if cells is None else cells
        try:
            found = self.spelling.read(
                pa.chunked_array([parquet_file.readable(column, heading, kind)]), kind
            )
        except BadCell as bad:
            row = self.cells[ROW][bad.index].as_py()
            raise UserError(f"{self.title} row {row:,}, column {heading}, {bad}.") from None
        return unchunked(found)

    def times(self, headings: Sequence[str], unclear: Unclear = "drop") -> pa.Array:
        piece = replace(self, spelling=replace(self.spelling, unclear=unclear))
        return piece.typed(" and ".join(headings), TIME, self._time_cells(headings))

    def is_date(self, headings: Sequence[str]) -> pa.Array:
        return self.spelling.is_date(pa.chunked_array([self._time_cells(headings)]))

    def _time_cells(self, headings: Sequence[str]) -> pa.Array:
        if len(headings) == 1:
            return self.raw(headings[0]).combine_chunks()
        day, clock = (self.typed(each, TEXT) for each in headings)
        day = pc.replace_substring_regex(day, r"[T ]00:00:00(\.0+)?$", "")
        clock = pc.replace_substring_regex(clock, r"^(\d?\d)[.h]?(\d\d)$", r"\1:\2")
        return pc.binary_join_element_wise(day, clock, " ")


@dataclass(frozen=True)
class Sheet:
    rows: Rows
    folder: Path
    databases: Sequence["Database"] = ()
    """The schemas to look in, if the source is a database."""

    def paths(self) -> list[Path]:
        if self.databases:
            return []
        path = self._path
        return parquet_file.parts(path) if path.is_dir() else [path]

    def pieces(
        self, kinds: Mapping[str, Kind], spelling: Spelling, progress: Progress
    ) -> Iterator[Piece]:
        """With these headings, of the rows that `where` keeps."""
        kinds = dict.fromkeys(self.rows.where, TEXT) | dict(kinds)
        columns = {plain_name(heading): kind for heading, kind in kinds.items()}
        table = Table(self.rows.table, columns, encoding=self.rows.encoding, is_raw=True)
        with self._named():
            headings = self._headings(table)
            for heading in kinds:
                if plain_name(heading) not in map(plain_name, headings):
                    raise Damage(
                        f"has no column {heading!r}.{nearest(heading, headings)}".rstrip(".")
                    )
            for cells in self._read(table, progress):
                is_text = {name: pa.types.is_string(cells[name].type) for name in columns}
                spelling = spelling.settled_by(
                    cells.select([n for n in columns if is_text[n]]), columns
                )
                piece = Piece(cells, spelling, self.rows.table)
                for heading, patterns in self.rows.where.items():
                    pattern = "|".join(
                        ".*".join(map(re.escape, each.split("*"))) for each in patterns
                    )
                    texts = piece.typed(heading, TEXT)
                    piece = piece.filter(
                        pc.match_substring_regex(texts, f"^({pattern})$", ignore_case=True)
                    )
                yield piece

    def headings(self, among: str) -> list[str]:
        """Of the row that has the heading `among`."""
        table = Table(self.rows.table, {plain_name(among): TEXT}, encoding=self.rows.encoding)
        with self._named():
            return self._headings(replace(table, is_raw=True))

    def _headings(self, table: Table) -> list[str]:
        if self.databases:
            database, name = self._in_database
            return database.listed[name].headings
        path = self.paths()[0]
        if path.suffix.lower() in excel_file.ENDINGS:
            return excel_file.find_header(excel_file.first_rows(path, self._sheet), table.columns)[
                1
            ]
        return (parquet_file if is_parquet(path) else csv_file).read_headings(path, table)

    def _read(self, table: Table, progress: Progress) -> Iterator[pa.Table]:
        if self.databases:
            database, name = self._in_database
            yield from database.read_cells(Table(name, table.columns, may_be_empty=True))
        for index, path in enumerate(paths := self.paths()):
            share = portion(progress, index, 1, len(paths))
            if path.suffix.lower() in excel_file.ENDINGS:
                yield from excel_file.read_cells(path, self._sheet, table, share)
            else:
                yield from (parquet_file if is_parquet(path) else csv_file).read_rows(
                    path, table, Spelling(), share
                )

    @property
    def _sheet(self) -> str:
        return self.rows.table.partition("#")[2]

    @property
    def _path(self) -> Path:
        name = self.rows.table.partition("#")[0]
        if (path := self.folder / name).suffix.lower() == ".xls":
            raise UserError(f"{name} is in Excel's old format. Save it as .xlsx.")
        beside = [each.name for each in path.parent.glob("[!.]*")]
        if (
            path.name not in beside
            and len(alike := [n for n in beside if n.lower() == path.name.lower()]) == 1
        ):
            return path.with_name(alike[0])
        if not path.exists():
            raise UserError(
                f"{self.folder} has no {name!r}, which the mapping names.{nearest(name, beside)}"
            )
        return path

    @property
    def _in_database(self) -> tuple["Database", str]:
        schema, _, name = self.rows.table.lower().rpartition(".")
        found = [
            each
            for each in self.databases
            if name in each.listed and schema in ("", each.listed[name].schema.lower())
        ]
        if len(found) > 1:
            raise UserError(f"Several schemas have a table {name}. Write it as SCHEMA.{name}.")
        if not found:
            names = [each for database in self.databases for each in database.listed]
            raise UserError(f"The database has no table {self.rows.table!r}.{nearest(name, names)}")
        return found[0], name

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except Damage as damage:
            hint = ", or state its `encoding` in the mapping" * ("UTF-8" in str(damage))
            raise UserError(f"{self.rows.table} {damage}{hint}.") from None
