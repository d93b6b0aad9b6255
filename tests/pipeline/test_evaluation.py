from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pipelines.evaluation.bootstrap import Estimate
from pipelines.protocols.choice import choose
from pipelines.protocols.curves import shown_curves
from pipelines.protocols.evaluator import describe_test_set
from pipelines.protocols.options import Calls, measure
from pipelines.protocols.thesis import gain
from pipelines.reporting.thesis import comparison


def test_metrics_of_four_calls():
    risk = np.array([0.1, 0.7, 0.6, 0.9])
    calls = Calls(risk > 0.5, risk, np.array([1, 1, 2, 4]))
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


def costs_of(errors, labels, seed=0):
    """Of options that are wrong at random, each at its own rate."""
    is_wrong = errors > np.random.default_rng(seed).random((len(errors), len(labels))).T
    return is_wrong.T * 0.5 / np.bincount(labels)[labels]


def test_luck_seldom_unseats_the_favourite_and_merit_does():
    labels, patients = (np.arange(400) < 55).astype(int), np.arange(400)
    kept = [choose(costs_of([0.25] * 100, labels, seed), 0, labels, patients) for seed in range(40)]
    assert kept.count(0) >= 36
    assert choose(costs_of([0.25] * 99 + [0.02], labels), 0, labels, patients) == 99
    sooner = costs_of([0.25], labels) + np.array([[5], [1]]) * 0.02 / 400
    assert choose(sooner, 0, labels, patients) == 1


def test_two_patients_cannot_unseat_the_favourite_however_many_stays_they_have():
    labels = np.repeat([0, 1], 200)
    assert choose(costs_of([1, 0], labels), 0, labels, patients=labels) == 0


def test_earliest_is_compared_at_equal_earliness():
    adaptive = pd.DataFrame({"repeat": range(3), "earliness": 0.4, "accuracy": [0.69, 0.70, 0.71]})
    ends = pd.DataFrame({"earliness": [0.1, 1.0], "accuracy": [0.5, 0.8]})
    found = gain(adaptive, ends.merge(adaptive[["repeat"]], how="cross"))
    assert found.mean == pytest.approx(0.10)
    assert found.margin == pytest.approx(4.303 * 0.01 * (1 / 3 + 1 / 8) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("lead", "verdict"),
    [
        ((0.1, 0.07, 0.13), ["10.0 points above", "more than chance", "+7.0 to +13.0"]),
        ((-0.02, -0.3, 0.26), ["2.0 points below", "within chance", "-30.0 to +26.0"]),
        ((0.1, np.nan, np.nan), ["10.0 points above", "one repeat"]),
    ],
)
def test_the_verdict_follows_the_interval(lead, verdict):
    assert [part for part in verdict if part not in comparison(Estimate(*lead))] == []


@pytest.mark.parametrize(
    ("n_patients", "min_cell", "expected"),
    [
        (15, 11, (True, True)),
        (15, 1, (False, True)),
        (60, 11, (False, True)),
        (300, 11, (False, False)),
    ],
)
def test_a_test_set_is_as_large_as_its_patients_are_many(n_patients, min_cell, expected):
    stays = pd.DataFrame({"stay_id": range(600), "hours_to_outcome": np.nan})
    stays = stays.assign(subject_id=stays.index % n_patients, label=stays.index % 3 == 0)
    [found] = describe_test_set(stays, min_cell).itertuples()
    assert (found.is_withheld, found.is_too_small) == expected


def test_curves_through_few_stays_are_neither_shown_nor_deducible():
    disjuncts = [
        SimpleNamespace(label=label, n_series=n, mean=np.array([[level]]))
        for label, n, level in [(0, 11, 1), (0, 1, 99), (1, 6, 2), (1, 6, 4), (2, 10, 99)]
    ]
    shown = [(label, curve, mean.item()) for label, curve, mean in shown_curves(disjuncts, 11)]
    assert shown == [(0, 0, 1), (0, 1, 1), (1, 0, 3)]
