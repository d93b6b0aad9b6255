"""An export with a mapping is a hospital's own two tables, which are made as they are read."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from pipelines.config.mapping import Mapping, Rows
from pipelines.config.tasks import Task, task_of_column
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion, unwatched
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.sheet import Sheet
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import TIME, Table
from pipelines.sources.kinds.own_tables import OwnTables, with_times_of_day
from pipelines.sources.mapped.events import read_events
from pipelines.sources.mapped.stays import read_stays
from pipelines.sources.source import Origin

if TYPE_CHECKING:
    from pipelines.sources.formats.database import Database


@dataclass(frozen=True)
class MappedPlace(Folder):
    file: Path
    databases: Sequence["Database"] = ()

    @cached_property
    def mapping(self) -> Mapping:
        return Mapping.read(self.file)

    def has(self, table: Table) -> bool:
        return True

    def files(self, table: Table) -> list[Path]:
        return [
            self.file,
            *(path for part in self.mapping.parts() for path in self.sheet(part).paths()),
        ]

    def headings(self, table: Table) -> list[str]:
        return self.mapping.stays.tasks

    def state(self, tables: Sequence[Table]) -> object:
        return super().state(tables), self._database_state

    def has_its_stays(self) -> bool:
        stays = self.mapping.stays
        try:
            pieces = self.sheet(stays).pieces(
                dict.fromkeys(stays.start_time, TIME), Spelling(), unwatched
            )
            return next(pieces, None) is not None
        except UserError:
            return False

    def sheet(self, rows: Rows) -> Sheet:
        return Sheet(rows, self.path, self.databases)

    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        stays = partial(read_stays, self.mapping.stays, sheet_of=self.sheet, spelling=spelling)
        if not table.is_events:
            frame = stays(table.renamed.get("label"))
            yield pa.Table.from_pandas(
                frame.filter(list(table.columns)), preserve_index=False
            ).replace_schema_metadata()
            return
        parts, is_strict, n_rows = self.mapping.events, table.only_for == "training", 0
        for index, events in enumerate(parts):
            share = portion(progress, index, 1, len(parts))
            pieces = read_events(
                events, self.sheet(events), cache(partial(stays, None)), spelling, is_strict, share
            )
            for rows in with_times_of_day(pieces, events.table):
                n_rows += len(rows)
                yield rows
        if n_rows == 0:
            raise UserError(f"The tables that {self.file} names have no events.")

    @cached_property
    def _database_state(self) -> object:
        """Taken once, or a busy server would seem to change under every reading."""
        return [(str(each), each.state([])) for each in self.databases[:1]]


class Mapped(OwnTables):
    place: MappedPlace

    title = "a hospital's own export"
    staging = ("own_tables", "mapped")
    tables = (
        OwnTables.tables[0],
        replace(OwnTables.tables[1], columns={**OwnTables.tables[1].columns, "known": TIME}),
    )

    @property
    def origin(self) -> Origin:
        return replace(super().origin, mapping=self.place.file.read_text(encoding="utf-8-sig"))

    def tasks(self) -> list[Task]:
        return list(map(task_of_column, self.place.mapping.stays.tasks))

    def tables_for(self, needs: Set[str], task: Task | None) -> list[Table]:
        stays, events = super().tables_for(needs, task)
        return [stays, replace(events, only_for="training" if task else "")]
