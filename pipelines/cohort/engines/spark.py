"""Spark, here or on a cluster. Event tables are read where they lie, and only results return."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from sqlglot import exp

from pipelines.cohort.engines.session import Location
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.parquet_file import InPlace
from pipelines.sources.formats.spelling import NO_NAMES
from pipelines.sources.formats.table import Kind, Table
from pipelines.sources.ingest import Facts

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",  # Or daylight saving would move timestamps.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # Or id 007 would be 7.
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",  # Its messages can quote a value.
}
_ON_THIS_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": "8",
}


@dataclass(frozen=True)
class SparkSqlSession:
    spark: "SparkSession"
    locations: Mapping[str, Location]
    facts = Facts()

    def keep(self, name: str, statement: exp.Select) -> exp.Select:
        """On the workers. Spark would otherwise plan and run it again wherever it is used."""
        self._frame(statement).localCheckpoint().createOrReplaceTempView(f"kept_{name}")
        return exp.select("*").from_(f"kept_{name}")

    def run(self, statement: exp.Select) -> Iterator[pa.Table]:
        rows = self._frame(statement).toArrow()
        # Some of Spark's functions give a time the session's zone, which is UTC.
        zoneless = {
            each.name: pa.timestamp("us") if pa.types.is_timestamp(each.type) else each.type
            for each in rows.schema
        }
        yield rows.cast(pa.schema(zoneless))

    def _frame(self, statement: exp.Select) -> "DataFrame":
        for each in statement.find_all(exp.CTE):  # Spark has no such hint.
            each.set("materialized", None)
        return self.spark.sql(statement.sql("spark"))


def require_spark() -> None:
    try:
        import pyspark  # noqa: F401
    except ImportError:
        raise UserError(
            'Spark is an optional extra. In Earlyward\'s checkout, run: pip install ".[spark]"'
        ) from None
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise UserError(
            "Spark needs Java 17 or later, on the PATH or in JAVA_HOME. "
            "On Debian: apt install default-jre-headless"
        )


@contextmanager
def spark_session(
    master: str,
    tables: Sequence[Table],
    files: Mapping[str, InPlace | Path],
    private_folder: Path,
) -> Iterator[SparkSqlSession]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    with tempfile.TemporaryDirectory(".spark", ".", private_folder, True) as scratch:
        try:
            with _started(master, scratch) as spark:
                locations = {}
                for table in tables:
                    name, file = table.key, files[table.key]
                    frame = (
                        _send(spark, table, file)
                        if isinstance(file, Path)
                        else _read(spark, table, file)
                    )
                    frame.createOrReplaceTempView(view := f"source_{name}")
                    locations[name] = Location(
                        exp.table_(view), {each: each for each in frame.columns}
                    )
                yield SparkSqlSession(spark, locations)
        except (Py4JError, PySparkException) as error:
            # Only the error's class is passed on, since its text can quote a value.
            kind = re.search(r"\[([A-Z][A-Z_.]+)\]", str(error))
            raise UserError(
                f"Spark at {master} failed ({kind[1] if kind else type(error).__name__}). Check "
                "that it can be reached and has this version of Spark and Java 17 or later, and "
                "that every worker can read the source's files, whole, at the same path."
            ) from None


@contextmanager
def _started(master: str, scratch: str) -> Iterator["SparkSession"]:
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    log = logging.getLogger("SQLQueryContextLogger")
    settings = {**_SETTINGS, "spark.sql.warehouse.dir": scratch}
    if master.startswith("local"):
        settings |= {**_ON_THIS_MACHINE, "spark.local.dir": scratch}
    conf = SparkConf().setMaster(master).setAppName("earlyward").setAll(list(settings.items()))
    gateway = SparkContext._gateway or launch_gateway(conf, {"stderr": subprocess.DEVNULL})
    was_disabled, log.disabled = log.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            with SparkSession(SparkContext(conf=conf, gateway=gateway)) as spark:
                yield spark
    finally:
        log.disabled = was_disabled


def _read(spark: "SparkSession", table: Table, files: InPlace) -> "DataFrame":
    """Tidy the columns as ingest would."""
    from pyspark.sql import functions as f

    reader = spark.read.option("basePath", str(files.root)) if files.root else spark.read
    frame = reader.parquet(*map(_literally, files.paths))
    columns = []
    for name, heading in files.headings.items():
        column, kind = f.col(f"`{heading}`"), table.columns[name]
        if kind is Kind.TIME and dict(frame.dtypes)[heading] == "bigint":
            column = f.timestamp_micros(f.expr(f"`{heading}` DIV 1000"))
        elif kind is Kind.NAME:
            words = f.lower(f.regexp_replace(column, r"^\s+|\s+$", ""))
            column = f.when(~words.isin(*NO_NAMES), f.regexp_replace(words, r"[\s_-]+", "_"))
        elif kind in (Kind.NUMBER, Kind.RESULT):
            column = f.when(~f.isnan(column.cast("double")), column)
        elif kind is Kind.BOUND:  # Its column holds numbers.
            column = f.lit(0)
        elif kind is Kind.ID:
            column = f.trim(column.cast("string"))
        columns.append(column.alias(name))
    return frame.select(columns)


def _send(spark: "SparkSession", table: Table, path: Path) -> "DataFrame":
    """Small tables go from here, so that the workers need no right to the workspace."""
    if table.is_events:
        return spark.read.parquet(_literally(path))
    return spark.createDataFrame(pq.read_table(path))


def _literally(path: Path) -> str:
    return "file://" + re.sub(r"([\\*?\[\]{}])", r"\\\1", str(path))
