"""Run the SQL on a ward's two data frames, in memory."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from pipelines.cohort.engines.session import Location
from pipelines.cohort.queries import Queries
from pipelines.cohort.request import Request
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.columns import Damage, mixed_zones
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.frames import read_frame, require_frame
from pipelines.sources.formats.spelling import ARROW_TYPES
from pipelines.sources.formats.table import Table
from pipelines.sources.kinds.own_tables import OwnTables

_Script = tuple[list[str], list[str]]
"""The statements that store what several results share, and then one for each result."""


@dataclass
class LiveReader:
    request: Request

    def __post_init__(self) -> None:
        self._source = OwnTables(Folder(Path()))  # Only its tables and staging are used.
        self._tables = self.request.tables(self._source)
        self._scripts: dict[tuple[tuple[str, ...], bool], _Script] = {}

    def read(
        self, stays: pd.DataFrame, events: pd.DataFrame, zones: set[bool]
    ) -> tuple[pa.Table, pa.Table, set[bool]]:
        """Both tables with every column, and `zones` with whether their times state a time zone.

        Times that state one come back in UTC, so all or none must.
        """
        found = []
        for table, frame in zip(self._tables, (stays, events), strict=True):
            rows = self._typed(require_frame(table.name, frame), table)
            times = (each for each in rows.columns if pa.types.is_timestamp(each.type))
            zones = zones | {bool(each.type.tz) for each in times if each.null_count < len(each)}
            columns = {
                name: (rows[name] if name in rows.column_names else pa.nulls(len(rows))).cast(
                    ARROW_TYPES[kind]
                )
                for name, kind in table.columns.items()
            }
            found.append(pa.table(columns))
        if len(zones) > 1 and not self.request.spelling.timezone:
            raise mixed_zones("the stays, the events and `now`")
        return found[0], found[1], zones

    def query(self, stays: pa.Table, events: pa.Table, *names: str) -> list[pa.Table]:
        """The results of those files of `sql/`, on tables that `read` gave."""
        # Told that there are no ids, DuckDB leaves the work on corrections out of its plan.
        has_ids = events["event_id"].null_count < len(events)
        with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as connection:
            for table, rows in zip(self._tables, (stays, events), strict=True):
                connection.register(f"live_{table.name}", rows)
            shared, statements = self._sql(names, has_ids)
            for each in shared:
                connection.execute(each)
            return [connection.sql(each).to_arrow_table() for each in statements]

    def _typed(self, frame: pd.DataFrame, table: Table) -> pa.Table:
        if frame.empty:
            return pa.table({})
        try:
            return read_frame(frame, table, self.request.spelling)
        except Damage as damage:
            raise UserError(f"The data frame of {table.name} {damage}.") from None

    def _sql(self, names: tuple[str, ...], has_ids: bool) -> _Script:
        """Assembling it takes longer than running it."""
        if (names, has_ids) not in self._scripts:
            locations = {
                each.name: Location(
                    exp.table_(f"live_{each.name}"),
                    {n: n for n in each.columns if has_ids or n != "event_id"},
                )
                for each in self._tables
            }
            shared = []

            def keep(name: str, statement: exp.Select) -> exp.Select:
                shared.append(f"CREATE TEMP TABLE kept_{name} AS {statement.sql('duckdb')}")
                return exp.select("*").from_(f"kept_{name}")

            queries = Queries(self.request, self._source, locations, keep if names[1:] else None)
            statements = [queries.statement(name).sql("duckdb") for name in names]
            self._scripts[names, has_ids] = shared, statements
        return self._scripts[names, has_ids]
