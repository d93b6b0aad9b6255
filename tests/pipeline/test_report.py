"""Clinical reports of whole studies, read as a user would."""

import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pipelines.build import Build
from pipelines.catalogue import TASKS
from pipelines.evaluation.alerts import Range
from pipelines.evaluation.curves import ClassCurves
from pipelines.progress import unwatched
from pipelines.reporting import formats
from pipelines.reporting.canvas import data_uri
from pipelines.reporting.data_figures import coverage_figure
from pipelines.reporting.model_figures import class_curves_figure
from pipelines.reporting.report import answer_of, report_page
from pipelines.training.deployed import DeployedModel
from pipelines.workspace import Workspace

SIGNAL = "<b>$x^$"
TRAINING = {"epochs": 1, "lambdas": [0.01], "folds": 2, "trees": 30, "calchas_stays": 15}


def trained(root, **settings):
    workspace = Workspace.open(root / "workspace")
    common = {"protocol": "clinical", "hours": 3, "repeats": 2, "training": TRAINING}
    workspace.save_study("study", common | settings)
    result = earlyward("run", "--study", "study", "--quick", "--workspace", workspace.root)
    assert result.exit_code == 0, result.output
    return Build.current(workspace, "study", is_quick=True)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A hospital's own tables, in which one oddly named variable foretells a column named mrsa."""
    root, rng, n = tmp_path_factory.mktemp("own"), np.random.default_rng(0), 2400
    start, severity = pd.Timestamp("2150-01-01"), rng.normal(size=n)
    ids = 70_000_000 + np.arange(n)
    stays = pd.DataFrame({"stay_id": ids, "subject_id": ids // 2, "start_time": start}).assign(
        sex=rng.choice(["f", "m"], n), mrsa=(rng.random(n) < expit(1.5 * severity - 0.7)) * 1
    )
    events = pd.concat(
        pd.DataFrame({"stay_id": ids, "time": start + pd.Timedelta(hours=hour)}).assign(
            variable=name, value=level + rng.normal(size=n)
        )
        for hour in range(3)
        for name, level in {"heart_rate": 80, SIGNAL: severity, "体温": 0}.items()
    )
    (root / "source").mkdir()
    stays.to_parquet(root / "source/stays.parquet", index=False)
    events.to_parquet(root / "source/events.parquet", index=False)
    return trained(root, source=str(root / "source"), task="mrsa")


@pytest.fixture
def copy(own, tmp_path):
    return replace(
        own, workspace=Workspace.open(shutil.copytree(own.workspace.root, tmp_path / "w"))
    )


def published(build):
    return (build.public / "report.html").read_text()


def text_of(page):
    text = " ".join(
        html.unescape(re.sub(r"<style.*</style>|<[^>]*>", " ", page, flags=re.S)).split()
    )
    assert not re.search(r"\b(nan|inf|None)\b", text)
    return text


def rewrite(build, table, **columns):
    build.write(table, build.read(table, build.trained).assign(**columns), build.trained)


def test_the_page_opens_with_three_sentences_and_is_the_same_each_time(own):
    page, [answer] = report_page(own, "It <stands>.", unwatched), answer_of(own)
    assert len(re.split(r"\. (?=[A-Z])", answer)) == 3
    opening = text_of(page[: page.index("<h2>")])
    assert f"{answer} This is research software and not a medical device." in opening
    assert "It <stands>." in opening
    assert page[page.index("<h2>") :] in published(own)


def test_the_figures_are_the_deployed_models_on_its_test_split(own):
    model = DeployedModel.load(own.trained / "model.safetensors")
    observed, labels = own.series().part(0, "test")
    calls, text = model.decide(observed).labels, text_of(published(own))
    assert f"{len(labels)} stays, {labels.sum()} of them with the outcome" in text
    assert f"Sensitivity, % {100 * calls[labels == 1].mean():.1f} (" in text
    assert f"Alerts per 100 stays {100 * calls.mean():.1f} (" in text
    for hours, risks in enumerate(model.risks(observed).T, 1):
        assert f" {hours} {roc_auc_score(labels, risks):.3f} (" in text
    assert f"Fall in AUROC {SIGNAL} 0." in text


def test_a_hospitals_names_stay_text_and_its_mrsa_is_not_mimics(own):
    page = published(own)
    text = text_of(page)
    assert "<b>" not in page
    assert "体温" in text
    assert "80293" not in text
    assert "no lead time" in text
    assert not re.search(r"\d{8} |2150", text.split("Settings, v")[0])


@pytest.mark.parametrize(
    ("calls", "hours", "verdict"),
    [
        ("label", lambda rows: 1 + rows.index % 2, "halting beats"),
        ("wrong", lambda rows: 1 + rows.index % 2, "does not beat the best fixed hour: over 2"),
        ("fixed_call", lambda rows: 2 - (rows.index == 0), "does not clearly beat"),
        ("label", 1, "calls every stay at the same hour"),
    ],
)
def test_the_verdict_follows_the_paired_interval(copy, calls, hours, verdict):
    rewrite(copy, "fixed_hour", wrong=lambda rows: 1 - rows["label"], fixed_hours=2)
    rewrite(copy, "fixed_hour", adaptive_call=lambda rows: rows[calls], adaptive_hours=hours)
    assert verdict in answer_of(copy)[0]


def test_a_certificate_is_stated_or_its_absence_explained(copy):
    rewrite(copy, "certificates", is_certified=True, earliness=0.5)
    stated = "decide after 1.5 hours on average and, with 95% confidence, lose at most 2 points"
    assert stated in answer_of(copy)[0]
    rewrite(copy, "certificates", is_certified=False, reason="All wait, because of this.")
    assert answer_of(copy)[0].endswith("No early rule is certified, because of this.")


def test_few_misses_withhold_all_that_would_count_them(copy):
    rewrite(copy, "fixed_hour", adaptive_call=lambda rows: rows["label"] | rows["fixed_call"])
    text = text_of(report_page(copy, "", unwatched))
    assert re.search(
        r"Sensitivity, % at least \d+ †.*Positive predictive value, % \d+ to \d+ †", text
    )
    assert "±" not in text
    assert "would give away a small count" in text


def test_the_answer_stays_a_sentence_when_every_rate_is_withheld(copy):
    few = copy.read("fixed_hour", copy.trained).groupby(["repeat", "label"]).head(15)
    copy.write("fixed_hour", few, copy.trained)
    assert "of 3 on average, but they are too few to show how well. " in answer_of(copy)[0]


def test_a_model_that_is_no_better_than_chance_is_called_so(own, copy):
    hourly = copy.read("hourly")
    copy.write("hourly", hourly.assign(value=0.0))
    assert "not clearly better than chance" in text_of(report_page(copy, "", unwatched))
    assert "not clearly better than chance" not in text_of(published(own))


def test_no_small_age_band_or_cohort_follows_by_subtraction(copy):
    cohort = copy.read("cohort")
    ages = np.select(
        [cohort.index < 3, cohort.index < 400, cohort.index < 900], [85, np.nan, 70], 50
    )
    copy.write("cohort", cohort.assign(age=ages))
    text = text_of(report_page(copy, "", unwatched))
    assert "80 and over + not recorded" in text
    assert "%" not in text.partition("Age, years")[2].partition("Sex")[0]

    test = copy.read("fixed_hour", copy.trained).groupby(["repeat", "label"]).head(2)
    copy.write("cohort", cohort[cohort["stay_id"].isin(test["stay_id"])])
    attrition = copy.read("attrition")[:2]
    copy.write("attrition", attrition.assign(left_out=[0, 2392], remaining=[2400, 8]))
    assert "2,392" not in text_of(report_page(copy, "", unwatched))


def test_a_small_study_says_so_and_names_what_its_label_counts(small_source, tmp_path):
    build = trained(tmp_path, source=str(small_source), task="mrsa", count_resistant_cultures=True)
    text = text_of(published(build))
    assert "too small to mean anything" in answer_of(build)[0]
    assert "too small to mean anything" in text
    assert "Sensitivity, %" not in text
    assert "80293, which is a positive screening swab, and any culture" in text
    assert "the window was that stay's first 3 hours" in text


@pytest.mark.filterwarnings("error")
def test_any_name_can_label_a_figure():
    names = ["_hidden", "$x^$", "体温", "तापमान"]
    hourly = pd.DataFrame({"hour": 0, "variable": names})
    coverage = coverage_figure(hourly, n_stays=1, hours=2)
    assert len(coverage.legends[0].texts) == len(names)
    curves = [ClassCurves(0, np.ones((2, 4)), [], 1)]
    for figure in coverage, class_curves_figure(curves, names, names, TASKS["mrsa"]):
        assert data_uri(figure).startswith("data:image/png")


def test_a_range_is_rounded_outward():
    shares = [Range(0.849, 1), Range(0, 0.101), Range(0.29, 0.301), Range(0.5, 0.5), Range(0, 1)]
    shown = ["at least 84%", "at most 11%", "29 to 31%", "50%", "–"]
    assert list(map(formats.percent, shares)) == shown
