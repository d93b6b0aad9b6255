"""Tables on PostgreSQL: where they are, and what can go wrong."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import psycopg2.errors
import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlglot import exp

from pipelines.config.address import Address
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import ROW, Damage, find_columns, typed_rows
from pipelines.sources.formats.parquet_file import readable
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.spelling import ARROW_TYPES, Spelling
from pipelines.sources.formats.table import Table

# Unlike information_schema, the system catalogue also lists what the role may not read.
_TABLES = """
    SELECT nspname, relname, ARRAY(
        SELECT CAST(attname AS text) FROM pg_attribute
        WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    )
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
        AND nspname NOT IN ('pg_catalog', 'information_schema')
"""
# A foreign table changes without a write here, so a database with one is never unchanged.
_STATE = """
    SELECT CAST(txid_current_snapshot() AS text), pg_postmaster_start_time(),
        (SELECT clock_timestamp() FROM pg_foreign_table LIMIT 1)
"""
_BATCH_ROWS = 50_000
# Notice a silent network within a minute, however long a query may run.
_TIMEOUTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "3"}


class Column(NamedTuple):
    heading: str
    type_code: object


class Listed(NamedTuple):
    schema: str
    name: str
    headings: list[str]


@dataclass(frozen=True)
class Database(Place):
    address: Address
    listed: Mapping[str, Listed]
    schema: str = ""

    def __str__(self) -> str:
        return self.address.source

    def has(self, table: Table) -> bool:
        return table.name in self.listed

    def headings(self, table: Table) -> list[str]:
        return self.listed[table.name].headings

    def state(self, tables: Sequence[Table]) -> object:
        """It stays the same only while nothing at all is written to the server."""
        with _connect(self.address, "its state") as connection:
            return self.schema, str(connection.exec_driver_sql(_STATE).one())

    @contextmanager
    def connect(self, tables: Sequence[Table]) -> Iterator[sqlalchemy.Connection]:
        with _connect(self.address, ", ".join(table.name for table in tables)) as connection:
            yield connection

    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        """For a small table, or a few items. A study's own SQL runs on the server."""
        yield pa.schema({n: ARROW_TYPES[kind] for n, kind in table.columns.items()}).empty_table()
        for cells in self.read_cells(table):
            yield typed_rows(cells.drop_columns(ROW), table, spelling, first_row=1)

    def read_cells(self, table: Table) -> Iterator[pa.Table]:
        """As they are stored, with their rows' numbers."""
        with self.connect([table]) as connection:
            columns = {
                n: exp.column(c.heading, quoted=True)
                for n, c in self.columns(connection, table).items()
            }
            select = exp.select(*columns.values()).from_(self.location(table))
            if table.itemids:
                select = select.where(columns["itemid"].isin(*table.itemids))
            options, n_read = {"stream_results": True, "no_parameters": True}, 0
            for rows in connection.exec_driver_sql(
                select.sql("postgres"), None, options
            ).partitions(_BATCH_ROWS):
                cells = {
                    name: readable(pa.array(column), name, table.columns[name])
                    for name, column in zip(columns, zip(*rows, strict=True), strict=True)
                }
                yield pa.table(cells | {ROW: range(n_read + 1, n_read + 1 + len(rows))})
                n_read += len(rows)

    def location(self, table: Table) -> exp.Table:
        if not self.has(table):
            raise UserError(f"{self} has no table {table.name}, which this study needs.")
        schema, name, _ = self.listed[table.name]
        return exp.table_(name, db=schema, quoted=True)

    def columns(self, connection: sqlalchemy.Connection, table: Table) -> dict[str, Column]:
        """The table's own names and types, once it has proved readable and not empty."""
        location = self.location(table)
        name = f"{location.db}.{location.name}"
        try:
            probe = connection.exec_driver_sql(
                exp.select("*").from_(location).limit(1).sql("postgres"),
                execution_options={"no_parameters": True},
            )
            columns = [Column(*each[:2]) for each in probe.cursor.description]
            if probe.first() is None and not table.may_be_empty:
                raise Damage("has no rows. Load it first")
            positions = find_columns([each.heading for each in columns], table)
            return {column: columns[at] for column, at in positions.items()}
        except Damage as damage:
            raise UserError(f"The table {name} at {self} {damage}.") from None
        except DBAPIError as error:
            if not isinstance(error.orig, psycopg2.errors.InsufficientPrivilege):
                raise
            raise UserError(
                f"The role lacks permission to read {name} at {self}. Ask for USAGE on that "
                "schema and SELECT on its tables."
            ) from None


def schemas_at(address: Address) -> list[Database]:
    """Each schema, or the one that the address names. MIMIC-IV's modules count as one."""
    schemas: dict[str, dict[str, Listed]] = defaultdict(dict)
    with _connect(address, "its list of tables") as connection:
        for table in map(Listed._make, connection.exec_driver_sql(_TABLES)):
            schemas[_without_module(table.schema)][table.name.lower()] = table
    return [
        Database(address, tables, schema)
        for schema, tables in sorted(schemas.items())
        if schema == _without_module(address.schema or schema)
    ]


def _without_module(schema: str) -> str:
    return re.sub(r"(^|_)(core|hosp|icu)$", "", schema.lower())


@contextmanager
def _connect(address: Address, reading: str) -> Iterator[sqlalchemy.Connection]:
    url = address.source
    try:
        connection = _engine(address).connect()
    except DBAPIError as error:
        reason = " ".join(str(error.orig).split())
        raise UserError(
            f"Could not connect to {url}: {reason} Check the address, and the password in the "
            "URL, PGPASSWORD or .pgpass."
        ) from None
    try:
        with connection:
            yield connection.execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )
    except DBAPIError as error:
        # The server's own message can quote a value, so only the kind of fault is passed on.
        fault = re.sub(r"(?<=.)([A-Z])", r" \1", type(error.orig).__name__).lower()
        if error.connection_invalidated:
            raise UserError(
                f"The connection to {url} dropped while reading {reading}. Run this again."
            ) from None
        raise UserError(
            f"{url} refused a query on {reading}: {fault}. Check that the columns have MIMIC's "
            "types, and the server's time and space limits."
        ) from None


def _engine(address: Address) -> sqlalchemy.Engine:
    try:
        parsed = sqlalchemy.make_url(address.source)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise UserError("A database's URL must read postgresql://USER@HOST:PORT/DATABASE")
    options = {"application_name": "earlyward", **_TIMEOUTS, **parsed.query}
    parsed = parsed.set("postgresql+psycopg2", password=address.password or None, query=options)
    return sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool)
