"""Run the SQL on a ward's two data frames, in memory."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from pipelines.extraction.queries import Queries
from pipelines.extraction.request import Request
from pipelines.extraction.session import Location
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.columns import Damage, mixed_zones
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.frames import read_frame, require_frame
from pipelines.sources.formats.spelling import ARROW_TYPES
from pipelines.sources.formats.table import Table
from pipelines.sources.kinds.own_tables import OwnTables

_QUERIES = ("checked_stays", "first_stays", "live_readings", "checked_readings")


@dataclass
class LiveReader:
    request: Request

    def __post_init__(self) -> None:
        self._source = OwnTables(Folder(Path()))  # Only its tables and staging are used.
        self._statements: dict[str, list[str]] = {}
        self._zones: set[bool] = set()

    def read(self, stays: pd.DataFrame, events: pd.DataFrame, is_zoned: bool) -> list[pd.DataFrame]:
        """The results of `_QUERIES`. Times are in UTC if they state a zone, as all or none must."""
        zones, locations = self._zones | {is_zoned}, {}
        with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as connection:
            for table, frame in zip(
                self.request.tables(self._source), (stays, events), strict=True
            ):
                rows = self._typed(require_frame(table.name, frame), table)
                times = (each for each in rows.columns if pa.types.is_timestamp(each.type))
                zones |= {bool(each.type.tz) for each in times if each.null_count < len(each)}
                kinds = {name: ARROW_TYPES[table.columns[name]] for name in rows.column_names}
                connection.register(f"live_{table.name}", rows.cast(pa.schema(kinds)))
                locations[table.name] = Location(
                    exp.table_(f"live_{table.name}"), {n: n for n in kinds}
                )
            if len(zones) > 1:
                raise mixed_zones("the stays, the events and `now`")
            self._zones = zones
            return [
                connection.sql(each).to_arrow_table().to_pandas() for each in self._sql(locations)
            ]

    def _typed(self, frame: pd.DataFrame, table: Table) -> pa.Table:
        if frame.empty:
            needed = [name for name in table.columns if name not in table.optional]
            return pa.schema(
                {name: ARROW_TYPES[table.columns[name]] for name in needed}
            ).empty_table()
        try:
            return read_frame(frame, table, self.request.spelling)
        except Damage as damage:
            raise UserError(f"The data frame of {table.name} {damage}.") from None

    def _sql(self, locations: dict[str, Location]) -> list[str]:
        """Assembling it takes longer than running it."""
        key = str({name: sorted(each.headings) for name, each in locations.items()})
        if key not in self._statements:
            queries = Queries(self.request, self._source, locations)
            self._statements[key] = [queries.statement(name).sql("duckdb") for name in _QUERIES]
        return self._statements[key]
