"""Time a clinical study of about 3,000 stays, and then the same study with another `time_cost`.

python benchmarks/rerun.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from pipelines.sources.synthetic import write_synthetic
from pipelines.storage.workspace import Workspace

EARLYWARD = Path(sys.executable).with_name("earlyward")


def timed(workspace: Workspace, **settings: object) -> float:
    workspace.save_study("a", settings)
    started = time.perf_counter()
    command = [EARLYWARD, "run", "--study", "a", "--workspace", workspace.root]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source, opened = (
            write_synthetic(Path(folder, "source"), 3300),
            Workspace.open(Path(folder, "w")),
        )
        first = timed(opened, source=str(source), task="mortality", protocol="clinical")
        second = timed(opened, training={"time_cost": 0.25})
        n_stays = len(pd.read_parquet(opened.study_folder("a") / "cohort.parquet"))
    print(f"{n_stays:,} stays: {first:.0f} s, then {second:.0f} s, which is {second / first:.2f}")
