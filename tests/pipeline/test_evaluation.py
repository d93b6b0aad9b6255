from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pipelines.catalogue import TASKS
from pipelines.evaluation.curves import class_curves
from pipelines.evaluation.scores import Calls, measure
from pipelines.evaluation.summary import cost, summarise
from pipelines.reporting import wording


def test_metrics_of_four_calls():
    risk = np.array([0.1, 0.7, 0.6, 0.9])
    calls = Calls("", np.column_stack([1 - risk, risk]), np.array([1, 1, 2, 4]))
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
