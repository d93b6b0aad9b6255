"""Interrupt a retraining in many ways, and check that nothing is lost.

    python benchmarks/faults.py [--kills 30] [--interrupts 4] [--small-disk FOLDER]

Each trial starts from a workspace with one model, whose source has since grown. After the fault,
the public files must be wholly the old run's or wholly the new one's, and the current model must
answer. The next run must then give an undisturbed run's metrics, as version 2, and leave no run
unfinished. `--small-disk` names an empty file system of about 50 MB, which is filled.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pipelines.api import predict
from pipelines.assets.launch import open_instance
from pipelines.sources.synthetic import write_synthetic
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace

EARLYWARD = Path(sys.executable).with_name("earlyward")
STUDY = "drill"
SETTINGS = {"task": "mortality", "hours": 4, "repeats": 2}
TRAINING = {"epochs": 10, "lambdas": [0.0, 0.05]}


def start(root: Path) -> subprocess.Popen[str]:
    """It returns once the command has loaded its libraries and is about to write."""
    run = subprocess.Popen(
        [EARLYWARD, "run", "--study", STUDY, "--workspace", root],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert run.stdout
    next((line for line in run.stdout if line.startswith("Study")), None)
    return run


def finish(run: subprocess.Popen[str]) -> int:
    """Its output ends only when its workers have gone too."""
    output, _ = run.communicate(timeout=300)
    assert "Traceback" not in output, output
    return run.returncode


def results(root: Path) -> tuple[str, int, int]:
    """The public metrics, the cohort's size, and the version that the report is of."""
    study = root / "studies" / STUDY
    report = (study / "report.html").read_bytes()
    [version] = [path for path in study.glob("models/*/report.html") if path.read_bytes() == report]
    n_stays = len(pd.read_parquet(study / "cohort.parquet"))
    return (study / "metrics.csv").read_text(), n_stays, int(version.parent.name)


def records(root: Path) -> set[str]:
    return {path.read_text() for path in root.glob("studies/*/assets/*.json")}


class Drill:
    def __init__(self, folder: Path) -> None:
        self.source, self.trained = folder / "source", folder / "trained"
        self.new_stays = write_synthetic(folder / "new stays", 40, seed=1)
        settings = {**SETTINGS, "source": str(self.source), "training": TRAINING}
        Workspace.open(self.trained).save_study(STUDY, settings)
        write_synthetic(self.source, 400)
        assert finish(start(self.trained)) == 0
        shutil.rmtree(self.source)
        write_synthetic(self.source, 500)
        undisturbed = shutil.copytree(self.trained, folder / "undisturbed", symlinks=True)
        run, started = start(undisturbed), time.monotonic()
        assert finish(run) == 0
        self.seconds = time.monotonic() - started
        self.old, self.new = results(self.trained), results(undisturbed)
        assert self.old[0] != self.new[0]

    def trial(self, name: str, fault: Callable[[Path], object], parent: Path | None = None) -> None:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            root = shutil.copytree(self.trained, Path(folder, "workspace"), symlinks=True)
            fault(root)
            found = results(root)
            assert found in (self.old, self.new)
            assert len(predict(STUDY, self.new_stays, workspace=root)) > 0
            n_done = len(records(root) - records(self.trained))
            assert finish(start(root)) == 0
            assert results(root) == self.new
            workspace = Workspace(root)
            assert len(Registry(workspace, STUDY).read().kept) == 2
            with open_instance(workspace, []) as instance:
                assert all(run.is_finished for run in instance.get_runs())
        state = "the new results" if found == self.new else f"the old results, {n_done} steps kept"
        print(f"{name}: left {state}, and recovered", flush=True)


def send(number: signal.Signals, delay: float) -> Callable[[Path], None]:
    def fault(root: Path) -> None:
        run = start(root)
        time.sleep(delay)
        with suppress(ProcessLookupError):  # Ctrl-C reaches the workers too, and a kill does not.
            (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        finish(run)

    return fault


def fill(n_bytes_left: int) -> Callable[[Path], None]:
    def fault(root: Path) -> None:
        ballast = root.with_name("ballast")
        ballast.write_bytes(bytes(shutil.disk_usage(root).free - n_bytes_left))
        assert finish(start(root)) == 1
        ballast.unlink()

    return fault


def two_at_once(root: Path) -> None:
    command = [EARLYWARD, "run", "--study", STUDY, "--workspace", root]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for _ in range(2)
    ]
    assert sorted(map(finish, runs)) in ([0, 0], [0, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--interrupts", type=int, default=4)
    parser.add_argument("--small-disk", type=Path)
    options, rng = parser.parse_args(), random.Random(0)
    warnings.simplefilter("ignore", UserWarning)  # That the data are synthetic.
    with tempfile.TemporaryDirectory() as folder:
        drill = Drill(Path(folder))
        for n_bytes in (0, 400_000, 1_200_000) if options.small_disk else ():
            drill.trial(f"A disk with {n_bytes:,} bytes free", fill(n_bytes), options.small_disk)
        drill.trial("Two runs at once", two_at_once)
        for number in [signal.SIGINT] * options.interrupts + [signal.SIGKILL] * options.kills:
            delay = rng.uniform(0, drill.seconds)
            drill.trial(
                f"{number.name} at {delay:.1f} of {drill.seconds:.1f} s", send(number, delay)
            )


if __name__ == "__main__":
    main()
