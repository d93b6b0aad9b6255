"""A source that is a MIMIC build on PostgreSQL: where its tables are, and what can go wrong."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import psycopg2.errors
import psycopg2.extensions
import psycopg2.extras
import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlglot import exp

from pipelines.errors import UserError
from pipelines.sources.columns import Damage, find_columns
from pipelines.sources.layouts import MIMIC_III, MIMIC_IV, Layout, Table

# Unlike information_schema, the system catalogue also lists what the role may not read.
_TABLES = """
    SELECT nspname, relname, EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND lower(attname) = 'anchor_age'
    )
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
"""
# A foreign table changes without a write here, so a database with one is never unchanged.
_STATE = """
    SELECT CAST(txid_current_snapshot() AS text), pg_postmaster_start_time(),
        (SELECT clock_timestamp() FROM pg_foreign_table LIMIT 1)
"""
# Notice a silent network within a minute, however long a query may run.
_TIMEOUTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "3"}


class Column(NamedTuple):
    heading: str
    type_code: object


@dataclass(frozen=True)
class Database:
    url: str
    """It holds no password. That comes from PGPASSWORD or .pgpass."""
    layout: Layout
    locations: Mapping[str, tuple[str, str]]
    """The schema and the exact name of each table."""

    is_synthetic: ClassVar[bool] = False

    @classmethod
    def recognise(cls, url: str, schema: str | None) -> "Database":
        """`schema` may leave out MIMIC-IV's endings, `_hosp` and `_icu`."""
        builds: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        fourth = set()
        with _connect(url, "its list of tables") as connection:
            for space, name, has_anchor_age in connection.exec_driver_sql(_TABLES):
                build = _build_of(space)
                builds[build][name.lower()] = space, name
                if has_anchor_age and name.lower() == "patients":
                    fourth.add(build)
        build = _choose_build(url, builds, schema)
        return cls(url, MIMIC_IV if build in fourth else MIMIC_III, builds[build])

    def __str__(self) -> str:
        return self.url

    def has(self, table: Table) -> bool:
        return table.name in self.locations

    def state(self, tables: Sequence[Table]) -> object:
        """It stays the same only while nothing at all is written to the server."""
        with _connect(self.url, "its state") as connection:
            return str(connection.exec_driver_sql(_STATE).one())

    @contextmanager
    def connect(self, tables: Sequence[Table]) -> Iterator[sqlalchemy.Connection]:
        with _connect(self.url, ", ".join(table.name for table in tables)) as connection:
            yield connection

    def location(self, table: Table) -> exp.Table:
        if not self.has(table):
            raise UserError(f"{self.url} has no table {table.name}, which this study needs.")
        schema, name = self.locations[table.name]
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
            if probe.first() is None:
                raise Damage("has no rows. Load it first")
            positions = find_columns([each.heading for each in columns], table)
            return {column: columns[at] for column, at in positions.items()}
        except Damage as damage:
            raise UserError(f"The table {name} at {self.url} {damage}.") from None
        except DBAPIError as error:
            if not isinstance(error.orig, psycopg2.errors.InsufficientPrivilege):
                raise
            raise UserError(
                f"The role lacks permission to read {name} at {self.url}. Ask for USAGE on that "
                "schema and SELECT on its tables."
            ) from None


def _build_of(schema: str) -> str:
    return re.sub(r"(^|_)(hosp|icu)$", "", schema.lower())


def _choose_build(url: str, builds: Mapping[str, Mapping[str, object]], schema: str | None) -> str:
    names = {table.name for table in MIMIC_III.tables_for(set())}
    n_found = {
        build: len(names & tables.keys())
        for build, tables in builds.items()
        if schema is None or build == _build_of(schema)
    }
    most = max(n_found.values(), default=0)
    if most == 0:
        where = f"The schema {schema} at {url}" if schema else url
        raise UserError(f"{where} has none of MIMIC's tables: {', '.join(sorted(names))}.")
    best = sorted(build for build, n in n_found.items() if n == most)
    if len(best) > 1:
        raise UserError(f"{url} holds MIMIC in {' and '.join(best)}. Choose one with --schema.")
    return best[0]


@contextmanager
def _connect(url: str, reading: str) -> Iterator[sqlalchemy.Connection]:
    try:
        connection = _engine(url).connect()
    except DBAPIError as error:
        reason = " ".join(str(error.orig).split())
        raise UserError(
            f"Could not connect to {url}: {reason} Check the address, and the password in the "
            "URL, PGPASSWORD or .pgpass."
        ) from None
    psycopg2.extensions.set_wait_callback(psycopg2.extras.wait_select)  # Ctrl-C ends a query.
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
    finally:
        psycopg2.extensions.set_wait_callback(None)


def _engine(url: str) -> sqlalchemy.Engine:
    try:
        parsed = sqlalchemy.make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise UserError("A database's URL must read postgresql://USER@HOST:PORT/DATABASE")
    options = {"application_name": "earlyward", **_TIMEOUTS, **parsed.query}
    return sqlalchemy.create_engine(
        parsed.set(drivername="postgresql+psycopg2", query=options), poolclass=sqlalchemy.NullPool
    )
