"""False flags stay rare over a long trial, though a patient's hours are much alike."""

import numpy as np

from pipelines.evaluation.weekly_drift import Rows, Signal, drift_table


def flagged_weeks(seed, n_weeks=12, shift=0.0, n_patients=20, n_hours=30):
    rng = np.random.default_rng(seed)
    patient = np.arange(n_weeks * n_patients).repeat(n_hours)
    rows = Rows(patient // n_patients, np.arange(len(patient)) % n_hours, patient)
    values = rng.normal(size=n_weeks * n_patients)[patient] + rng.normal(0, 0.3, len(patient))
    table = drift_table(rows, [Signal("x", "values", values + shift * (rows.week >= 8))], 11)
    return table["week"][table["flagged"]].tolist()


def test_few_unchanged_trials_have_a_flag():
    """So few patients move a week's mean by more than the least shift in 1 week of 25."""
    assert sum(bool(flagged_weeks(seed)) for seed in range(20)) <= 1


def test_a_lasting_change_stays_flagged():
    assert flagged_weeks(0, shift=2) == [8, 9, 10, 11]
