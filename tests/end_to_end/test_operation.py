"""Runs that are killed, and runs whose steps share no process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hospital import earlyward
from ward import BRIEF, write_ward

from pipelines.assets.launch import open_instance
from pipelines.runtime.errors import UserError

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def test_a_short_fault_drill():
    drill = [sys.executable, CHECKOUT / "benchmarks/faults.py", "--kills", "1", "--interrupts", "1"]
    done = subprocess.run(drill, capture_output=True, text=True)
    assert done.stdout.count("recovered") == 3, done.stdout + done.stderr


def test_a_process_for_each_step_holds_the_study_and_gives_the_same_metrics(workspace, tmp_path):
    for name in "together", "apart":
        source = write_ward(tmp_path / "export")
        workspace.save_study(
            name, {"source": str(source), "task": "sepsis", "protocol": "clinical", **BRIEF}
        )
    assert earlyward("run", "--study", "together", "--workspace", workspace.root).exit_code == 0
    open_instance(workspace, ["apart"]).dispose()
    settings = {
        "DAGSTER_HOME": str(workspace.dagster_home),
        "EARLYWARD_WORKSPACE": str(workspace.root),
        "EARLYWARD_EXECUTOR": "dagster:multiprocess_executor",
    }
    job = ["--job", "run_study", "--tags", '{"dagster/partition": "apart"}']
    command = [
        sys.executable,
        "-m",
        "dagster",
        "job",
        "execute",
        "-m",
        "pipelines.definitions",
        *job,
    ]
    log, folder = tmp_path / "log", workspace.study_folder("apart")
    with log.open("w") as file:
        job = subprocess.Popen(command, env=os.environ | settings, stderr=file)
    n_refusals = 0
    while job.poll() is None and not (folder / "report.html").exists():
        if (folder / "assets").exists():
            with pytest.raises(UserError, match="already running"), workspace.reserve("apart"):
                pass
            n_refusals += 1
        time.sleep(0.2)
    assert job.wait() == 0, log.read_text()
    assert min(n_refusals, log.read_text().count("STEP_WORKER_STARTED")) > 12
    together, apart = (
        workspace.study_folder(name) / "metrics.csv" for name in ("together", "apart")
    )
    assert apart.read_text() == together.read_text()
