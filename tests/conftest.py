import os
from pathlib import Path

import postgres
import pytest

from pipelines.sources.synthetic import write_synthetic
from pipelines.storage.workspace import Workspace

os.environ["EARLYWARD_DEBUG"] = "1"  # An unforeseen error fails a test with its message.
# On such small tables, Java would spend more on optimising its code than on running it.
os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def open_data():
    """The folder of real, open data. CI must have it."""
    if folder := os.environ.get("EARLYWARD_TEST_DATA"):
        return Path(folder).resolve()
    return _lacking("EARLYWARD_TEST_DATA is not set")


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open(tmp_path / "workspace")


@pytest.fixture(scope="session")
def small_source(tmp_path_factory):
    """Synthetic MIMIC-III files, for mortality and MRSA alone. Copy them before changing them."""
    folder = write_synthetic(tmp_path_factory.mktemp("source"), n_admissions=200)
    for pattern in "*PUTEVENTS*", "PR*":
        for path in folder.glob(pattern):
            path.unlink()
    return folder


@pytest.fixture(scope="session")
def server():
    if not (programs := postgres.find_programs()):
        _lacking("PostgreSQL is not installed")
    with postgres.serving(programs) as running:
        yield running


def _lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
