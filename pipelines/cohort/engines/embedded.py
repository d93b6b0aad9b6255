"""DuckDB, in this process, over ingested Parquet files."""

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from sqlglot import exp

from pipelines.cohort.engines.session import ROWS_AT_ONCE, Location
from pipelines.runtime.errors import UserError
from pipelines.sources.ingest import Facts

# A small dictionary holds the names, and is soon given up for times and values.
_QUICK_PARQUET = "COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false"


@dataclass(frozen=True)
class DuckDBSession:
    connection: duckdb.DuckDBPyConnection
    locations: Mapping[str, Location]
    scratch: Path
    facts: Facts

    def keep(self, name: str, statement: exp.Select) -> exp.Select:
        path = self.scratch / f"{name}.parquet"
        file = exp.Literal.string(str(path)).sql("duckdb")
        query = statement.sql("duckdb", copy=False)
        self.connection.execute(f"COPY ({query}) TO {file} ({_QUICK_PARQUET})")
        return exp.select("*").from_(_view(self.connection, f"kept_{name}", path))

    def run(self, statement: exp.Select) -> Iterator[pa.Table]:
        query = statement.sql("duckdb", copy=False)
        reader = self.connection.sql(query).to_arrow_reader(ROWS_AT_ONCE)
        yield reader.schema.empty_table()
        yield from (pa.table(batch) for batch in reader)


@contextmanager
def duckdb_session(files: Mapping[str, Path], facts: Facts) -> Iterator[DuckDBSession]:
    """The caller holds the lock on the files' folder."""
    # What does not fit in memory is patient data, and stays in the workspace.
    spill = next(iter(files.values())).with_name(".spill")
    settings: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": "750MB",
        "threads": min(os.cpu_count() or 1, 4),  # Each thread needs its share of that memory.
        "temp_directory": str(spill),
        "preserve_insertion_order": False,
        # It takes 50 million catalogued readings for 50, and would hold them in memory. So joins
        # run as written, and the SQL puts the smaller table on the right.
        "disabled_optimizers": "join_order,build_side_probe_side",
        "autoinstall_known_extensions": False,
    }
    with _emptied(spill), duckdb.connect(config=settings) as connection:
        # In a notebook without ipywidgets the bar is off already, and may not even be set.
        if connection.sql("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
            connection.execute("SET enable_progress_bar = false")
        # So that it works on while a piece of a result is being used.
        connection.execute("SET streaming_buffer_size = '64MB'")
        connection.execute("CREATE SCHEMA files")
        locations = {}
        for name, path in files.items():
            headings = {column: column for column in pq.read_schema(path).names}
            locations[name] = Location(_view(connection, name, path), headings)
        try:
            yield DuckDBSession(connection, locations, spill, facts)
        except (duckdb.IOException, duckdb.OutOfMemoryException):
            raise UserError(
                f"DuckDB ran out of room in {spill.parent}, or could not read from it. "
                "Free some space, and run this again."
            ) from None


def _view(connection: duckdb.DuckDBPyConnection, name: str, path: Path) -> exp.Table:
    file = exp.Literal.string(glob.escape(str(path))).sql("duckdb")
    connection.execute(f"CREATE OR REPLACE VIEW files.{name} AS FROM read_parquet({file})")
    return exp.table_(name, db="files")


@contextmanager
def _emptied(folder: Path) -> Iterator[None]:
    """Before as well as after, since a run may have been killed."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
