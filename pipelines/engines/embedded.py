"""DuckDB, in this process, over ingested Parquet files."""

import glob
from collections.abc import Mapping
from pathlib import Path

import duckdb
import pandas as pd
from sqlglot import exp


def run_on_duckdb(statement: exp.Select, tables: Mapping[str, Path], spill: Path) -> pd.DataFrame:
    settings: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": "1GB",
        "temp_directory": str(spill),  # Patient data stay in the workspace.
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false; CREATE SCHEMA raw")
        for name, path in tables.items():
            file = exp.Literal.string(glob.escape(str(path))).sql("duckdb")
            connection.execute(f"CREATE VIEW raw.{name} AS FROM read_parquet({file})")
        return connection.sql(statement.sql("duckdb")).to_arrow_table().to_pandas()
