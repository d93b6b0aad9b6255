"""What a release stored must open in every later one. Add a folder for a new format; edit none.

Each folder is the lasting part of a workspace that was trained on the invented stays of `ward.py`.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from hospital import earlyward
from ward import write_ward

from pipelines.api import predict


@pytest.mark.parametrize("study", ["thesis", "clinical"])
@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)
def test_a_stored_model_predicts_as_it_did_and_is_compared_with_new_data(stored, study, tmp_path):
    root = shutil.copytree(stored, tmp_path / "workspace")
    found = predict(study, write_ward(tmp_path / "new", 3), workspace=root)
    expected = pd.read_csv(root / f"{study}-predictions.csv", dtype={"label": "Int64"})
    pd.testing.assert_frame_equal(found, expected, atol=1e-4)

    assert "Version 1 · current" in earlyward("models", study, "--workspace", root).output
    write_ward(tmp_path / "export")
    assert earlyward("extract", "--study", study, "--workspace", root).exit_code == 0
    assert "version 1 learnt from" in (root / "studies" / study / "validation.html").read_text()
