"""The report's statistics, against scikit-learn or a slow and obvious version."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

from pipelines.config.study import Study
from pipelines.evaluation import importance
from pipelines.evaluation.bootstrap import Estimate, Sample
from pipelines.evaluation.call_performance import CallPerformance
from pipelines.evaluation.risk_quality import Risks
from pipelines.features.dataset import Split
from pipelines.features.time_series import TimeSeries
from pipelines.protocols.clinical import ClinicalEvaluator
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.formats import keyed
from pipelines.runtime.progress import unwatched


def cases(n=300, seed=0):
    """Calibrated risks and their outcomes, of patients with two stays each."""
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(-1.5, 1.3, n))
    return Risks(risks, rng.random(n) < risks, Sample.of(pd.Series(np.arange(n) // 2), seed))


def weights_of(sample):
    return sample.weights[sample.patients].astype(int)


def test_a_resample_draws_whole_patients_whatever_the_order_of_rows():
    patients = pd.Series([7, 3, 7, 5, 9])
    weights = weights_of(Sample.of(patients, 0))
    assert (weights[:, 0] == 1).all()
    assert (weights[0] == weights[2]).all()
    assert (weights[1:].sum(axis=0) == 4).all()
    assert (weights_of(Sample.of(patients[::-1], 0)) == weights[::-1]).all()


def test_more_stays_of_the_same_patients_do_not_narrow_an_interval():
    values, patients = np.random.default_rng(0).normal(size=400), pd.Series(range(400))
    once = Estimate.of(Sample.of(patients, 0).mean(values))
    thrice = Estimate.of(Sample.of(patients.repeat(3), 0).mean(values.repeat(3)))
    assert thrice == pytest.approx(once, abs=1e-6)
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


@pytest.mark.parametrize(
    ("n", "decimals", "tolerance"),
    [(300, 0, 1e-9), (300, 1, 1e-9), (300, 9, 1e-9), (20_000, 9, 3e-4)],
)
def test_resampled_auroc_and_auprc_match_scikit_learn(n, decimals, tolerance):
    given = cases(n)
    risks, labels = given.risks.round(decimals), given.targets
    found = Risks(risks, labels, given.sample).areas
    for column in range(4):
        rows = np.arange(n).repeat(weights_of(given.sample)[:, column])
        for name, score in {"auroc": roc_auc_score, "auprc": average_precision_score}.items():
            assert found[name][column] == pytest.approx(
                score(labels[rows], risks[rows]), abs=tolerance
            )


def test_the_calibration_slope_matches_a_logistic_regression():
    given = cases(2000)
    overconfident = 3 * logit(given.risks)[:, None] / 2 + 1
    slopes = Risks(expit(overconfident[:, 0]), given.targets, given.sample).calibration
    for column, tolerance in enumerate([1e-4, 0.02, 0.02]):
        weights = weights_of(given.sample)[:, column]
        fit = LogisticRegression(C=1e9, tol=1e-9).fit(overconfident, given.targets, weights)
        assert slopes["calibration_slope"][column] == pytest.approx(fit.coef_.item(), rel=tolerance)


@pytest.mark.filterwarnings("error")
def test_constant_or_perfect_risks_have_no_slope():
    risks, labels, sample = vars(cases()).values()
    for degenerate in np.full(len(labels), 0.2), labels * 1.0, np.where(labels, 0.6, 0) + risks / 3:
        assert np.isnan(Risks(degenerate, labels, sample).calibration["calibration_slope"]).all()


def test_calibrated_risks_are_found_so():
    given = cases(2000)
    for name in "calibration_slope", "observed_to_expected":
        found = Estimate.of(given.calibration[name])
        assert found.low < 1 < found.high
    curve = given.calibration_curve(min_cell=11)
    assert 8 <= len(curve) <= 11
    assert (curve["risk"] - curve["value"]).abs().max() < 0.1


def test_the_roc_curve_encloses_the_auroc():
    given = cases(4000)
    curve = given.operating_curve(min_cell=11)
    area = np.trapezoid([0, *curve["sensitivity"]], [0, *(1 - curve["specificity"])])
    assert area == pytest.approx(given.areas["auroc"][0], abs=0.003)
    assert curve.iloc[-1].tolist() == [1, 0, given.targets.mean()]


def test_net_benefit_is_close_to_its_unsmoothed_definition():
    given = cases(2000)
    curve, risks, labels = given.decision_curve(min_cell=11), given.risks, given.targets
    plain = [
        ((risks >= t) & labels).mean() - ((risks >= t) & ~labels).mean() * t / (1 - t)
        for t in curve["threshold"]
    ]
    assert curve["value"].tolist() == pytest.approx(plain, abs=0.005)


STUDY = Study(task="any", protocol="clinical", training={"time_cost": 0.5})


def window_rows(calls, hours):
    stay, hour = np.divmod(np.arange(10 * len(calls)), 10)
    halted = hour + 1 >= hours[stay]
    rows = {"stay_id": stay, "hour": hour, "risk": 0.2 + calls[stay] / 2, "halted": halted}
    return pd.DataFrame(rows | {"label": pd.Series(calls[stay], dtype="Int64").where(halted)})


def test_the_contrast_is_the_difference_in_cost_and_testing_stays_again_does_not_narrow_it():
    rng, n = np.random.default_rng(0), 400
    labels = (rng.random(n) < 0.3).astype(int)
    stays = pd.DataFrame({"stay_id": range(n), "subject_id": range(n), "label": labels})
    stays = stays.assign(
        hours_to_outcome=np.nan, age=np.nan, sex=None, care_unit=None, hospital=None
    )
    rules = {
        name: (labels ^ (rng.random(n) < 0.2), hours)
        for name, hours in {
            "deployed": rng.integers(1, 6, n),
            "best_fixed_hour": np.full(n, 6),
        }.items()
    }

    def contrast(n_repeats):
        predictions = Predictions(
            {name: [window_rows(*rule)] * n_repeats for name, rule in rules.items()}
        )
        cost = keyed(ClinicalEvaluator(STUDY).tabulate(predictions, stays)["against_fixed_hour"])[
            "cost"
        ]
        return cost.value, cost.low, cost.high

    adaptive, fixed = (
        1 - balanced_accuracy_score(labels, calls) + 0.5 * hours.mean() / 10
        for calls, hours in rules.values()
    )
    assert contrast(1)[0] == pytest.approx(adaptive - fixed)
    assert contrast(1)[2] < 0
    assert contrast(4) == pytest.approx(contrast(1))


def test_lead_time_runs_from_a_true_alert_to_its_known_outcome():
    stays = pd.DataFrame({"hours_to_outcome": [*range(10, 21), *[99] * 11, None], "label": 1})
    stays = stays.assign(stay_id=stays.index, subject_id=stays.index)
    rows = window_rows(np.array([1] * 11 + [0] * 11 + [1]), np.full(23, 4))
    assert CallPerformance.of(rows, stays, STUDY).lead_times().iloc[0].tolist() == [8.5, 11, 13.5]
    assert CallPerformance.of(rows[10:], stays, STUDY).lead_times().isna().all(axis=None)


def test_importance_finds_the_variable_that_is_read_and_moves_whole_series():
    given = cases()
    observed = np.random.default_rng(0).normal(size=(300, 3, 4))
    observed[:, 0, 2], observed[:, 2, 3] = given.risks, -given.risks

    def risks(series):
        assert (series.dense()[:, 0, 2] == -series.dense()[:, 2, 3]).all()
        return series.dense()[:, 0, 2].repeat(3)

    model = SimpleNamespace(
        preparation=SimpleNamespace(columns=["a", "b", "c=1", "c=2"]),
        study=STUDY,
        model=SimpleNamespace(risks=risks),
    )
    series, stays = TimeSeries(observed.reshape(-1, 4), np.full(300, 3)), np.arange(300)
    split = Split(stays, series, given.targets * 1, stays, None, None, None, 0)
    falls = importance.importances(model, split, unwatched)
    assert falls["variable"].tolist() == ["c", "a", "b"]
    assert falls["low"].iloc[0] > 0.1
    assert falls.iloc[1, 1:4].tolist() == [0, 0, 0]


def test_a_large_test_split_is_thinned_from_its_commoner_class():
    labels = np.arange(5000) < 30
    rows = importance.affordable_stays(labels, hours=48, n_columns=45, seed=0)
    assert labels[rows].sum() == 30
    assert len(set(rows)) == len(rows) < 500
