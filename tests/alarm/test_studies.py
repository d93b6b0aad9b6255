"""An alarm and a window study, from data frames to reports, other sites and a live ward."""

import json
import pkgutil
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from onsets import START, hours, onset_tables, write
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from pipelines.api import UserError, evaluate, load_model, predict, results, run
from pipelines.config.study import Study
from pipelines.protocols.predictions import Predictions
from pipelines.storage.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
ROUNDED = {"sensitivity", "specificity", "ppv", "cost", "median_lead_hours"}


def of(found, model="deployed"):
    return found.summary.query("model == @model").set_index("measure")["value"]


def of_risks(targets, risks):
    slope = LogisticRegression(C=np.inf, tol=1e-9).fit(
        logit(risks.clip(1e-6, 1 - 1e-6)).to_frame(), targets
    )
    return {
        "auroc": metrics.roc_auc_score(targets, risks),
        "auprc": metrics.average_precision_score(targets, risks),
        "calibration_slope": slope.coef_.item(),
        "observed_to_expected": targets.sum() / risks.sum(),
    }


def of_an_alarm(rows):
    lead = rows["onset_hour"] - rows["hour"] - 1
    t = rows["hour"] - rows["onset_hour"]
    sounded = np.interp(t, [-12.3, -6, 3], [-0.05, 1, 0])
    gain = (sounded - np.interp(t, [-6, 3], [0, -2])) * (t <= 3)
    gain = gain.fillna(-0.05)
    scored = rows.assign(lead=lead, target=lead < 6)[~(lead < 0)]
    before = scored[scored["target"]].groupby(["repeat", "stay_id"])
    caught = scored[scored["target"] & scored["alarm"]].groupby(["repeat", "stay_id"])
    first = scored[scored["alert"]].groupby(["repeat", "stay_id"])["lead"].max()
    return of_risks(scored["target"], scored["risk"]) | {
        "sensitivity": before["alarm"].any().mean(),
        "specificity": metrics.recall_score(scored["target"], scored["alarm"], pos_label=False),
        "ppv": scored.loc[scored["alert"], "target"].mean(),
        "alerts_per_100_bed_days": 2400 * scored["alert"].mean(),
        "median_lead_hours": first[caught.size().index].median(),
        "utility": gain[rows["alarm"]].sum() / gain.clip(lower=0).sum(),
    }


def of_a_window(rows):
    last = rows[rows["hour"] == 5]
    truth, calls = last["label_y"], last["label_x"].astype(int)
    seen = 1 + (~rows["halted"]).sum() / len(last)
    return of_risks(truth, last["risk"]) | {
        "sensitivity": metrics.recall_score(truth, calls),
        "specificity": metrics.recall_score(truth, calls, pos_label=0),
        "ppv": metrics.precision_score(truth, calls, zero_division=np.nan),
        "hours_seen": seen,
        "cost": 1 - metrics.balanced_accuracy_score(truth, calls) + 0.1 * seen / 6,
    }


def test_every_figure_of_the_summary_follows_from_the_predictions(study, home):
    name, found = study
    rows = found.predictions.merge(found.cohort, on="stay_id")
    assert {"deployed", "news2", "qsofa", "sirs"} <= {*rows["model"]} == {*found.summary["model"]}
    settings = Workspace.open(home).studies().settings[name]
    study = Study(**settings | {"min_cell": 1})
    evaluator = pkgutil.resolve_name(study.protocol.evaluator)(study)
    by_repeat = {
        model: [each.drop(columns=["model", "repeat"]) for _, each in own.groupby("repeat")]
        for model, own in found.predictions.groupby("model")
    }
    exact = evaluator.tabulate(Predictions(by_repeat), found.cohort)["summary"].dropna()
    published = found.summary.set_index(["model", "measure"])
    for model, own in rows.groupby("model"):
        expected = (of_an_alarm if name == "alarm" else of_a_window)(own)
        for row in exact[exact["model"] == model].itertuples():
            assert row.value == pytest.approx(expected[row.measure], rel=2e-3, abs=1e-6), row
            value, low, high = published.loc[model, row.measure]
            is_rounded = row.measure in ROUNDED and low <= row.value <= high
            assert is_rounded or value == pytest.approx(row.value), row
    assert {*of(found).dropna().index} == {*expected}
    tested = found.splits.query("split == 'test'")[["repeat", "stay_id"]]
    assert {*rows[["repeat", "stay_id"]].itertuples(index=False)} == {
        *tested.itertuples(index=False)
    }


