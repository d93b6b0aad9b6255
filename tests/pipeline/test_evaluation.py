from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

from pipelines.catalogue import TASKS
from pipelines.evaluation.choice import Option, choose
from pipelines.evaluation.curves import class_curves
from pipelines.evaluation.scores import measure
from pipelines.evaluation.summary import cost, summarise
from pipelines.reporting import wording
from pipelines.training.predictor import Calls


def test_metrics_of_four_calls():
    risk = np.array([0.1, 0.7, 0.6, 0.9])
    calls = Calls("", risk > 0.5, risk, np.array([1, 1, 2, 4]))
    assert measure(calls, np.array([0, 0, 1, 1]), hours=10) == pytest.approx(
        {
            "accuracy": 0.75,
            "earliness": 0.2,
            "auroc": 0.75,
            "sensitivity": 1,
            "specificity": 0.5,
            "balanced_accuracy": 0.75,
            "auprc": 5 / 6,
            "harmonic_mean": 2 / (1 / 0.75 + 1 / 0.8),
            "n_stays": 4,
        }
    )


def test_metrics_agree_with_scikit_learn_on_tied_risks_and_a_rare_class():
    rng = np.random.default_rng(0)
    labels = (rng.random(300) < 0.1).astype(int)
    risks = (rng.random(300) / 2 + labels / 5).round(1)
    found = measure(Calls("", risks > 0.3, risks, np.ones(300)), labels, hours=1)
    assert found["auroc"] == pytest.approx(roc_auc_score(labels, risks))
    assert found["auprc"] == pytest.approx(average_precision_score(labels, risks))
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(labels, risks > 0.3))


def rivals(errors, labels, seed=0, hours=5):
    """Options that are wrong at random, each at its own rate."""
    rng = np.random.default_rng(seed)
    seen = np.full(len(labels), hours)
    return {
        Option("model", f"{hours}/{index}"): Calls(
            "", labels ^ (rng.random(len(labels)) < e), None, seen
        )
        for index, e in enumerate(errors)
    }


def test_luck_seldom_unseats_the_favourite_and_merit_does():
    labels = (np.arange(400) < 55).astype(int)
    favourite = Option("model", "5/0")
    kept = [
        choose(rivals([0.25] * 100, labels, seed), favourite, labels, 0.01) for seed in range(40)
    ]
    assert kept.count(favourite) >= 36
    assert choose(rivals([0.25] * 99 + [0.02], labels), favourite, labels, 0.01).setting == "5/99"
    sooner = rivals([0.25], labels) | rivals([0.25], labels, hours=1)
    assert choose(sooner, favourite, labels, 0.02).setting == "1/0"


def test_two_stays_cannot_unseat_the_favourite():
    labels = np.array([0, 1])
    assert choose(rivals([1, 0], labels), Option("model", "5/0"), labels, 0.01).setting == "5/0"


def scores(test_accuracies, n_stays=200):
    """Validation prefers EARLIEST's setting a, though b is perfect on the test split."""
    rows = [
        (model, setting, repeat, split, accuracy, earliness, 0.8, n_stays)
        for repeat, achieved in enumerate(test_accuracies)
        for model, setting, earliness, accuracies in [
            ("earliest", "a", 0.4, (0.70, achieved)),
            ("earliest", "b", 0.9, (0.72, 1.0)),
            ("lstm_fh", "first", 0.1, (0.5, 0.5)),
            ("lstm_fh", "last", 1.0, (0.8, 0.8)),
        ]
        for split, accuracy in zip(("validation", "test"), accuracies, strict=True)
    ]
    columns = ["model", "setting", "repeat", "split", "accuracy", "earliness", "auroc", "n_stays"]
    table = pd.DataFrame(rows, columns=columns).assign(balanced_accuracy=pd.col("accuracy"))
    return table.assign(cost=cost(table, 0.1))


def test_the_operating_point_is_chosen_on_validation_and_compared_at_equal_earliness():
    summary = summarise(scores([0.69, 0.70, 0.71]))
    assert summary.operating_points.loc["earliest", "accuracy"] == pytest.approx(0.70)
    assert summary.gain.mean == pytest.approx(0.10)
    assert summary.gain.margin == pytest.approx(4.303 * 0.01 * (1 / 3 + 1 / 8) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("accuracies", "verdict"),
    [
        (
            [0.69, 0.70, 0.71],
            "10.0 points above an LSTM that always halts equally early, which is more",
        ),
        (
            [0.50, 0.55, 0.69],
            "2.0 points below an LSTM that always halts equally early, which is within",
        ),
        ([0.70], "one repeat cannot tell"),
    ],
)
def test_the_verdict_follows_the_interval(accuracies, verdict):
    summary = summarise(scores(accuracies))
    assert verdict in wording.answer(summary, TASKS["mortality"], hours=10)[-1]
    assert wording.size_warning(summary) is None


def test_a_small_test_set_gets_a_warning_and_no_verdict():
    summary = summarise(scores([0.69, 0.70, 0.71], n_stays=16))
    assert "too small to mean anything. With 16 stays" in wording.size_warning(summary)
    assert "points above" not in " ".join(wording.answer(summary, TASKS["mortality"], hours=10))


def test_curves_through_few_stays_are_neither_shown_nor_deducible():
    disjuncts = [
        SimpleNamespace(label=label, n_series=n, mean=np.array([[level]]))
        for label, n, level in [(0, 11, 1), (0, 1, 99), (1, 6, 2), (1, 6, 4), (2, 10, 99)]
    ]
    shown = [(each.label, len(each.shown), each.average.item()) for each in class_curves(disjuncts)]
    assert shown == [(0, 1, 1), (1, 0, 3)]
