"""The product works when installed away from its checkout."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exports import clean_tables, exported, write_export
from test_manual import blocks, commands

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def installed(folder, origin):
    """Its dependencies are borrowed from this environment, whose editable install is not."""
    venv.create(folder / "venv")
    python = folder / "venv/bin/python"
    [packages] = (folder / "venv").glob("lib/*/site-packages")
    pip = (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(folder, *pip, "wheel", "--no-deps", CHECKOUT)
        [requirement] = folder.glob("*.whl")
    else:
        requirement = f"git+{CHECKOUT.as_uri()}"
    run(folder, *pip, "--python", python, "install", "--no-deps", requirement)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    found = run(folder, python, "-c", "import pipelines; print(pipelines.__file__)").stdout
    assert found.startswith(str(packages))
    assert not (packages / "sql").exists()
    return folder / "venv/bin/earlyward"


@pytest.fixture(autouse=True)
def no_other_copy(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_a_window_study_from_a_git_url(tmp_path):
    command = installed(tmp_path, "git"), "run", "--quick", "--repeats", "2", "--task", "mrsa"
    assert run(tmp_path, *command).stderr == ""
    assert (tmp_path / "earlyward-workspace/studies/mrsa-thesis/report.html").exists()


def test_the_worked_example_from_the_wheel(tmp_path, open_data):
    earlyward, root = installed(tmp_path, "wheel"), tmp_path / "earlyward-workspace"
    frames, parts = exported(clean_tables(300), np.random.default_rng(0))
    mapping = (
        write_export(frames, parts, tmp_path / "export", ["xlsx", "utf-8", "utf-8"])
        / "mapping.toml"
    )
    mapping.unlink()
    shutil.copytree(
        open_data / "mimic-iii-demo", tmp_path / "path/to/mimic-iii", copy_function=shutil.copyfile
    )
    inspect, train, *extractions = commands("exports.md")
    onset, unit, variable, *_ = blocks("exports.md", "text")
    [label] = blocks("exports.md", "sql")

    run(tmp_path, earlyward, *inspect)
    draft = mapping.read_text().replace("[stays]\n", f"[stays]\n{onset}")
    mapping.write_text(draft.replace('variables.temperature = "Temp"', unit))
    run(tmp_path, earlyward, *train)
    summary = pd.read_csv(root / "studies/shock-alarm/summary.csv", index_col=["model", "measure"])
    assert summary.loc[("deployed", "auroc"), "value"] > 0.85

    (root / "sql/labels").mkdir(parents=True)
    (root / "sql/labels/tachycardia.sql").write_text(label)
    (root / "studies.toml").write_text(f"{(root / 'studies.toml').read_text()}\n{variable}")
    for command in extractions:
        run(tmp_path, earlyward, *command)
    assert (
        0.1
        < pd.read_parquet(root / "studies/tachycardia-alarm/cohort.parquet")["label"].mean()
        < 0.4
    )
    assert "cvp" in {
        *pd.read_parquet(root / "studies/mortality-clinical/hourly.parquet")["variable"]
    }

    mapping.unlink()  # The model remembers it.
    run(
        tmp_path, earlyward, "predict", "shock-alarm", "--source", "export", "--output", "risks.csv"
    )
    assert pd.read_csv(tmp_path / "risks.csv")["stay_id"].nunique() == 300
