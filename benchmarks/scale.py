"""An alarm study's time and memory. Run it on a machine that is otherwise idle.

    python benchmarks/scale.py speed FOLDER    Challenge 2019, against one plain LightGBM fit
    python benchmarks/scale.py size FOLDER     the same, and then 200,000 stays and 15 million hours

FOLDER holds training_setA and training_setB. The large study is made of altered copies of their
records, so its accuracy means nothing. It needs about 20 GB of disk in the temporary folder.
"""

import io
import re
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from isal import igzip
from measuring import EARLYWARD, measure

from pipelines import api
from pipelines.sources.formats.records import read_records

N_STAYS, N_MEASURED = 200_000, 34
_STAYS_AT_ONCE = 2000


def study(name: str, source: Path, root: Path) -> tuple[float, float]:
    """One repeat, from the files to the report: its seconds, and those for a million hours."""
    flags = "--source", source, "--study", name, "--protocol", "alarm", "--repeats", 1
    seconds, peak = measure(EARLYWARD, "run", *flags, "--workspace", root)
    cohort = api.results(name, workspace=root).cohort
    n_hours = (cohort["n_hours"] - cohort["first_hour"]).sum()
    print(f"{len(cohort):,} stays, {n_hours:,} hours: {seconds:.0f} s and {peak:.2f} GB")
    return seconds, seconds / n_hours * 1e6


def speed(folder: Path, root: Path) -> float:
    seconds, rate = study("challenge", folder, root)
    plain = plain_fit(api.results("challenge", workspace=root))
    print(f"One plain LightGBM fit on 150 columns: {plain:.0f} s. Ratio: {seconds / plain:.1f}")
    return rate


def plain_fit(found: api.StudyResults) -> float:
    """The seconds of 300 trees with default settings, on every core and all the study's hours."""
    table = found.hourly.pivot(index=["stay_id", "hour"], columns="variable", values="value")
    latest = table.groupby("stay_id").ffill()
    so_far = latest.groupby("stay_id")
    table = pd.concat([latest, so_far.cummin(), so_far.cummax(), so_far.diff(), table], axis=1)
    onset = found.cohort.set_index("stay_id")["onset_hour"][table.index.get_level_values(0)]
    targets = table.index.get_level_values(1) >= onset.to_numpy() - 6
    columns, started = np.ascontiguousarray(table.to_numpy()[:, :150]), time.perf_counter()
    lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(columns, targets)
    return time.perf_counter() - started


def size(folder: Path, root: Path) -> None:
    rate = speed(folder, root)
    write_copies(folder, root / "copies")
    _, large_rate = study("large", root / "copies", root)
    print(f"Time per hour, against Challenge 2019: {large_rate / rate:.2f}")
    flags = "--source", root / "copies", "--output", root / "risks.parquet", "--workspace", root
    seconds, peak = measure(EARLYWARD, "predict", "large", *flags)
    print(f"Predicting for them all: {seconds:.0f} s and {peak:.2f} GB")


def write_copies(folder: Path, target: Path) -> None:
    target.mkdir()
    sets = sorted(folder.glob("training_set*"))
    for number, path in enumerate(sets):
        texts = [text for _, text in read_records(path, re.compile(r".*\.psv"), float)]
        header, rng = texts[0].splitlines(keepends=True)[0], np.random.default_rng(number)
        records = [np.loadtxt(io.BytesIO(text), delimiter="|", skiprows=1) for text in texts]
        septic = np.array([each[-1, -1] == 1 for each in records])
        archive = target / f"{path.name.partition('.')[0]}.tar.gz"
        with igzip.open(archive, "wb", 1) as file, tarfile.open(fileobj=file, mode="w|") as tar:
            for first in range(0, N_STAYS // len(sets), _STAYS_AT_ONCE):
                befores = rng.choice(np.flatnonzero(~septic), _STAYS_AT_ONCE)
                afters = rng.integers(len(records), size=_STAYS_AT_ONCE)
                stays = [
                    _joined(records[a], records[b], rng)
                    for a, b in zip(befores, afters, strict=True)
                ]
                for at, text in enumerate(_as_text(stays), start=first):
                    member = tarfile.TarInfo(f"p{number}{at:06d}.psv")
                    member.size = len(header + text)
                    tar.addfile(member, io.BytesIO(header + text))


def _joined(before: np.ndarray, after: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A stay without sepsis goes on as another stay, and each value moves by a percent or so."""
    rows = np.concatenate([before, after])
    rows[:, :N_MEASURED] *= rng.uniform(0.98, 1, (len(rows), N_MEASURED))
    rows[:, N_MEASURED:-2], rows[:, -2] = after[0, N_MEASURED:-2], np.arange(len(rows)) + 1
    return rows.round(2)


def _as_text(stays: list[np.ndarray]) -> list[bytes]:
    rows, text = np.concatenate(stays), io.BytesIO()
    table = pa.table({str(at): column for at, column in enumerate(rows.T)})
    pyarrow.csv.write_csv(
        table, text, pyarrow.csv.WriteOptions(include_header=False, delimiter="|")
    )
    lines = iter(text.getvalue().replace(b"nan", b"NaN").splitlines(keepends=True))
    return [b"".join(next(lines) for _ in stay) for stay in stays]


if __name__ == "__main__":
    part, folder = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "size": size}[part](Path(folder).resolve(), Path(scratch))
