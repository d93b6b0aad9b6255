"""A full run, in a process of its own: what it shows, what it stores and what it connects to."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from postgres import PASSWORD
from ward import BRIEF, write_ward

from pipelines.sources.synthetic import synthetic_tables

pytestmark = pytest.mark.slow

EARLYWARD = Path(sys.executable).with_name("earlyward")
PLANTED = 735_000_000
# Loaded by every Python that the run starts. It notes each address, and lets only loopback through.
WATCHER = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1][0]
        with open(os.environ["ADDRESSES"], "a") as file:
            print(address, file=file)
        if address != "127.0.0.1":
            raise OSError("not loopback")
sys.addaudithook(watch)
"""


def run(*arguments, **environment):
    environment = os.environ | {"EARLYWARD_DEBUG": ""} | environment
    done = subprocess.run([EARLYWARD, *arguments], capture_output=True, text=True, env=environment)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("protocol", ["thesis", "clinical"])
def test_no_id_date_or_password_is_shown_and_nothing_leaves_the_machine(
    server, workspace, tmp_path, protocol
):
    (files := tmp_path / "files").mkdir()
    for name, table in synthetic_tables(300, seed=0).items():
        ids = table.filter(regex="^(SUBJECT|HADM|ICUSTAY)_ID") + PLANTED
        table.assign(**ids).to_csv(files / f"{name}.csv", index=False)
    server.load(protocol, {"mimiciii": files})
    workspace.save_study("a", {"task": "mrsa", "protocol": protocol, "data_docs": True, **BRIEF})
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    addresses = tmp_path / "addresses"
    watched = {"PYTHONPATH": str(tmp_path), "ADDRESSES": str(addresses)}
    command = [
        "run",
        "--study",
        "a",
        "--source",
        server.url(protocol),
        "--workspace",
        workspace.root,
    ]

    exit_code, output = run(*command, **watched)
    assert exit_code == 0, output
    server.execute(protocol, "INSERT INTO mimiciii.icustays SELECT * FROM mimiciii.icustays")
    exit_code, refusal = run(*command, **watched)
    assert (exit_code, "Validation failed" in refusal) == (1, True)

    cohort = pd.read_parquet(workspace.study_folder("a") / "cohort.parquet")
    assert cohort["stay_id"].min() > PLANTED
    stored = {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}
    assert {".db", ".html", ".json"} <= {path.suffix for path in stored}
    for path, content in {**stored, Path("output"): (output + refusal).encode()}.items():
        assert PASSWORD.encode()[3:] not in content, path
        if path.suffix not in (".parquet", ".safetensors") and "static" not in path.parts:
            assert not re.search(
                rb"(?<![\w.+/])735[0-2]\d{5}\b|\b2[12]\d\d-\d\d-\d\d\b", content
            ), path
    assert not addresses.exists() or set(addresses.read_text().split()) == {"127.0.0.1"}

    # The watcher does see a connection when there is one.
    fetch = ["fetch", "physionet-2012", "--mirror", f"http://127.0.0.1:{server.port}"]
    run(*fetch, "--output", tmp_path / "none", **watched)
    assert "127.0.0.1" in addresses.read_text()


@pytest.mark.parametrize("protocol", ["thesis", "clinical"])
def test_a_users_names_stay_text(workspace, tmp_path, protocol):
    task, variable = "=<i>sep'\"sis", "=<b>$\\x$');--"

    def rename(stays, events):
        stays = stays.rename(columns={"sepsis": task}).assign(
            stay_id="=" + stays["stay_id"].astype(str)
        )
        events = events.assign(stay_id="=" + events["stay_id"].astype(str))
        return stays, events.replace({"variable": {"spo2": variable}})

    source, place = write_ward(tmp_path / "export", change=rename), ["--workspace", workspace.root]
    workspace.save_study("a", {"source": str(source), "task": task, "protocol": protocol, **BRIEF})
    for flags in [], ["--force"]:  # The second validation page plots the variables.
        exit_code, output = run("run", "--study", "a", *flags, *place)
        assert (exit_code, "Warning" in output) == (0, False), output
    for name in "report.html", "validation.html":
        assert not re.search("<[ib]>", (workspace.study_folder("a") / name).read_text())
    assert "=&lt;i&gt;sep" in (workspace.study_folder("a") / "report.html").read_text()
    assert (
        run("predict", "a", "--source", source, "--output", tmp_path / "calls.csv", *place)[0] == 0
    )
    for path in tmp_path / "calls.csv", workspace.study_folder("a") / "metrics.csv":
        assert not re.search(r'(?m)(^|,)"?=', path.read_text())
    assert "<b>" in run("run", "--study", "<b>", *place)[1]
    assert list(workspace.studies().settings) == ["a"]
