"""Time and weigh a cold `earlyward extract`. Run it on a machine that is otherwise idle.

    python benchmarks/extraction.py thesis MIMIC   against merely unzipping the chart events
    python benchmarks/extraction.py aki MIMIC      an alarm's, against unzipping all that it reads
    python benchmarks/extraction.py cohort MIMIC   a study with a criterion, then with another
    python benchmarks/extraction.py sieve MIMIC    reading the chart events with it and without
    python benchmarks/extraction.py eicu DEMO      with vitalPeriodic at the full database's size

MIMIC holds MIMIC-III as gzipped CSV, and DEMO the eICU demo.
"""

import gzip
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from isal import igzip
from measuring import EARLYWARD, measure

from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request
from pipelines.config.address import Address
from pipelines.config.study import Study
from pipelines.sources.formats import csv_file
from pipelines.sources.recognition import open_source
from pipelines.storage.workspace import Workspace


def extract(source: Path, root: Path, *flags: str) -> tuple[float, float]:
    return measure(
        EARLYWARD, "extract", "--source", source, "--workspace", root, *flags, is_quiet=True
    )


def show(seconds: float, memory: float, *files: Path) -> None:
    unzip, _ = measure("gzip", "-dc", *files, is_quiet=True)
    print(f"{seconds:.0f} s and {memory:.2f} GB: {seconds / unzip:.2f} of gzip's {unzip:.0f} s")


def thesis(folder: Path, root: Path) -> None:
    show(*extract(folder, root, "--task", "mrsa"), folder / "CHARTEVENTS.csv.gz")
    print(f"A further study: {extract(folder, root, '--task', 'mortality')[0]:.0f} s")


def aki(folder: Path, root: Path) -> None:
    cost = extract(folder, root, "--task", "aki", "--protocol", "alarm")
    read = {path.name.split(".")[0].upper() for path in root.glob("sources/*/*.parquet")}
    show(*cost, *(folder / f"{name}.csv.gz" for name in read))


def cohort(folder: Path, root: Path) -> None:
    times = []
    for condition in "age >= 65", "age >= 50":
        criteria = {"include": [{"name": "Older", "where": condition}]}
        settings = {"task": "mortality", "protocol": "clinical", "cohort": criteria}
        Workspace.open(root).save_study("older", settings)
        times.append(extract(folder, root, "--study", "older")[0])
    print(f"{times[0]:.0f} s, then {times[1]:.0f} s, which is {times[1] / times[0]:.2f}")


def sieve(folder: Path, root: Path) -> None:
    source = open_source(Address(str(folder)), root)
    request = Request.of(Study(task="mortality"), source)
    for name, least in {"With": 0, "Without": sys.maxsize}.items():
        started = time.process_time()
        with (
            mock.patch.object(csv_file, "SIFT_FROM_BYTES", least),
            Reading(source, request, root / name, lambda share: None) as reading,
        ):
            reading.query("patients")
        print(f"{name} the sieve: {time.process_time() - started:.0f} CPU seconds")


def eicu(demo: Path, root: Path, n_copies: int = 90) -> None:
    """Each copy's stays and patients get ids of their own."""
    (source := root / "source").mkdir()
    for name in "vitalAperiodic", "nurseCharting":
        shutil.copy(demo / f"{name}.csv.gz", source)
    for name, ids in {"patient": (0, 1, -1), "vitalPeriodic": (1,)}.items():
        header, *lines = gzip.decompress((demo / f"{name}.csv.gz").read_bytes()).splitlines()
        marked = b"".join(_marked(line, ids) for line in lines)
        with igzip.open(source / f"{name}.csv.gz", "wb", compresslevel=1) as file:
            file.write(header + b"\n")
            for copy in range(n_copies):
                file.write(marked.replace(b"\1", b"%02d" % copy if copy else b""))
    seconds, memory = extract(source, root / "workspace", "--task", "mortality")
    print(f"{n_copies * len(lines):,} rows: {seconds:.0f} s and {memory:.2f} GB")


def _marked(line: bytes, positions: tuple[int, ...]) -> bytes:
    cells = line.split(b",")
    for position in positions:
        cells[position] = b"\1" + cells[position].strip(b'"').zfill(8)
    return b",".join(cells) + b"\n"


if __name__ == "__main__":
    part, folder = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        parts = {each.__name__: each for each in (thesis, aki, cohort, sieve, eicu)}
        parts[part](Path(folder).resolve(), Path(scratch))