def test_the_report_has_its_comparators_and_every_figure_and_table_as_a_file(alarm, window):
    assert of(alarm)["auroc"] > of(alarm, "news2")["auroc"] > of(alarm, "hour_alone")["auroc"]
    page = " ".join(alarm.report.read_text().split())
    for words in (
        "alerts per 100 bed-days",
        "best ward score",
        "qSOFA lacks consciousness",
        "TRIPOD+AI",
    ):
        assert words in page
    assert "Against the ward" in window.report.read_text()
    assert "GaussianNB" in {*window.metrics["model"]}
    for found in alarm, window:
        n_images = found.report.read_text().count("<img")
        assert (
            n_images
            == len([*found.folder.glob("figures/*.svg")])
            == len([*found.folder.glob("figures/*.pdf")])
        )
        assert {"attrition", "tripod_ai", "operating_curve"} <= found.tables.keys()
        assert list(found.scores) == ["stay_id", "hour", "score", "value"]


def test_every_comparator_has_the_models_burden_on_the_test_stays(alarm, window):
    alerts = alarm.predictions.groupby(["repeat", "model"])["alert"].sum().unstack()
    assert alerts.sub(alerts["deployed"], axis=0).abs().max(axis=None) <= 2
    last = window.predictions.query("hour == 5")
    calls = last.groupby(["repeat", "model"])["label"].sum().unstack()
    assert calls[["news2", "qsofa", "sirs"]].eq(calls["deployed"], axis=0).all(axis=None)


def test_a_headline_has_the_auroc_and_no_page_calls_a_wards_stays_icu_stays(study):
    _, found = study
    page = found.report.read_text()
    assert f"{of(found)['auroc']:.3f}" in repr(found)
    assert not re.search("withheld|–", repr(found))
    assert "ICU" not in re.search(r'class="methods">.*?</blockquote>', page, re.S)[0]


def test_predict_gives_the_evaluated_rows_and_goes_on_past_the_studys_hours(alarm, home):
    tables = onset_tables(700)
    tables["stays"].loc[0, "end_time"] = START + hours(400)
    table = predict("alarm", tables, workspace=home)
    assert list(table) == ["stay_id", "hour", "risk", "alarm", "alert", "ended", "provisional"]
    assert table.query("stay_id == 1")["hour"].tolist() == list(range(400))
    tested = alarm.predictions.query("repeat == 0 and model == 'deployed' and at_risk")
    both = tested.merge(table, on=["stay_id", "hour"])
    assert len(both) == len(tested)
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], rtol=1e-5)
    assert both["alert_x"].equals(both["alert_y"])


def test_the_heart_rate_explains_the_alarms_and_a_page_draws_one_stay(alarm, home, tmp_path):
    source, output = write(onset_tables(40, seed=5), tmp_path / "new"), tmp_path / "risks.csv"
    command = "predict", "alarm", "--source", source, "--output", output, "--workspace", home
    assert earlyward(*command, "--explain").exit_code == 0
    high = pd.read_csv(output).nlargest(20, "risk")
    assert high["variable_1"].mode()[0] == "heart_rate"
    assert high["contribution_1"].min() > 0
    assert high.query("variable_1 == 'heart_rate'")["value_1"].median() > 95
    assert not [*tmp_path.glob("*.html")]
    assert earlyward(*command, "--stay", 7, "--page", tmp_path / "stay.html").exit_code == 0
    assert "patient data" in (tmp_path / "stay.html").read_text()
    assert "has the id" in earlyward(*command, "--stay", 999).output


