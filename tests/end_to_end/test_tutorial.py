"""The tutorial, on a sample of Challenge 2019 from a mirror on loopback."""

import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from test_manual import blocks, commands

from pipelines.decisions.timeline import Timeline
from pipelines.features.onsets import Onsets
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats.records import read_records

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def records(open_data):
    archives = {
        f"training_set{x}": open_data / f"physionet-2019/training_set{x}.tar.gz" for x in "AB"
    }
    return {
        name: dict(read_records(path, re.compile(r".*\.psv"), unwatched))
        for name, path in archives.items()
    }


def test_the_utility_of_an_alarm_from_hour_61_is_the_known_figure(records):
    rows = [
        (stay, *map(float, line.split(b"|")[-2:]))
        for stay, text in enumerate(text for own in records.values() for text in own.values())
        for line in text.splitlines()[1:]
    ]
    stay, iculos, label = np.array(rows).T
    onset = 6 + pd.Series(np.where(label == 1, iculos - 1, np.nan)).groupby(stay).transform("min")
    watch = Timeline(stay, Onsets(iculos.astype(int) - 1, onset.to_numpy(), 6), 6)
    assert round(float(watch.rates(iculos > 60)["utility"]), 4) == 0.2654


def test_the_tutorial(records, tmp_path, monkeypatch):
    for name, own in records.items():
        folder = tmp_path / "mirror/challenge-2019/1.0.0/training" / name
        folder.mkdir(parents=True)
        for stay in sorted(own)[:1500]:
            (folder / f"{stay}.psv").write_bytes(own[stay])
    monkeypatch.chdir(tmp_path)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        more = {"fetch": ["--mirror", f"http://127.0.0.1:{server.server_port}"], "run": ["--quick"]}
        try:
            done = [earlyward(*step, *more.get(step[0], [])) for step in commands("tutorial.md")]
        finally:
            server.shutdown()
    assert [each.output for each in done if each.exit_code] == []
    assert len([*tmp_path.glob("challenge/training_set?/*.psv")]) == 3000
    [example] = blocks("tutorial.md", "python")
    exec(example, {})
    table = pd.read_csv("table-2.csv", index_col="measure")
    assert float(table.loc["auroc", "Hospital B"].split()[0]) > 0.65
    # Recalibration keeps the order of the risks, so the same patients give the same AUROC.
    before, after = table["Half of B, before"], table["Half of B, after"]
    assert before["auroc"] == after["auroc"]
    assert before["observed_to_expected"] != after["observed_to_expected"]
    assert (tmp_path / "figure-2.pdf").read_bytes().startswith(b"%PDF")
