"""What a release stored must open in every later one. Add a folder for a new format; edit none.

Each folder is the lasting part of a workspace that was trained on invented stays: `format-1` on
those of `ward.py`, `format-2` to `format-5` on those of `onsets.py`, and `febef43` on the
synthetic source, with a version for every family.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hospital import earlyward
from ward import write_ward

from pipelines.api import UserError, predict
from pipelines.storage.model_file import read_model

STORED = Path(__file__).with_name("stored")
EVERY_FAMILY = pd.read_csv(STORED / "febef43/predictions.csv", dtype={"label": "Int64"})
VERSIONS = EVERY_FAMILY.groupby(["study", "version"]).groups


def at_prevalence(expected, folder):
    """A thesis model's stored risks are of balanced classes. Its calls must stay as they are."""
    if folder.parts[-3] != "thesis" or not (folder / "profile.json").exists():
        return expected
    share, risk = json.loads((folder / "profile.json").read_text())["prevalence"], expected["risk"]
    return expected.assign(risk=share * risk / (share * risk + (1 - share) * (1 - risk)))


@pytest.mark.parametrize("study", ["thesis", "clinical"])
def test_a_stored_model_predicts_as_it_did_and_is_compared_with_new_data(study, tmp_path):
    root = shutil.copytree(STORED / "format-1", tmp_path / "workspace")
    found = predict(study, write_ward(tmp_path / "new", 3), workspace=root)
    expected = pd.read_csv(root / f"{study}-predictions.csv", dtype={"label": "Int64"})
    expected = at_prevalence(expected, root / "studies" / study / "models/1")
    pd.testing.assert_frame_equal(found[list(expected)], expected, atol=1e-4)

    assert "Version 1 · current" in earlyward("models", study, "--workspace", root).output
    write_ward(tmp_path / "export")
    assert earlyward("extract", "--study", study, "--workspace", root).exit_code == 0
    assert "version 1 learnt from" in (root / "studies" / study / "validation.html").read_text()


def test_an_exported_model_keeps_its_risks_and_its_provenance():
    root = STORED / "format-3"
    expected = pd.read_csv(root / "predictions.csv")
    found = predict(root / "exported.safetensors", root / "new-stays")
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=0, atol=1e-6)
    assert read_model(root / "exported.safetensors").provenance.trained_on.n_stays == 400


@pytest.mark.parametrize("stored", ["format-2", "format-3", "format-4", "format-5"])
def test_a_stored_alarm_alerts_as_it_did(stored, tmp_path):
    root = shutil.copytree(STORED / stored, tmp_path / "workspace")
    found = predict("alarm", root / "new-stays", workspace=root)
    expected = pd.read_csv(root / "predictions.csv")
    assert expected["alert"].any()
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=0, atol=1e-6)

    flags = "--source", root / "new-stays", "--output", tmp_path / "risks.csv", "--stay", 1
    said = earlyward("predict", "alarm", *flags, "--workspace", root).output
    assert f"1 stay and {expected['stay_id'].eq(1).sum()} hours: " in said


@pytest.mark.filterwarnings("ignore::UserWarning")  # That the models are of synthetic data.
@pytest.mark.parametrize(("study", "version"), list(VERSIONS))
def test_every_family_and_rule_predicts_as_it_did(study, version, tmp_path):
    root = shutil.copytree(STORED / "febef43", tmp_path / "workspace")
    found = predict(study, root / "new-stays", workspace=root, version=int(version))
    expected = EVERY_FAMILY.query("study == @study and version == @version").iloc[:, :5]
    expected = at_prevalence(expected, root / "studies" / study / "models" / str(version))
    pd.testing.assert_frame_equal(
        found[list(expected)], expected.reset_index(drop=True), rtol=0, atol=1e-6
    )


def test_a_data_frame_in_a_sources_place_is_not_quoted(tmp_path):
    root = shutil.copytree(STORED / "format-1", tmp_path / "workspace")
    with pytest.raises(UserError) as raised:
        predict("thesis", pd.DataFrame({"stay_id": [987654]}), workspace=root)
    assert "987654" not in str(raised.value)


def test_a_stored_trial_goes_on_where_it_stopped(tmp_path):
    root = shutil.copytree(STORED / "format-4", tmp_path / "workspace")
    assert earlyward("trial", "replay", "shadow", "--workspace", root).exit_code == 0
    log = pd.read_parquet(root / "trials/shadow/log.parquet").drop(columns="issued_at")
    log = log.sort_values(["stay_id", "hour"], ignore_index=True)
    expected = pd.read_csv(root / "predictions.csv")[list(log)]
    pd.testing.assert_frame_equal(log, expected, rtol=0, atol=1e-6)
