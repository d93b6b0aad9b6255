"""An alarm's tables, sentences and figures, from predictions that are made by hand."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pipelines.config.study import Study
from pipelines.config.tasks import TASKS
from pipelines.decisions.timeline import BURDEN, Timeline
from pipelines.evaluation.rivals import at_burden, hour_rule
from pipelines.features.onsets import Onsets
from pipelines.protocols.alarm import AlarmEvaluator, alarm_rows
from pipelines.protocols.predictions import Predictions
from pipelines.reporting import alarm as report
from pipelines.reporting.formats import keyed
from pipelines.reporting.report import Results
from pipelines.sources.source import Origin


def ward(n_onsets=60, n_negative=200, onset=(40, 60)):
    rng = np.random.default_rng(0)
    onsets = np.append(rng.integers(*onset, n_onsets) + 0.5, np.full(n_negative, np.nan))
    lengths = np.where(np.isnan(onsets), rng.integers(10, 50, len(onsets)), onsets).astype(int)
    stay, hour = np.arange(len(onsets)).repeat(lengths), np.concatenate([*map(np.arange, lengths)])
    stays = pd.DataFrame({"onset_hour": onsets, "hours_to_outcome": onsets})
    stays = stays.assign(stay_id=stays.index, subject_id=stays.index, age=np.nan)
    watch = Timeline(stay, Onsets(hour, onsets[stay], 6), 6)
    return stays.assign(sex=None, care_unit=None, hospital=None), watch


def judged(stays, watch, risks, threshold, min_cell=11):
    """With the hour alone, and two scores of which SIRS is the better."""
    study = Study(task="sepsis", protocol="alarm", min_cell=min_cell)
    burden, noise = watch.burden(risks >= threshold), noisy(watch, 0, seed=1)
    rivals = {
        "hour_alone": hour_rule(watch, study.hours, burden),
        "news2": (noise + 0.1 * watch.targets).round(1),
        "sirs": (noise + 0.2 * watch.targets).round(1),
    }
    hours = pd.DataFrame({"stay_id": watch.stay, "hour": watch.onsets.hour})
    rows = {"deployed": [alarm_rows(hours, watch, risks, risks >= threshold)]} | {
        name: [alarm_rows(hours, watch, ranks, at_burden(watch, ranks, burden))]
        for name, ranks in rivals.items()
    }
    tables = AlarmEvaluator(study).tabulate(Predictions(rows), stays)
    model = SimpleNamespace(family=SimpleNamespace(title="Blend"))
    return Results("", study, TASKS["sepsis"], Origin("", False, False, ""), tables, model, "")


def noisy(watch, signal, seed=0):
    return np.random.default_rng(seed).normal(0.3, 0.1, len(watch.stay)).clip(0.01, 0.6) + (
        signal * watch.targets
    )


def answer(results):
    return " ".join(report.contents(results).answer)


@pytest.mark.parametrize(("onset", "sounds"), [((40, 60), "from"), ((2, 6), "up to")])
def test_the_hour_alone_takes_the_hours_of_the_onsets_at_the_models_burden(onset, sounds):
    stays, watch = ward(onset=onset)
    tables = judged(stays, watch, noisy(watch, 0.05), 0.48, min_cell=1).tables
    burdens, caught = (
        keyed(tables["summary"], "model", measure=m) for m in (BURDEN, "sensitivity")
    )
    for rival in "hour_alone", "news2", "sirs":
        assert burdens[rival].value == pytest.approx(burdens["deployed"].value, rel=0.01)
    assert tables["hour_rule"]["sounds"].item() == sounds
    assert caught["hour_alone"].value > 0.8


@pytest.mark.parametrize(
    ("onset", "signal", "verdict"),
    [
        ((8, 50), 0.35, "beats"),
        ((45, 60), 0.35, "does not clearly beat"),
        ((45, 60), 0, "does worse than"),
    ],
)
def test_the_headline_says_whether_the_model_beats_the_hour_alone(onset, signal, verdict):
    stays, watch = ward(onset=onset)
    assert f"model {verdict} the hour" in answer(judged(stays, watch, noisy(watch, signal), 0.48))


def test_the_lead_runs_from_the_first_alert_and_the_earlier_alerts_are_counted():
    stays, watch = ward()
    risks = np.where(watch.onsets.lead < 30, 0.9, 0.1)
    tables = judged(stays, watch, risks, 0.5).tables
    assert keyed(tables["summary"], model="deployed")["median_lead_hours"].value == 29.5
    # At 29.5, 22.5, 15.5 and 8.5 hours before the onset, and then in time.
    assert keyed(tables["models"], model="deployed")["median_earlier_alerts"].value == 4


@pytest.mark.parametrize("min_cell", [1, 11])
def test_each_threshold_of_the_table_gives_its_row(min_cell):
    stays, watch = ward()
    risks = noisy(watch, 0.1)
    table = judged(stays, watch, risks, 0.5, min_cell).tables["alert_burden"]
    assert (table[BURDEN] - 30).abs().min() < 1
    for row in table.itertuples():
        rates = watch.rates(risks >= row.threshold)
        assert row.alerts_per_100_bed_days == pytest.approx(rates[BURDEN])
        assert row.sensitivity_least <= rates["sensitivity"] <= row.sensitivity_most
        assert row.ppv_least <= rates["ppv"] <= row.ppv_most
    assert table["sensitivity_least"].equals(table["sensitivity_most"]) == (min_cell == 1)


@pytest.mark.parametrize("min_cell", [1, 11])
def test_the_sentences_the_figure_and_the_tables_agree(min_cell):
    stays, watch = ward()
    results = judged(stays, watch, noisy(watch, 0.1), 0.53, min_cell)
    contents, summary = report.contents(results), results.tables["summary"]
    said, terminal = " ".join(contents.answer), {row[0]: row for row in contents.models}
    figure = contents.figures["burden_curve"]
    lines = {line.get_label().partition(":")[0]: line for line in figure.axes[0].lines}
    for name in "deployed", "hour_alone", "news2", "sirs":
        own, title = keyed(summary, model=name), results.title(name)
        [drawn] = lines[title].get_xydata()[lines[title].get_markevery()]
        assert drawn == pytest.approx([own[BURDEN].value, own["sensitivity"].value])
        assert lines[title].get_label() == f"{title}: {terminal[title][2]}"
        if name != "news2":
            assert re.search(f"catches {terminal[title][2]} [^.]*at {own[BURDEN].value:.1f} ", said)
    legend = [text.get_text().partition(":")[0] for text in figure.legends[0].texts]
    assert legend.index("SIRS") < legend.index("NEWS2")
    assert "score, SIRS," in said


def missing(n_missed, n_onsets):
    """Each stay has one alert, which is in time for all but so many onsets."""
    stays, watch = ward(n_onsets, 137)
    is_caught = (watch.stay >= n_missed) & (watch.stay < n_onsets)
    alarm = np.where(is_caught, watch.onsets.lead == 2.5, watch.onsets.hour == 0)
    return judged(stays, watch, np.where(alarm, 0.9, 0.1), 0.5)


@pytest.mark.parametrize(("n_onsets", "n_missed", "said"), [(13, (1, 4), 69), (60, (2, 9), 83)])
def test_the_answer_survives_few_missed_onsets_and_does_not_tell_how_few(n_onsets, n_missed, said):
    one, other = (missing(n, n_onsets) for n in n_missed)
    assert re.search(r"at least (\d+)%", answer(one))[1] == str(said)
    assert not re.search("withheld|–", answer(one) + str(report.contents(one).models))
    for name in "summary", "models":
        pd.testing.assert_frame_equal(
            *(
                each.tables[name].query("model == 'deployed' and measure in ('sensitivity', 'ppv')")
                for each in (one, other)
            )
        )


def test_with_fewer_than_eleven_onsets_the_headline_has_the_auroc_and_no_table_their_number():
    results = missing(2, 7)
    summary = keyed(results.tables["summary"], model="deployed")
    assert f"AUROC of {summary['auroc'].value:.2f}" in answer(results)
    assert (
        summary["sensitivity"]
        == keyed(missing(3, 9).tables["summary"], model="deployed")["sensitivity"]
    )