def test_another_threshold_trains_nothing_and_the_studies_compare(alarm, window, home, tmp_path):
    root = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    record = next((root / "studies/alarm/assets/blend").iterdir())
    written = (record / "facts.json").stat().st_mtime_ns
    other = str(write(onset_tables(200, seed=3), tmp_path / "other"))
    again = run(
        "alarm",
        workspace=root,
        alarm={"alerts_per_100_bed_days": 5000},
        validate_on=[other, "gone"],
    )
    assert (record / "facts.json").stat().st_mtime_ns == written
    assert (of(again)["auroc"], of(again)["sensitivity"]) == (of(alarm)["auroc"], 1)
    assert "alerts_per_100_bed_days = 5000" in repr(again)  # The target that was missed.
    assert re.search(r"gone\b.*folder", repr(again))
    assert "<h2>External validation</h2>" in again.report.read_text()
    assert (root / "studies/alarm/models/2/external/1/summary.csv").exists()

    shutil.copytree(home / "studies/alarm", root / "studies/before", symlinks=True)
    output = "--output", tmp_path / "pair", "--workspace", root
    assert earlyward("compare", "alarm", "before", *output).exit_code == 0
    gains = (
        pd.read_csv(tmp_path / "pair/summary.csv")
        .query("model == 'difference'")
        .set_index("measure")
    )
    assert gains.loc["auroc", ["value", "low", "high"]].tolist() == [0, 0, 0]
    assert gains.loc["sensitivity", "value"] == pytest.approx(1 - of(alarm)["sensitivity"])
    assert "their measures differ" in earlyward("compare", "alarm", "window", *output).output


def test_a_window_deploys_the_certified_rule_a_target_or_an_own_model(window, home, tmp_path):
    root = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    training = {**load_settings(root)["training"], "halting": "certified", "deploy": "GaussianNB"}
    run("window", workspace=root, training=training)
    model = load_model("window", workspace=root, version=2)
    assert "GaussianNB, max_loss=0.02" in repr(model)
    assert model.predict(onset_tables(20)).groupby("stay_id")["halted"].any().all()
    aimed = run(
        "window",
        workspace=root,
        training=load_settings(home)["training"],
        alarm={"sensitivity": 0.9},
    )
    assert of(window)["sensitivity"] < 0.8 < of(aimed)["sensitivity"]


def load_settings(root):
    return Workspace.open(root).studies().settings["window"]


def test_evaluate_knows_its_training_stays_under_other_ids(study, home):
    name, _ = study
    with pytest.warns(UserWarning, match=r"trained on.*not an external"):
        evaluate(name, onset_tables(700, first_id=50_000), workspace=home)


def test_a_site_with_fewer_outcomes_is_found_out_and_recalibrated(study, home, tmp_path):
    name, _ = study
    source = write(onset_tables(2500, seed=9, prevalence=0.1), tmp_path / "site")
    found = evaluate(name, source, workspace=home, output=tmp_path / "out")
    assert of(found)["observed_to_expected"] < 0.7
    assert "too high" in repr(found)
    assert "trained on" not in repr(found)
    assert {"deployed", "news2"} <= {*found.predictions["model"]}
    if name == "alarm":
        burdens = found.summary.query("measure == 'alerts_per_100_bed_days'").set_index("model")
        assert burdens["value"]["hour_alone"] == pytest.approx(burdens["value"]["deployed"], 0.01)
    assert "heart_rate" in {*found.tables["shift"]["variable"]}

    root = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    command = "recalibrate", name, "--workspace", root, "--source"
    assert earlyward(*command, source, "--as", "site").exit_code == 0
    adapted = results("site", workspace=root)
    assert of(adapted, "before_recalibration")["observed_to_expected"] < 0.7
    assert of(adapted)["observed_to_expected"] == pytest.approx(1, abs=0.15)
    assert of(adapted)["auroc"] == pytest.approx(of(adapted, "before_recalibration")["auroc"])
    assert {*adapted.predictions["stay_id"]} == {
        *adapted.splits.query("split == 'test'")["stay_id"]
    }
    both = adapted.predictions.query("model == 'deployed'").merge(
        predict("site", source, workspace=root), on=["stay_id", "hour"]
    )
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], rtol=1e-5)

    few = write(onset_tables(50, seed=9), tmp_path / "few")
    assert "too few outcomes" in earlyward(*command, few, "--as", "few").output
    assert "already a study" in earlyward(*command, source, "--as", name).output
    assert "trains none" in earlyward("run", "--study", "site", "--workspace", root).output


