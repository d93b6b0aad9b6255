"""An export with a mapping is a hospital's own two tables, which are made as they are read."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.mapping import Lookup, Mapping, Rows
from pipelines.config.names import plain_name
from pipelines.config.tasks import REGISTERED, Task
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion, unwatched
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.sheet import Sheet
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import FLAG, ID, TIME, Table
from pipelines.sources.kinds.own_tables import OWN_COLUMN, OwnTables, with_times_of_day
from pipelines.sources.mapped.events import read_events
from pipelines.sources.mapped.stays import read_lookup, read_stays
from pipelines.sources.source import Origin

if TYPE_CHECKING:
    from pipelines.sources.formats.database import Database

_REGISTER = Table(
    "register",
    {"subject_id": ID, "time": TIME, "is_date": FLAG},
    only_for="register",
    may_be_empty=True,
)
"""Every row of the table in which a task is looked up. The SQL fits them to the stays."""
_VERSIONS = ("event_id", "position", "is_blank")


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
        if table.name == _REGISTER.name:
            lookup = self.mapping.stays.others[table.renamed["time"]]
            assert isinstance(lookup, Lookup)
            rows = read_lookup(lookup, "onset", self.sheet(lookup), stays(None), spelling)
            yield _as_table(rows, table)
            return
        if not table.is_events:
            own = {
                key: (table.heading(key), kind)
                for key, kind in table.columns.items()
                if key.startswith(OWN_COLUMN)
            }
            yield _as_table(stays(table.renamed.get("label"), own=own), table)
            return
        parts, is_strict, n_rows = self.mapping.events, table.only_for == "training", 0
        unused = [] if any(each.event_id for each in parts) else [*_VERSIONS]
        listed = stays(None)
        for index, events in enumerate(parts):
            share = portion(progress, index, 1, len(parts))
            pieces = read_events(events, self.sheet(events), listed, spelling, is_strict, share)
            for rows in with_times_of_day(pieces, events.table, spelling.timezone):
                n_rows += len(rows)
                yield _with_own_ids(rows, index).drop_columns(unused)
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
    tables = (*OwnTables.tables, _REGISTER)

    @property
    def origin(self) -> Origin:
        return replace(super().origin, mapping=self.place.file.read_text(encoding="utf-8-sig"))

    def tasks(self) -> list[Task]:
        return list(map(self.task, self.place.mapping.stays.tasks))

    def own_columns(self) -> list[str]:
        stays = self.place.mapping.stays
        return list(map(plain_name, self.place.sheet(stays).headings(stays.subject_id)))

    def task(self, name: str) -> Task:
        task = super().task(name)
        is_looked_up = isinstance(self.place.mapping.stays.others.get(plain_name(name)), Lookup)
        return replace(task, given_in=REGISTERED) if is_looked_up else task

    def tables_for(self, needs: Set[str], task: Task | None) -> list[Table]:
        stays, events = super().tables_for(needs, task)
        events = replace(events, only_for="training" if task else "")
        name = stays.renamed.get("label", "")
        if not isinstance(self.place.mapping.stays.others.get(name), Lookup):
            return [stays, events]
        stays, _ = super().tables_for(needs, None)
        return [stays, events, replace(_REGISTER, renamed={"time": name})]


def _as_table(frame: pd.DataFrame, table: Table) -> pa.Table:
    columns = frame.filter(list(table.columns))
    return pa.Table.from_pandas(columns, preserve_index=False).replace_schema_metadata()


def _with_own_ids(rows: pa.Table, index: int) -> pa.Table:
    """Two tables may number their rows alike."""
    ids = pc.binary_join_element_wise(str(index), rows["event_id"], ":")
    return rows.set_column(rows.column_names.index("event_id"), "event_id", ids)
