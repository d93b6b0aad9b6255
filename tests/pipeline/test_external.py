"""What a model takes out of its workspace, and what a report on other data says of both."""

import html
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from onsets import onset_tables, write
from safetensors.numpy import load_file
from scipy.special import ndtri
from ward import BRIEF, ward_tables, write_ward

from pipelines.api import UserError, evaluate, load_model, predict, results, run
from pipelines.config.study import parse_study
from pipelines.features.percentiles import LEVELS, percentiles
from pipelines.features.preparation import Preparation
from pipelines.notebook.model import deployed_in
from pipelines.reporting.provenance import UNDERTRAINED
from pipelines.serving.for_sharing import WITHHELD_LABEL, for_sharing
from pipelines.storage.model_file import model_bytes, read_model
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace

STORED = Path(__file__).parents[1] / "stored"
ALARM_FILE = STORED / "format-2/studies/alarm/models/1/model.safetensors"
HOME, AWAY = "St Mary's <b>2019</b>", "Hospital B"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def part(page, pattern):
    return " ".join(html.unescape(re.search(pattern, page, re.DOTALL)[1]).split())


def opening(folder):
    """The title, the heading and the answer."""
    page = (folder / "report.html").read_text()
    return [part(page, each) for each in ("<title>(.*?)<", "<h1.*?>(.*?)<", '"answer">(.*?)</')]


