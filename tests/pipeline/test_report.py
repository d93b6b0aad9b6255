"""Clinical reports of whole studies, read as a user would."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pipelines.cohort.selection import Cohort
from pipelines.config.study import Study
from pipelines.config.tasks import TASKS
from pipelines.evaluation.bootstrap import Estimate
from pipelines.evaluation.call_performance import halting_spans
from pipelines.evaluation.disclosure import Disclosure
from pipelines.features.dataset import Dataset
from pipelines.reporting import formats
from pipelines.reporting.canvas import data_uri
from pipelines.reporting.data_figures import coverage_figure
from pipelines.reporting.model_figures import class_curves_figure, earliest_halts_figure
from pipelines.reporting.report import Results, contents_of, report_files
from pipelines.sources.source import Origin
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run
from pipelines.studies.steps.evaluate import Evaluation

SIGNAL = "<b>$x^$"
TRAINING = {"epochs": 1, "lambdas": [0.01], "folds": 2, "trees": 30, "calchas_stays": 15}


def trained(root, **settings):
    workspace = Workspace.open(root / "workspace")
    common = {"protocol": "clinical", "hours": 3, "repeats": 2, "training": TRAINING}
    workspace.save_study("study", common | settings)
    result = earlyward("run", "--study", "study", "--quick", "--workspace", workspace.root)
    assert result.exit_code == 0, result.output
    return Run(workspace, "study", is_quick=True)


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


def results_of(run, **changes):
    """Each change gives one of the tables other values in some of its columns."""
    found, cohort = run.values.load("evaluation", Evaluation), run.values.load("cohort", Cohort)
    tables = found.tables | {name: found.tables[name].assign(**c) for name, c in changes.items()}
    return Results(
        "study",
        run.study,
        cohort.task,
        cohort.origin,
        tables,
        found.model,
        "",
        True,
        "It <stands>.",
    )


def said(run, **changes):
    contents = contents_of(results_of(run, **changes))
    return " ".join(contents.caveats + contents.answer)


def published(build):
    return (build.folder / "report.html").read_text()


def text_of(page):
    text = " ".join(
        html.unescape(re.sub(r"<style.*</style>|<[^>]*>", " ", page, flags=re.S)).split()
    )
    assert not re.search(r"\b(nan|inf|None)\b", text)
    return text


def test_the_page_opens_with_its_answer_and_is_the_same_each_time(own):
    contents = contents_of(results := results_of(own))
    files = report_files(results, contents)
    page, answer = files.pop("report.html").decode(), " ".join(contents.answer)
    opening = text_of(page[: page.index("<h2>")])
    assert answer in opening
    assert "medical device" in opening.partition(answer)[2]
    assert "It <stands>." in opening
    assert page[page.index("<h2>") : page.index("<h2>Settings")] in published(own)
    assert files == {name: (own.folder / name).read_bytes() for name in files}


def test_the_figures_are_those_of_each_repeats_choice_on_its_test_split(own):
    rows = pd.read_parquet(own.folder / "predictions.parquet").query("model == 'deployed'")
    dataset, text = own.values.load("imputed_series", Dataset), text_of(published(own))
    labels = np.concatenate([dataset.split(repeat, "test").labels for repeat in (0, 1)])
    calls = rows.query("hour == 2")["label"].to_numpy(int)
    assert re.search(rf"\b{len(labels)} test stays\W+{labels.sum()}\b", text)
    assert f"Sensitivity, % {100 * calls[labels == 1].mean():.1f} (" in text
    assert f"Alerts per 100 stays {100 * calls.mean():.1f} (" in text
    for hour, risks in rows.groupby("hour")["risk"]:
        assert f" {hour + 1} {roc_auc_score(labels, risks):.3f} (" in text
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
    ("cost", "verdict"),
    [
        ({"value": -0.1, "high": -0.01}, "halting beats"),
        ({"value": 0.1, "high": 0.2}, r"does not beat.*\+0\.100"),
        ({"value": -0.1, "high": 0.01}, "does not clearly beat"),
        ({"high": -0.01, "is_adaptive": False}, "does not beat.*same hour"),
    ],
)
def test_the_verdict_follows_the_paired_interval(own, cost, verdict):
    assert re.search(verdict, said(own, against_fixed_hour={"is_adaptive": True} | cost))


def test_no_win_is_claimed_from_few_patients(own):
    win = {"value": -0.1, "high": -0.01, "is_adaptive": True}
    assert "too few to say" in said(own, against_fixed_hour=win, test_set={"is_too_small": True})


def test_a_certificate_is_stated_or_its_absence_explained(own):
    stated = said(own, certificates={"reason_for_none": "", "hours_seen": 1.5})
    assert re.findall(r"\d[\d.]*%?", stated.rpartition("certified")[2]) == ["1.5", "95%", "2%"]
    unstated = said(own, certificates={"reason_for_none": "of this."})
    assert unstated.endswith("of this.")
    assert "confidence" not in unstated


def test_a_rate_that_is_withheld_is_a_range_and_the_answer_stays_a_sentence(own):
    results = results_of(own, operating_point={"value": np.nan, "low": 0.8, "high": 1})
    page = report_files(results, contents_of(results))["report.html"].decode()
    assert "Sensitivity, % at least 80 †" in text_of(page)
    hidden = {"value": [2, *[np.nan] * 4], "low": [1, 0.8, 0.8, 0, 0.2], "high": [3, 1, 1, 1, 0.3]}
    answer = said(own, operating_point=hidden)
    assert "sensitivity at least 80%" in answer
    assert not re.search("PPV|–", answer)


def test_each_sentence_has_the_auroc_of_its_own_moment(own):
    rows = pd.read_parquet(own.folder / "predictions.parquet").query("model == 'deployed'")
    rows = rows.merge(pd.read_parquet(own.folder / "cohort.parquet"), on="stay_id")
    calls, last = rows[rows["halted"]].drop_duplicates("stay_id"), rows[rows["hour"] == 2]
    at_call, at_end = (f"{roc_auc_score(r['label_y'], r['risk']):.3f}" for r in (calls, last))
    contents = contents_of(results_of(own))
    assert at_call != at_end
    assert f"{calls['hour'].mean() + 1:.1f} hour" in contents.answer[0]
    assert [re.findall(r"AUROC of (\S+)", each) for each in contents.answer[:2]] == [
        [at_call],
        [at_end],
    ]
    assert [at_call, at_end] in [row[3:] for row in contents.models]


@pytest.mark.parametrize(
    ("measure", "estimate", "caveat"),
    [
        ("auroc", (0.52, 0.47, 0.57), "than chance"),
        ("calibration_slope", (1.6, 1.3, 1.9), "too moderate"),
        ("calibration_slope", (0.6, 0.4, 0.8), "too extreme"),
    ],
)
def test_a_poor_risk_is_called_so(own, measure, estimate, caveat):
    columns = {
        name: pd.col(name).mask(pd.col("measure") == measure, value)
        for name, value in Estimate(*estimate)._asdict().items()
    }
    assert caveat in said(own, summary=columns)
    assert "than chance" not in said(own)


@pytest.mark.slow
def test_a_small_study_says_so_and_names_what_its_label_counts(small_source, tmp_path):
    build = trained(tmp_path, source=str(small_source), task="mrsa", count_resistant_cultures=True)
    text = text_of(published(build))
    assert "too small" in said(build)
    assert "too small" in published(build).partition('class="answer"')[0]
    assert "Sensitivity, %" not in text
    assert "80293" in text
    assert "oxacillin" in text
    assert "first 3 hours" in text_of(published(build).partition('class="methods"')[2])


@pytest.mark.filterwarnings("error")
def test_any_name_can_label_a_figure():
    names = ["_hidden", "$x^$", "体温", "तापमान"]
    hourly = pd.DataFrame({"hour": 0, "variable": names, "share": 1})
    coverage = coverage_figure(hourly, hours=2)
    assert len(coverage.legends[0].texts) == len(names)
    curves = hourly.assign(label=0, curve=0, value=1)
    for figure in coverage, class_curves_figure(curves, TASKS["mrsa"]):
        assert data_uri(figure).startswith("data:image/png")


def test_earliests_halts_are_drawn_as_their_table_has_them():
    patients = Disclosure(np.arange(40), min_cell=11)
    tables = [
        halting_spans(hours, patients, 10).assign(lam=lam, label=0)
        for lam, hours in enumerate([np.full(40, 10), np.repeat([1, 3, 6], [20, 5, 15])])
    ]
    study = Study(task="mrsa", hours=10)
    results = Results(
        "",
        study,
        TASKS["mrsa"],
        Origin("", False, False, ""),
        {"earliest_halts": pd.concat(tables)},
        None,
        "",
    )
    ax = earliest_halts_figure(results).axes[0]
    boxes = [(box.get_x() + 0.5, box.get_width()) for box in ax.patches]
    assert boxes == [(10, 1), (1, 1), (3, 4)]
    assert [text.get_text() for text in ax.texts] == ["100%", "50%", "50%"]


@pytest.mark.slow
def test_a_thesis_report_has_the_methods_that_its_checklist_points_to(small_source, tmp_path):
    training = TRAINING | {"lstm_fh_hours": 2, "risk_epochs": 1}
    settings = {"protocol": "thesis", "repeats": 1, "min_cell": 1, "training": training}
    build = trained(tmp_path, source=str(small_source), task="mortality", **settings)
    page, summary = published(build), pd.read_csv(build.folder / "summary.csv")
    methods = text_of(re.search(r">Methods</h2>\s*<blockquote.*?</blockquote>", page, re.S)[0])
    assert f"{len(pd.read_parquet(build.folder / 'cohort.parquet'))} stays" in methods
    assert "natural prevalence" not in methods
    auroc = summary.query("model == 'deployed' and measure == 'auroc'")["value"].item()
    assert f"AUROC of {auroc:.3f}" in said(build)


def test_a_range_is_rounded_outward():
    shares = [Estimate(np.nan, *ends) for ends in [(0.849, 1), (0, 0.101), (0.29, 0.301), (0, 1)]]
    shown = ["at least 84%", "at most 11%", "29 to 31%", "–"]
    assert list(map(formats.percent, shares)) == shown
