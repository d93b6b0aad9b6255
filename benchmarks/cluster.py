"""Extract on a Spark master with two workers, all on loopback, and compare with DuckDB.

    python benchmarks/cluster.py FOLDER

The folder holds MIMIC-III as gzipped CSV. Both engines read a Parquet copy of it.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import pandas as pd

BIN = Path(sys.executable).parent
LOOPBACK = "127.0.0.1"
TABLES = ("PATIENTS", "ADMISSIONS", "ICUSTAYS", "CHARTEVENTS")


def as_parquet(source: Path, folder: Path) -> None:
    for table in TABLES:
        rows = duckdb.read_csv(source / f"{table}.csv.gz", all_varchar=True, quotechar='"')
        types = {
            name: "TIMESTAMP" if name.lower().endswith(("time", "dob")) else "DOUBLE"
            for name in rows.columns
            if name.lower().endswith(("time", "dob", "valuenum"))
        } | {name: "BIGINT" for name in rows.columns if name.lower().endswith(("id", "error"))}
        typed = ", ".join(f"CAST({n} AS {types.get(n, 'TEXT')}) AS {n}" for n in rows.columns)
        rows.select(typed).to_parquet(str(folder / f"{table}.parquet"))


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://{LOOPBACK}:{port}"
    worker = ["worker.Worker", master, "--cores", "1", "--memory", "2g", "--work-dir", str(folder)]
    with ExitStack() as running:
        for role, *options in ["master.Master", "--port", str(port)], worker, worker:
            process = subprocess.Popen(
                [
                    BIN / "spark-class",
                    f"org.apache.spark.deploy.{role}",
                    *options,
                    "-h",
                    LOOPBACK,
                    "--webui-port",
                    "0",
                ],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            running.enter_context(process)
            running.callback(process.terminate)
            time.sleep(6)
        yield master


def extract(source: Path, workspace: Path, *flags: str) -> list[pd.DataFrame]:
    started = time.perf_counter()
    command = [BIN / "earlyward", "extract", "--task", "mortality", "--source", source]
    subprocess.run(
        [*command, "--workspace", workspace, *flags], check=True, stdout=subprocess.DEVNULL
    )
    print(f"{workspace.name}: {time.perf_counter() - started:.0f} s", flush=True)
    study = workspace / "studies/mortality-thesis"
    return [pd.read_parquet(study / f"{name}.parquet") for name in ("cohort", "hourly")]


def main(source: Path) -> None:
    os.environ |= {
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        as_parquet(source, folder)
        expected = extract(folder, folder / "DuckDB")
        with cluster(folder / "work") as master:
            found = extract(folder, folder / "Spark", "--engine", "spark", "--spark-master", master)
    for pair in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(*pair, rtol=1e-12)
    print(f"The same {len(found[0]):,} stays and {len(found[1]):,} hourly values")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
