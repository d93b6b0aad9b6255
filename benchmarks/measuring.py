"""The time and memory of a command, with all the processes that it starts."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

EARLYWARD = Path(sys.executable).with_name("earlyward")


def measure(*command: object, is_quiet: bool = False) -> tuple[float, float]:
    """Its seconds on the clock, and the most gigabytes that it and its workers held together."""
    started, peak = time.perf_counter(), 0
    output = subprocess.DEVNULL if is_quiet else None
    with psutil.Popen(list(map(str, command)), stdout=output) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - started, peak / 1e9
