"""Hours at risk, alerts, utility, thresholds and the ward's scores, against plain loops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.decisions.calls import alerts
from pipelines.decisions.thresholds import alarm_threshold
from pipelines.decisions.timeline import BURDEN, Timeline
from pipelines.features.onsets import Onsets
from pipelines.features.scores import SCORES, Latest, score_stays
from pipelines.runtime.batches import Batches


def watch_of(lengths, onsets, horizon=6, snooze=6):
    stay = np.arange(len(lengths)).repeat(lengths)
    hour = np.concatenate([np.arange(n) for n in lengths])
    return Timeline(stay, Onsets(hour, np.array(onsets, float)[stay], horizon), snooze)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=30), min_size=1), st.integers(0, 8))
def test_an_alert_is_an_alarm_with_no_alert_in_the_snooze_before_it(stays, snooze):
    expected = []
    for alarms in stays:
        own = []
        for hour, alarm in enumerate(alarms):
            own.append(alarm and not any(own[max(0, hour - snooze) :]))
        expected += own
    watch = watch_of(list(map(len, stays)), [np.nan] * len(stays))
    assert alerts(np.concatenate(stays), watch.stay, watch.onsets.hour, snooze).tolist() == expected


@pytest.mark.parametrize(
    ("onset", "n_at_risk", "targets"),
    [(10, 10, range(4, 10)), (10.5, 10, range(4, 10)), (9.99, 9, range(3, 9)), (np.nan, 14, [])],
)
def test_the_edges_of_risk_and_target(onset, n_at_risk, targets):
    watch = watch_of([14], [onset])
    assert watch.at_risk.tolist() == [hour < n_at_risk for hour in range(14)]
    assert np.flatnonzero(watch.targets).tolist() == list(targets)


def test_utility_is_the_challenges():
    t = np.array([-20, -13, -12, -9, -6, 0, 3, 4])
    gains = Onsets(t + 30, np.full(len(t), 30.0), 6).gains()
    np.testing.assert_allclose(gains, [-0.05, -0.05, 0, 0.5, 1, 1 / 3 + 4 / 3, 2, 0])
    watch = watch_of([34, 20], [30, np.nan])
    assert watch.rates(watch.gains > 0)["utility"] == pytest.approx(1)
    assert watch.rates(np.zeros(54, bool))["utility"] == 0


def test_rates_count_onsets_alerts_and_bed_days():
    watch = watch_of([12, 12, 24], [10, 10, np.nan], snooze=2)
    alarm = np.isin(np.arange(48), [1, 5, 6, 22, 30])  # The second stay's comes after its onset.
    rates = watch.rates(alarm)
    assert (rates["sensitivity"], rates["ppv"]) == (1 / 2, 1 / 3)
    assert rates["specificity"] == 30 / 32
    assert rates[BURDEN] == pytest.approx(100 * 3 / (44 / 24))


def simulated(seed, n=16_000):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(10, 60, n)
    watch = watch_of(lengths, np.where(rng.random(n) < 0.25, lengths, np.nan))
    noise = rng.normal(size=n)[watch.stay] + rng.normal(size=len(watch.stay))
    return watch, 1 / (1 + np.exp(4 - noise - 2 * watch.targets))


@pytest.mark.parametrize(
    ("target", "wanted", "error"), [("sensitivity", 0.8, 0.04), (BURDEN, 30, 3), ("ppv", 0.4, 0.06)]
)
def test_a_threshold_meets_its_target_on_other_stays(target, wanted, error):
    threshold, (watch, risks) = alarm_threshold(*simulated(0), target, wanted), simulated(1)
    assert threshold.is_met
    assert watch.rates(risks >= threshold.risk)[target] == pytest.approx(wanted, abs=error)


@pytest.mark.parametrize(("target", "wanted", "most"), [("ppv", 0.9, 0.3), (BURDEN, 5000, 400)])
def test_a_target_out_of_reach_gives_the_nearest(target, wanted, most):
    watch, _ = simulated(0)
    threshold = alarm_threshold(
        watch, np.random.default_rng(0).random(len(watch.stay)), target, wanted
    )
    assert not threshold.is_met
    assert 0 < threshold.reached < most


@pytest.mark.parametrize(
    ("score", "variable", "points"),
    [
        ("news2", "respiratory_rate", {8: 3, 9: 1, 11: 1, 12: 0, 20: 0, 21: 2, 24: 2, 25: 3}),
        ("news2", "spo2", {91: 3, 92: 2, 93: 2, 94: 1, 95: 1, 96: 0}),
        ("news2", "systolic_bp", {90: 3, 91: 2, 100: 2, 101: 1, 110: 1, 111: 0, 219: 0, 220: 3}),
        ("news2", "heart_rate", {40: 3, 41: 1, 50: 1, 51: 0, 90: 0, 91: 1, 111: 2, 130: 2, 131: 3}),
        ("news2", "temperature", {35: 3, 35.1: 1, 36: 1, 36.1: 0, 38: 0, 38.1: 1, 39: 1, 39.1: 2}),
        ("news2", "fio2", {0.21: 0, 0.3: 2}),
        ("news2", "gcs", {14: 3, 15: 0}),
        ("qsofa", "respiratory_rate", {21: 0, 22: 1}),
        ("qsofa", "systolic_bp", {100: 1, 101: 0}),
        ("sirs", "temperature", {35.9: 1, 36: 0, 38: 0, 38.1: 1}),
        ("sirs", "white_cells", {3.9: 1, 4: 0, 12: 0, 12.1: 1}),
        ("sirs", "paco2", {31: 1, 32: 0}),
    ],
)
def test_each_band_of_the_wards_scores(score, variable, points):
    values = np.array([*points, np.nan], np.float32)[:, None]
    assert SCORES[score].points(Latest([variable], values)).tolist() == [*points.values(), 0]


def test_a_score_carries_values_forward_and_names_its_missing_parts():
    stays = pd.DataFrame({"stay_id": [7, 8], "n_hours": [3, 1], "first_hour": 0})
    readings = [(7, 1, "respiratory_rate", 30), (7, 2, "systolic_bp", 80)]
    scores = score_stays(
        stays, Batches.of(pd.DataFrame(readings, columns=["stay_id", "hour", "variable", "value"]))
    )
    assert scores.long(stays).whole().query("score == 'qsofa'")["value"].tolist() == [0, 1, 2, 0]
    assert scores.described.set_index("score")["missing"]["qsofa"] == "consciousness"
    assert "sirs" not in scores.points
