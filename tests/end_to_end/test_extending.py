"""A source, a task, a protocol and a family are each added as the manual says, in a copy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from ward import BRIEF, ward_tables

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def follow_the_manual(copy):
    manual, n_files, n_lines = (CHECKOUT / "docs/extending.md").read_text(), 0, 0
    for path, anchor, code in re.findall(
        r"```\w+\n(?:#|--) ([\w/.]+)(?:, after: ([^\n]+))?\n(.*?)```", manual, re.S
    ):
        if anchor:
            text = (copy / path).read_text()
            assert (text.count(anchor), code.count("\n")) == (1, 1)
            code = text.replace(anchor, f"{anchor}\n{code}")
        (copy / path).write_text(code)
        n_files, n_lines = n_files + (not anchor), n_lines + bool(anchor)
    assert (n_files, n_lines) == (4, 2)


def test_all_four_work_together(workspace, tmp_path):
    for folder in "pipelines", "sql":
        shutil.copytree(CHECKOUT / folder, tmp_path / "copy" / folder)
    follow_the_manual(tmp_path / "copy")
    stays, events = ward_tables(400)
    stays["end_time"] = stays["start_time"] + pd.to_timedelta(2 + 7 * stays.pop("sepsis"), "D")
    for name, table in {"stays": stays, "events": events}.items():
        table.to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True, date_format="iso")
    workspace.save_study("a", {"task": "any", **BRIEF})

    flags = ["--study", "a", "--source", tmp_path, "--task", "long_stay", "--protocol", "one_sign"]
    command = [
        Path(sys.executable).with_name("earlyward"),
        "run",
        *flags,
        "--workspace",
        workspace.root,
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "copy")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    study = workspace.study_folder("a")
    assert pd.read_parquet(study / "cohort.parquet")["label"].sum() == 133
    assert set(pd.read_parquet(study / "hourly.parquet")["variable"]) == {"heart_rate"}
    assert pd.read_csv(study / "metrics.csv").query("model == 'nearest_mean'")["auroc"].min() > 0.9
    report = (study / "report.html").read_text()
    assert all(
        each in report for each in ("JSON Lines", "a stay of over a week", "one_sign protocol")
    )
