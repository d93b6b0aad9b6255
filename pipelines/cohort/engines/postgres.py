"""PostgreSQL: the SQL runs on the server, and only its results travel."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import sqlalchemy
from sqlglot import exp

from pipelines.cohort.engines.session import Location
from pipelines.sources.formats.columns import mixed_zones
from pipelines.sources.formats.database import Database
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.table import Table
from pipelines.sources.ingest import Facts

_BATCH_ROWS = 50_000
_TIMESTAMP, _ZONED_TIMESTAMP = 1114, 1184
_ARROW_TYPES: dict[object, pa.DataType] = {  # By PostgreSQL's own numbers for its types.
    16: pa.bool_(),
    20: pa.int64(),
    23: pa.int32(),
    25: pa.string(),
    701: pa.float64(),
    _TIMESTAMP: pa.timestamp("us"),
}
_SETTINGS = """
    SET LOCAL TIME ZONE 'UTC';
    SET LOCAL work_mem = '256MB';
    -- Every query reads whole tables and every row of its result. A poor estimate of a join's
    -- size would otherwise choose a plan that takes days.
    SET LOCAL enable_nestloop = off;
    SET LOCAL cursor_tuple_fraction = 1;
    SET LOCAL jit = off
"""


@dataclass(frozen=True)
class PostgresSession:
    connection: sqlalchemy.Connection
    locations: Mapping[str, Location]
    facts: Facts
    keep = None

    def run(self, statement: exp.Select) -> Iterator[pa.Table]:
        options = {"stream_results": True, "max_row_buffer": _BATCH_ROWS, "no_parameters": True}
        result = self.connection.exec_driver_sql(
            statement.transform(_as_postgres_has_it).sql("postgres"), None, options
        )
        schema = pa.schema(
            {name: _ARROW_TYPES[code] for name, code, *_ in result.cursor.description}
        )
        yield schema.empty_table()
        for rows in result.partitions(_BATCH_ROWS):
            yield pa.table(list(zip(*rows, strict=True)), schema=schema)


def _as_postgres_has_it(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.RegexpExtract):  # SUBSTRING takes a pattern in every version.
        return exp.Anonymous(this="SUBSTRING", expressions=[node.this, node.expression])
    if isinstance(node, exp.Explode):  # A series is rows already.
        return node.this
    return node


@contextmanager
def postgres_session(database: Place, tables: Sequence[Table]) -> Iterator[PostgresSession]:
    """All statements see the database at one moment, whatever is written to it meanwhile."""
    assert isinstance(database, Database)
    with database.connect(tables) as connection:
        connection.exec_driver_sql(_SETTINGS)
        locations, types = {}, set()
        for table in tables:
            columns = database.columns(connection, table)
            headings = {name: column.heading for name, column in columns.items()}
            locations[table.name] = Location(database.location(table), headings)
            types |= {column.type_code for column in columns.values()}
        if {_TIMESTAMP, _ZONED_TIMESTAMP} <= types:
            raise mixed_zones(database)
        yield PostgresSession(connection, locations, Facts(_ZONED_TIMESTAMP in types))
