"""Runs that are killed, and runs whose steps share no process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hospital import earlyward
from ward import BRIEF, write_ward

from pipelines.assets.launch import open_instance

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def test_a_short_fault_drill():
    drill = [sys.executable, CHECKOUT / "benchmarks/faults.py", "--kills", "1", "--interrupts", "1"]
    done = subprocess.run(drill, capture_output=True, text=True)
    assert done.stdout.count("recovered") == 3, done.stdout + done.stderr


def test_a_process_for_each_step_gives_the_same_metrics(workspace, tmp_path):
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
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("STEP_WORKER_STARTED") > 12
    together, apart = (
        workspace.study_folder(name) / "metrics.csv" for name in ("together", "apart")
    )
    assert apart.read_text() == together.read_text()