def command(*arguments):
    done = earlyward(*arguments)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def other_ward():
    stays, events = ward_tables(240)
    noise = np.random.default_rng(1).normal(4, 12, len(events)).round(1)
    is_pulse = events["variable"] == "heart_rate"
    return {"stays": stays, "events": events.assign(value=events["value"] + noise * is_pulse)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A quick thesis study, in which a third of the stays have the outcome, and its export."""
    root = tmp_path_factory.mktemp("home")
    source, workspace = write_ward(root / "secret-folder", 420), root / "workspace"
    run("ward", source, workspace=workspace, quick=True, task="sepsis", source_label=HOME, **BRIEF)
    command("models", "ward", "export", root / "ward.safetensors", "--workspace", workspace)
    return workspace


@pytest.fixture(scope="module")
def exported(home):
    return home.with_name("ward.safetensors")


@pytest.mark.slow
def test_an_external_report_names_both_data_sets_and_keeps_figures_and_notices(
    home, exported, tmp_path
):
    found = evaluate(exported, other_ward(), output=tmp_path, source_label=AWAY)
    for text in opening(tmp_path):
        assert re.match("(This is an e|E)xternal validation", text)
        assert HOME in text
        assert AWAY in text
    page = (tmp_path / "report.html").read_text()
    assert UNDERTRAINED in page
    assert "cannot check" in page
    assert "<b>2019" not in page
    assert "secret-folder" not in page
    assert "ICU" not in re.sub(r'"data:[^"]*"', "", page)

    table = found.tables["external_validation"].set_index(["model", "measure"])["value"]
    for name, study in {"original": results("ward", workspace=home), "deployed": found}.items():
        [auroc] = study.summary.query("model == 'deployed' and measure == 'auroc'")["value"]
        assert table[name, "auroc"] == pytest.approx(auroc, abs=5e-4)
        assert f"{table[name, 'auroc']:.3f}" in opening(tmp_path)[2]


@pytest.mark.slow
def test_the_hashes_stay_in_the_workspace(home, exported):
    assert deployed_in(load_model("ward", workspace=home)).learnt_from is not None
    for path in exported, home / "studies/ward/models/1/model.safetensors":
        assert read_model(path).learnt_from is None
    assert read_model(exported).preparation.is_pooled


@pytest.mark.slow
def test_a_thesis_models_risks_are_at_the_cohorts_prevalence_and_its_calls_unchanged(
    home, exported
):
    model, study = read_model(exported), results("ward", workspace=home)
    balanced = replace(model, adjustment=None, threshold=0.5, is_prevalence_corrected=False)
    exported.with_name("balanced.safetensors").write_bytes(model_bytes(balanced))
    source = home.with_name("secret-folder")
    with pytest.warns(UserWarning, match="half of all stays"):
        before = predict(exported.with_name("balanced.safetensors"), source)
    after = predict(exported, source)
    np.testing.assert_allclose(after["risk"], before["risk"] / (2 - before["risk"]), rtol=1e-6)
    pd.testing.assert_frame_equal(after.drop(columns="risk"), before.drop(columns="risk"))

    published = study.predictions.query("model == 'deployed'").astype({"stay_id": str})
    both = published.merge(after.astype({"stay_id": str}), on=["stay_id", "hour"])
    assert len(both) == len(published)
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], atol=1e-5)


@pytest.mark.slow
def test_a_new_label_trains_nothing_and_reaches_the_pages_and_the_model(home, monkeypatch):
    monkeypatch.setattr("pipelines.runtime.workers.loky", None)  # Any training would now fail.
    copy = shutil.copytree(home, home.with_name("copy"), symlinks=True)
    run("ward", workspace=copy, quick=True, source_label="Ward 7")
    assert len(Registry(Workspace.open(copy), "ward").read().kept) == 1
    assert re.search(r"\b420\b.*Ward 7", load_model("ward", workspace=copy).card)
    for page in "report.html", "validation.html":
        assert "Ward 7" in (copy / "studies/ward" / page).read_text()


@pytest.mark.slow
def test_recalibration_shows_the_same_patients_before_and_after_and_keeps_the_history(
    exported, tmp_path
):
    source, workspace = write(other_ward(), tmp_path / "b"), tmp_path / "workspace"
    flags = "--source", source, "--source-label", AWAY, "--workspace", workspace
    said = command("recalibrate", exported, "--as", "there", *flags)
    found = results("there", workspace=workspace)
    stays = found.predictions.groupby("model")["stay_id"].agg(set)
    assert stays["before_recalibration"] == stays["deployed"]

    page = (workspace / "studies/there/report.html").read_text()
    table = found.tables["external_validation"].query("measure == 'observed_to_expected'")
    summary = found.summary.query("measure == 'observed_to_expected'").set_index("model")["value"]
    assert list(table["model"]) == ["original", "before_recalibration", "deployed"]
    for name in "before_recalibration", "deployed":
        [value] = table.loc[table["model"] == name, "value"]
        assert value == pytest.approx(summary[name], abs=0.005)
    cells = ".*?".join(f"{value:.2f}" for value in table["value"])
    assert re.search(f"Observed ÷ expected at hour 4</td>.*?{cells}.*?</tr>", page, re.DOTALL)
    assert "Before recalibration" in said
    assert "After" in said

    command("models", "there", "export", tmp_path / "b.safetensors", "--workspace", workspace)
    provenance = read_model(tmp_path / "b.safetensors").provenance
    assert (provenance.trained_on.name, provenance.trained_on.n_stays) == (HOME, 420)
    assert provenance.recalibrated_on.name == AWAY
    assert UNDERTRAINED in provenance.notices


@pytest.mark.slow
def test_the_workspace_finds_the_stays_that_a_model_was_fitted_to(tmp_path):
    root = shutil.copytree(STORED / "format-2", tmp_path / "workspace")
    source = write(onset_tables(200, seed=7), tmp_path / "b")
    command("recalibrate", "alarm", "--as", "there", "--source", source, "--workspace", root)
    title, _, answer = opening(root / "studies/there")
    assert title.startswith("External validation and recalibration")
    assert "(development set)" in answer  # Neither source has a label, and they are of one kind.

    stored = read_model(root / "studies/there/models/1/model.safetensors")
    assert (stored.learnt_from, stored.adapted_on) == (None, None)
    kept = deployed_in(load_model("there", workspace=root))
    np.testing.assert_array_equal(kept.learnt_from, read_model(ALARM_FILE).learnt_from)
    with pytest.warns(UserWarning, match=r"recalibrated on.*not an external"):
        evaluate("there", source, workspace=root, output=tmp_path / "again")
    assert all("not an external" in each.lower() for each in opening(tmp_path / "again"))

    (root / "studies/there/models/1/stay_hashes.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(UserError, match="damaged"):
        load_model("there", workspace=root)


def test_an_old_models_export_holds_no_hash_and_predicts_the_same(tmp_path):
    root, path = shutil.copytree(STORED / "format-2", tmp_path / "w"), tmp_path / "m.safetensors"
    said = command("models", "alarm", "export", path, "--workspace", root)
    assert "train it again" in said
    hashes = read_model(ALARM_FILE).learnt_from
    assert len(hashes) > 100
    assert not any(each.tobytes() in path.read_bytes() for each in hashes)
    assert not any(np.isin(hashes, each).any() for each in load_file(path).values())
    expected = pd.read_csv(root / "predictions.csv")
    found = predict(path, root / "new-stays")
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=0, atol=1e-6)


@pytest.fixture(scope="module")
def alarm():
    return read_model(ALARM_FILE)


@pytest.mark.parametrize(
    ("condition", "is_kept"),
    [
        ("itemid IN (50912, 220615) AND s.stay_id = e.stay_id -- without 10006", True),
        ("value >= 2 /* 10006 is a duplicate */ AND label <> '--'", True),
        ("subject_id NOT IN (10006, 10011)", False),
        ("s.hadm_id<>10006", False),
        ("CAST(icustay_id AS text) != '10006'", False),
        ("10006 != s.stay_id", False),
        ("charttime <> TIMESTAMP '2164-10-23 21:10'", False),
    ],
)
def test_an_outcomes_sql_leaves_only_if_it_names_no_patient(alarm, condition, is_kept):
    study = alarm.study.model_copy(update={"label": f"SELECT stay_id FROM s WHERE {condition}"})
    shared, notes = for_sharing(replace(alarm, study=study))
    assert (shared.study.label != WITHHELD_LABEL) == is_kept
    assert any("--task" in note for note in notes) != is_kept
    assert not re.search("10006|2164", shared.study.model_dump_json())


def test_a_model_without_its_outcomes_sql_asks_for_the_task(alarm, tmp_path):
    study = alarm.study.model_copy(update={"label": WITHHELD_LABEL})
    (path := tmp_path / "m.safetensors").write_bytes(model_bytes(replace(alarm, study=study)))
    with pytest.raises(UserError, match="--task"):
        evaluate(path, onset_tables(30))


@pytest.mark.parametrize(
    ("where", "is_kept"),
    [('{Ward = "ICU 2"}', True), ('{mrn = "x7"}', False), ('{Seen = "23/10/64"}', False)],
)
def test_a_mapping_leaves_without_comments_and_only_if_it_selects_no_patient(alarm, where, is_kept):
    mapping = f"""# Patient 10006 has two rows.
        [stays]
        table = "a.csv"
        subject_id = "MRN"
        start_time = "In"
        where = {where}
        [[events]]
        table = "b.csv"
        subject_id = "MRN"
        time = "Taken"
        variables = {{ heart_rate = "Pulse" }}
    """
    shared, _ = for_sharing(replace(alarm, mapping=mapping))
    assert ("Pulse" in shared.mapping) == is_kept
    assert not re.search("10006|x7|23/10", shared.mapping)


@pytest.mark.parametrize("n_patients", [11, 30, 400, 3000])
def test_no_percentile_is_one_patients_value(n_patients):
    """A value lasts for a patient's whole stay, as an age does. The highest has the longest."""
    own = np.sort(np.random.default_rng(0).normal(size=n_patients))
    patients = np.arange(n_patients).repeat([*[20] * (n_patients - 1), 500])
    found = percentiles(own[patients], patients, 11)
    assert np.isin(np.quantile(own[patients], LEVELS), own).mean() > 0.9
    assert not np.isin(found, own).any()
    assert (np.diff(found) > 0).all()
    if n_patients == 3000:
        np.testing.assert_allclose(found[5:-5], ndtri(LEVELS)[5:-5], atol=0.15)


def test_a_percentile_that_many_patients_share_is_exact():
    values = np.random.default_rng(0).normal(80, 10, 50_000).round()
    found = percentiles(values, np.arange(50_000) // 10, 11)
    np.testing.assert_array_equal(found, np.quantile(values, LEVELS))


def test_nothing_is_learnt_of_a_variable_that_few_patients_had():
    patients = np.arange(500) // 10
    values = np.column_stack([np.arange(500.0), np.where(patients == 3, 17.3, np.nan)])
    learnt = Preparation.learn(
        ["a", "b"], [], values, np.arange(2), "carried forward", patients, 11
    )
    assert (learnt.means[1], learnt.charted[1], learnt.quantiles[:, 1].any()) == (0, 0, False)
    assert learnt.is_pooled


@pytest.mark.parametrize("label", ["", " ", "a" * 81, "a\x1b[31m"])
def test_a_label_is_one_short_line_of_text(label):
    with pytest.raises(UserError, match="source_label"):
        parse_study("a", {"task": "sepsis", "source_label": label})
