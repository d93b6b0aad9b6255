"""The certified bound: when it holds, and what the model says when it cannot."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from benchmarks.stopping import BALANCED, GIVEN, PREVALENCE, calibrations, risk_paths
from earliest_model import CertifiedStoppingClassifier
from earliest_model._certified import HEIGHTS, _halts


def always_right(n_cases, n_positive):
    y = (np.arange(n_cases) < n_positive).astype(int)
    return np.eye(2)[y, None].repeat(5, axis=1), y


@pytest.mark.parametrize(
    ("settings", "n_cases", "prevalence"),
    [
        ({}, 1000, 0.5),
        pytest.param(
            {"max_loss": 0.05, "per_class": True, **BALANCED},
            2000,
            PREVALENCE,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["overall", "per class"],
)
def test_over_200_calibrations_the_bound_holds_and_the_rule_is_early(settings, n_cases, prevalence):
    model = CertifiedStoppingClassifier(GIVEN, **settings)
    loss, earliness = calibrations(model, n_cases, prevalence)
    assert np.sum(loss > model.max_loss) <= 200 * (1 - model.confidence)
    assert loss.mean() > model.max_loss / 2
    assert earliness.mean() < 0.7


def test_the_counts_match_running_each_rule():
    path, y = risk_paths(300, np.random.default_rng(0))
    state = CertifiedStoppingClassifier(GIVEN).fit(path, y).state_dict()
    is_right = path.argmax(axis=2) == y[:, None]
    for index, height in enumerate(HEIGHTS):
        step = (_halts(height, np.ones(2), 10, path) | (np.arange(10) == 9)).argmax(axis=1)
        is_lost = is_right[:, -1] & ~is_right[np.arange(300), step]
        assert_array_equal(state["rule.n_lost"][:, index], np.bincount(y[is_lost], minlength=2))
        assert state["rule.n_early"][index] == np.sum(step < 9)


def test_the_bound_in_each_class_protects_the_rare_one():
    rng = np.random.default_rng(0)
    model = CertifiedStoppingClassifier(GIVEN, 0.05).fit(*risk_paths(3000, rng, 10, PREVALENCE))
    path, y = risk_paths(20_000, rng, 10, PREVALENCE)
    positives = path[y == 1]
    overall, per_class = (
        np.mean(
            (positives[:, -1, 1] > 0.5) & (model.set_params(per_class=p).predict(positives) == 0)
        )
        for p in (False, True)
    )
    assert per_class < 0.05 < overall


def test_too_few_cases():
    # 0.98 ** 149 is the first power below 0.05.
    model = CertifiedStoppingClassifier(GIVEN).fit(*always_right(149, 70))
    assert (model.certified_, model.reason_) == (True, None)
    assert_array_equal(model.decide(always_right(9, 4)[0]).n_steps_seen, 1)

    model.fit(*always_right(148, 70))
    assert not model.certified_
    assert "149" in model.reason_
    assert "class" not in model.reason_
    assert_array_equal(model.decide(always_right(9, 4)[0]).n_steps_seen, 5)

    model.fit(*always_right(1000, 148)).set_params(per_class=True)
    assert "149" in model.reason_
    assert "each class" in model.reason_


def test_a_model_that_is_sure_and_wrong_until_the_end_waits():
    path, y = always_right(1000, 500)
    path[:100, :-1] = [1, 0]
    model = CertifiedStoppingClassifier(GIVEN).fit(path, y)
    assert not model.certified_
    assert "no rule" in model.reason_
    assert_array_equal(model.decide(path).n_steps_seen, 5)


def test_the_certificate_is_for_the_calibrated_costs_only():
    path, y = always_right(200, 100)
    with pytest.raises(NotFittedError):
        _ = CertifiedStoppingClassifier(GIVEN).certified_
    model = CertifiedStoppingClassifier(GIVEN).fit(path, y).set_params(miss_cost=5)
    with pytest.raises(ValueError, match="Call fit again"):
        model.decide(path)
