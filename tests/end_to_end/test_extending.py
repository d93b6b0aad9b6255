"""A source, a task, a protocol and a family are each added as the manual says, in a copy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from onsets import ALARM, onset_tables, write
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


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy")
    for folder in "pipelines", "sql":
        shutil.copytree(CHECKOUT / folder, copy / folder)
    follow_the_manual(copy)

    def run(workspace, *flags):
        command = [Path(sys.executable).with_name("earlyward"), "run", "--study", "a", *flags]
        done = subprocess.run(
            [*command, "--workspace", workspace.root],
            env=os.environ | {"PYTHONPATH": str(copy)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_the_new_family_also_runs_as_an_alarm(run, workspace, tmp_path):
    workspace.save_study("a", ALARM | {"repeats": 1, "min_cell": 1, "training": BRIEF["training"]})
    run(workspace, "--source", write(onset_tables(), tmp_path / "ward"))
    study = workspace.study_folder("a")
    summary = pd.read_csv(study / "summary.csv").set_index(["model", "measure"])
    assert summary.loc[("nearest_mean", "auroc"), "value"] > 0.8
    assert "Nearest mean" in (study / "report.html").read_text()


def test_all_four_work_together(run, workspace, tmp_path):
    stays, events = ward_tables(400)
    stays["end_time"] = stays["start_time"] + pd.to_timedelta(2 + 7 * stays.pop("sepsis"), "D")
    for name, table in {"stays": stays, "events": events}.items():
        table.to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True, date_format="iso")
    workspace.save_study("a", {"task": "any", **BRIEF})

    run(workspace, "--source", tmp_path, "--task", "long_stay", "--protocol", "one_sign")

    study = workspace.study_folder("a")
    assert pd.read_parquet(study / "cohort.parquet")["label"].sum() == 133
    assert set(pd.read_parquet(study / "hourly.parquet")["variable"]) == {"heart_rate"}
    assert pd.read_csv(study / "metrics.csv").query("model == 'nearest_mean'")["auroc"].min() > 0.9
    report = (study / "report.html").read_text()
    assert all(
        each in report for each in ("JSON Lines", "a stay of over a week", "one_sign protocol")
    )
