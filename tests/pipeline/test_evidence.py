"""Splits by time and place, intervals that cover the truth, and a user's own classifier."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from sklearn.base import BaseEstimator, ClassifierMixin

from pipelines.cohort.splits import draw_splits
from pipelines.evaluation.bootstrap import Estimate, Sample
from pipelines.evaluation.risk_quality import Risks
from pipelines.models.own import OwnEstimator, is_stored_whole
from pipelines.runtime.errors import UserError

RNG = np.random.default_rng(0)
COHORT = pd.DataFrame(
    {
        "stay_id": range(1000),
        "subject_id": RNG.integers(0, 800, 1000),
        "label": RNG.integers(0, 2, 1000),
        "time_order": RNG.permutation(1000),
        "hospital": RNG.choice(["A", "B", "C"], 1000),
    }
)


def drawn(by, repeats=3, test_on=(), cohort=COHORT):
    splits = draw_splits(cohort, repeats, 0, False, by, test_on).merge(cohort)
    assert splits.groupby(["repeat", "subject_id"])["split"].nunique().max() == 1
    return splits


def test_by_time_training_comes_before_validation_and_that_before_the_test():
    for repeat, own in drawn("time").groupby("repeat"):
        ends = own.groupby("split")["time_order"].agg(["min", "max"])
        assert (
            ends["max"]["train"]
            < ends["min"]["validation"]
            <= ends["max"]["validation"]
            < ends["min"]["test"]
        )
        assert 900 - 100 * repeat <= ends["min"]["test"] < ends["max"]["test"] < 1000 - 100 * repeat


def test_hospitals_take_turns_or_one_is_named():
    splits = drawn("hospital")
    assert sorted(splits.query("split == 'test'")["stay_id"]) == list(range(1000))
    assert (
        splits.assign(is_test=splits["split"] == "test")
        .groupby(["repeat", "hospital"])["is_test"]
        .nunique()
        .max()
        == 1
    )
    assert {*drawn("hospital", test_on=["b"]).query("split == 'test'")["hospital"]} == {"B"}
    with pytest.raises(UserError, match=r"hospital.*'D'"):
        drawn("hospital", test_on=["D"])
    with pytest.raises(UserError, match="needs two"):
        drawn("hospital", cohort=COHORT.assign(hospital=None))


@pytest.mark.slow
def test_the_intervals_cover_the_truth_though_a_patients_rows_are_alike():
    """Risks are calibrated and binormal, so each measure's true value is known."""
    truth = {"auroc": ndtr(1.5 / 2**0.5), "calibration_slope": 1, "observed_to_expected": 1}
    truth |= {"sensitivity": ndtr(1), "median": 1.5}
    rng, n, n_trials, covered = np.random.default_rng(0), 500, 1000, dict.fromkeys(truth, 0)
    patient = np.arange(n).repeat(3)
    for trial in range(n_trials):
        labels = (rng.random(n) < 0.3)[patient]
        x = 1.5 * labels + 0.8 * rng.normal(size=n)[patient] + 0.6 * rng.normal(size=len(patient))
        sample = Sample.of(pd.Series(patient), trial)
        risks = Risks(expit(np.log(0.3 / 0.7) + 1.5 * x - 1.5**2 / 2), labels, sample)
        found = risks.areas | risks.calibration
        found |= {
            "sensitivity": sample.mean(x > 0.5, labels),
            "median": sample[labels].median(x[labels]),
        }
        for name, value in truth.items():
            _, low, high = Estimate.of(found[name])
            covered[name] += low <= value <= high
    print(covered)
    assert {name: n for name, n in covered.items() if not 0.92 <= n / n_trials <= 0.98} == {}


class Homemade(ClassifierMixin, BaseEstimator):
    def fit(self, table, targets):
        return self

    def decision_function(self, table):
        return table[:, 0]


TABLE, TARGETS = RNG.normal(size=(60, 3)), np.arange(60) % 2


@pytest.mark.parametrize(
    "factory", ["sklearn.ensemble:RandomForestClassifier", "lightgbm:LGBMClassifier"]
)
def test_a_classifier_is_stored_without_pickle(factory):
    fitted = OwnEstimator.fit(factory, TABLE, TARGETS, 0)
    assert fitted.state["skops"].tobytes().startswith(b"PK")
    np.testing.assert_equal(OwnEstimator(fitted.state).log_odds(TABLE), fitted.log_odds(TABLE))


@pytest.mark.parametrize(
    "factory", ["sklearn.neighbors:KNeighborsClassifier", "sklearn.svm:SVC", "homemade:Homemade"]
)
def test_one_that_keeps_rows_or_needs_pickle_is_compared_and_not_stored(factory, monkeypatch):
    monkeypatch.setitem(sys.modules, "homemade", sys.modules[__name__])
    fitted = OwnEstimator.fit(factory, TABLE, TARGETS, 0)
    assert fitted.log_odds(TABLE).shape == (60,)
    assert not is_stored_whole({"own.0/skops": fitted.state["skops"]})


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        ("nowhere:make", "must be in the workspace"),
        ("sklearn.linear_model:Ridge", "returned a Ridge"),
    ],
)
def test_a_factory_that_gives_no_classifier_is_refused(factory, cause):
    with pytest.raises(UserError, match=cause):
        OwnEstimator.fit(factory, TABLE, TARGETS, 0)
