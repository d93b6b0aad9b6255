import os
from pathlib import Path

import pytest

from pipelines.sources.synthetic import write_synthetic
from pipelines.workspace import Workspace


@pytest.fixture(scope="session")
def open_data():
    """The folder of real, open data. CI must have it."""
    if folder := os.environ.get("EARLYWARD_TEST_DATA"):
        return Path(folder).resolve()
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("EARLYWARD_TEST_DATA is not set")


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open(tmp_path / "workspace")


@pytest.fixture(scope="session")
def small_source(tmp_path_factory):
    """Synthetic MIMIC-III files. Copy them before changing them."""
    return write_synthetic(tmp_path_factory.mktemp("source"), n_admissions=200)