def test_evaluate_overwrites_nothing_that_is_not_its_own(alarm, home, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(UserError, match="would be lost"):
        evaluate("alarm", onset_tables(50), workspace=home, output=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_an_exported_model_predicts_the_same_with_no_workspace(study, home, tmp_path):
    name, _ = study
    path, source = tmp_path / "model.safetensors", write(onset_tables(20, seed=4), tmp_path / "new")
    assert earlyward("models", name, "export", path, "--workspace", home).exit_code == 0
    assert "not a medical device" in load_model(path).card
    assert str(home).encode() not in path.read_bytes()
    script = "from pipelines.cli import main; main()"
    command = [
        sys.executable,
        "-c",
        script,
        "predict",
        path.name,
        "--source=new",
        "--output=o.parquet",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert not (tmp_path / "earlyward-workspace").exists()
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "o.parquet"), predict(name, source, workspace=home)
    )

    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    assert "stay_id" not in json.dumps(metadata)
    save_file(load_file(path), tmp_path / "newer.safetensors", metadata | {"format": "99"})
    path.write_bytes(path.read_bytes()[:-40] + bytes(range(40)))
    for file, cause in (path, "is damaged"), (tmp_path / "newer.safetensors", "Upgrade"):
        with pytest.raises(UserError, match=f"{file.name} .*{cause}"):
            load_model(file)


@pytest.fixture
def ward():
    """Six stays that overlap, as a live ward would know them at some time."""
    tables = onset_tables(6, seed=2, prevalence=1)
    stays = tables["stays"].drop(columns=["shock", "shock_time"])

    def at(now):
        begun = stays[stays["start_time"] <= now]
        return begun.assign(end_time=begun["end_time"].where(begun["end_time"] <= now))

    return stays, tables["events"], at


def test_the_monitors_rows_are_predicts_through_repeats_disorder_and_a_restart(study, home, ward):
    model, (stays, events, at) = load_model(study[0], workspace=home), ward
    monitor, rows, before = model.monitor(), [], START - hours(1)
    for step in [0, 1, 1.2, 2, 5, 9, 20, 21, 40, 41, 41, 100]:
        now = START + hours(step)
        if step == 21:
            monitor = model.monitor(since=before, earlier_rows=pd.concat(rows))
            before = START - hours(1)
        # Each event comes again an hour after it came first.
        new = events[events["time"].between(before - hours(1), now, "left")]
        rows.append(monitor.update(at(now), new.sample(frac=1, random_state=0), now))
        before = now
    found = pd.concat(rows).sort_values(["stay_id", "hour"], ignore_index=True)
    expected = model.predict({"stays": stays, "events": events})
    expected.attrs = {}
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)
    with pytest.raises(UserError, match="cannot go back"):
        monitor.update(stays, events[:0], START)


def test_a_late_event_takes_its_own_hour_in_the_rows_that_follow(alarm, home, ward):
    model, (stays, events, at) = load_model("alarm", workspace=home), ward
    is_late = events["time"].between(START + hours(1), START + hours(3))
    monitor = model.monitor()
    for step in range(1, 6):
        now = START + hours(step)
        monitor.update(at(now), events[~is_late & (events["time"] < now)], now)
    now = START + hours(8)
    monitor_rows = monitor.update(at(now), events[events["time"] < now], now).query("stay_id == 1")
    whole, lacking = (
        model.predict({"stays": stays, "events": each}).query("stay_id == 1 and 5 <= hour < 8")[
            "risk"
        ]
        for each in (events, events[~is_late])
    )
    np.testing.assert_allclose(monitor_rows["risk"], whole, rtol=1e-5)
    assert not np.allclose(whole, lacking, rtol=1e-5)
    assert len(monitor.update(at(now), pd.DataFrame(), now + hours(1))) == 2
