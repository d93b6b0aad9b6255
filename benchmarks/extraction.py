"""Time a cold `earlyward extract` of both tasks against merely unzipping its chart events.

    python benchmarks/extraction.py FOLDER...

Each folder holds MIMIC-III as gzipped CSV. Run it on a machine that is otherwise idle.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EARLYWARD = Path(sys.executable).with_name("earlyward")


def measure(*command: str | Path) -> tuple[float, float]:
    """Its seconds on the clock, and its peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e9


def main(folders: list[Path]) -> None:
    print("| Source | gzip -dc | Cold extract | Ratio | Memory | A further study |")
    print("|---|---|---|---|---|---|")
    for folder in folders:
        unzip, _ = measure("gzip", "-dc", folder / "CHARTEVENTS.csv.gz")
        with tempfile.TemporaryDirectory() as workspace:
            extract = (EARLYWARD, "extract", "--source", folder, "--workspace", workspace)
            cold, memory = measure(*extract)
            further, _ = measure(*extract, "--task", "mortality", "--hours", "12")
        print(
            f"| {folder.name} | {unzip:.0f} s | {cold:.0f} s | {cold / unzip:.2f} "
            f"| {memory:.2f} GB | {further:.0f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
