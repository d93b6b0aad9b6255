"""The report's statistics, against scikit-learn or a slow and obvious version."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

from pipelines.evaluation import alerts, importance, risk_quality
from pipelines.evaluation.bootstrap import Estimate, mean, resample
from pipelines.progress import unwatched


def cases(n=300, seed=0):
    """Calibrated risks, their outcomes, and weights for patients of two stays each."""
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(-1.5, 1.3, n))
    return risks, rng.random(n) < risks, resample(pd.Series(np.arange(n) // 2), seed)


def test_a_resample_draws_whole_patients_whatever_the_order_of_rows():
    patients = pd.Series([7, 3, 7, 5, 9])
    weights = resample(patients, 0)
    assert (weights[:, 0] == 1).all()
    assert (weights[0] == weights[2]).all()
    assert (weights[1:].sum(axis=0) == 4).all()
    assert (resample(patients[::-1], 0) == weights[::-1]).all()


def test_more_stays_of_the_same_patients_do_not_narrow_an_interval():
    values, patients = np.random.default_rng(0).normal(size=400), pd.Series(range(400))
    once = Estimate.of(mean(values, resample(patients, 0)))
    thrice = Estimate.of(mean(values.repeat(3), resample(patients.repeat(3), 0)))
    assert vars(thrice) == pytest.approx(vars(once))
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_auroc_and_auprc_match_scikit_learn_with_ties(decimals):
    risks, labels, weights = cases()
    risks = risks.round(decimals)
    auroc, auprc = risk_quality.auroc_and_auprc(risks, labels, weights)
    for column in range(4):
        rows = np.arange(len(risks)).repeat(weights[:, column])
        assert auroc[column] == pytest.approx(roc_auc_score(labels[rows], risks[rows]))
        assert auprc[column] == pytest.approx(average_precision_score(labels[rows], risks[rows]))


def test_the_calibration_slope_matches_a_logistic_regression():
    risks, labels, weights = cases()
    overconfident = 3 * logit(risks)[:, None] + 2
    slopes = risk_quality.calibration_slope(expit(overconfident[:, 0]), labels, weights)
    for column in range(3):
        fit = LogisticRegression(C=1e9, tol=1e-9).fit(overconfident, labels, weights[:, column])
        assert slopes[column] == pytest.approx(fit.coef_.item(), rel=1e-3)


@pytest.mark.filterwarnings("error")
def test_constant_or_perfect_risks_have_no_slope():
    risks, labels, weights = cases()
    for degenerate in np.full(len(labels), 0.2), labels * 1.0, np.where(labels, 0.6, 0) + risks / 3:
        assert risk_quality.calibration(degenerate, labels, weights).slope is None


def test_calibrated_risks_are_found_so():
    found = risk_quality.calibration(*cases(2000))
    assert found.slope.low < 1 < found.slope.high
    assert found.observed_to_expected.low < 1 < found.observed_to_expected.high
    assert 8 <= len(found.bins) <= 11
    assert all(abs(risk - observed.value) < 0.1 for risk, observed in found.bins)


def test_net_benefit_is_close_to_its_unsmoothed_definition():
    risks, labels, weights = cases(2000)
    thresholds = risk_quality.decision_thresholds(risks, labels)
    plain = [
        ((risks >= t) & labels).mean() - ((risks >= t) & ~labels).mean() * t / (1 - t)
        for t in thresholds
    ]
    smooth = risk_quality.net_benefit(risks, labels, weights, thresholds)[:, 0]
    assert smooth == pytest.approx(plain, abs=0.005)


def two_rules(n=400, seed=0):
    rng = np.random.default_rng(seed)
    stays = pd.DataFrame({"repeat": 0, "subject_id": range(n), "label": rng.random(n) < 0.3})
    return [
        stays.assign(call=stays["label"] ^ (rng.random(n) < 0.2), hours=hours).astype(int)
        for hours in (rng.integers(1, 6, n), 6)
    ]


def test_the_contrast_is_the_mean_over_repeats_of_the_difference_in_cost():
    rules = [each.assign(repeat=np.arange(400) // 300) for each in two_rules()]
    adaptive, fixed = (
        [
            1 - balanced_accuracy_score(own["label"], own["call"]) + 0.5 * own["hours"].mean() / 10
            for _, own in rule.groupby("repeat")
        ]
        for rule in rules
    )
    found = alerts.contrast(*rules, hours=10, time_cost=0.5, seed=0)
    assert found.cost.value == pytest.approx(np.mean(adaptive) - np.mean(fixed))
    assert found.cost.high < 0
    assert (found.n_cheaper, found.n_repeats) == (2, 2)


def test_testing_the_same_stays_again_does_not_narrow_the_contrast():
    once = two_rules()
    again = [pd.concat([rule.assign(repeat=repeat) for repeat in range(4)]) for rule in once]
    first, second = (alerts.contrast(*rules, 10, 0.1, 0).cost for rules in (once, again))
    assert vars(second) == pytest.approx(vars(first))


def test_lead_time_runs_from_a_true_alert_to_its_known_outcome():
    rows = [(1, 1, 4, 10.0 + n) for n in range(11)] + [(1, 0, 4, 99), (1, 1, 4, None)]
    stays = pd.DataFrame(rows, columns=["label", "call", "hours", "hours_to_outcome"])
    assert alerts.lead_times(stays).tolist() == [8.5, 11, 13.5]
    assert alerts.lead_times(stays[1:]) is None


def test_importance_finds_the_variable_that_is_read_and_moves_whole_series():
    risks, labels, _ = cases()
    observed = np.random.default_rng(0).normal(size=(300, 3, 4))
    observed[:, 0, 2], observed[:, 2, 3] = risks, -risks
    stays = pd.DataFrame({"subject_id": range(300), "label": labels})

    def risk_of(values):
        assert (values[:, 0, 2] == -values[:, 2, 3]).all()
        return values[:, 0, 2]

    falls = importance.importances(risk_of, observed, list("abcc"), stays, 0, unwatched)
    assert list(falls) == ["c", "a", "b"]
    assert falls["c"].low > 0.1
    assert falls["a"] == Estimate(0, 0, 0)


def test_a_large_test_split_is_thinned_from_its_commoner_class():
    labels = np.arange(5000) < 30
    rows = importance.affordable_stays(labels, hours=48, n_columns=45, seed=0)
    assert labels[rows].sum() == 30
    assert len(set(rows)) == len(rows) < 500
