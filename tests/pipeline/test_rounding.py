"""Rates that would reveal a small count become ranges, in pages, summary.csv and metrics.csv."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from pipelines.config.study import Study
from pipelines.evaluation.counts import IS_POOLED, CallCounts, rounded_call_metrics
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.rounding import count_range, min_rows
from pipelines.protocols.clinical import ClinicalEvaluator
from pipelines.protocols.evaluator import RepeatResult
from pipelines.protocols.options import Calls, measure


@pytest.mark.parametrize("always", [False, True])
@pytest.mark.parametrize("min_cell", [2, 5, 11, 30])
def test_a_range_holds_its_count_and_a_small_one_cannot_be_told_from_three_others(min_cell, always):
    for whole in range(9, 130):
        alike = defaultdict(list)
        for count in range(whole + 1):
            shown = count_range(count, whole, min_cell, always)
            assert shown.least <= count <= shown.most
            assert shown != (0, whole)
            alike[shown].append(count)
        for counts in alike.values():
            if any(0 < min(count, whole - count) < min_cell for count in counts):
                assert len(counts) >= 4


def test_large_counts_and_open_data_are_exact():
    assert count_range(11, 22, min_cell=11) == (11, 11)
    assert count_range(1, 3, min_cell=1, always=True) == (1, 1)


def test_many_rows_of_few_patients_are_a_small_count():
    patients = np.arange(100).repeat(5)
    min_cell = min_rows(Disclosure(patients, 11), patients < 3)
    assert not count_range(15, 500, min_cell).is_exact


def exact_metrics(*n_missed):
    """A repeat for each number of missed outcomes among 60, with 50 false alerts among 240."""
    labels, rows = (np.arange(300) < 60).astype(int), []
    for repeat, n in enumerate(n_missed):
        calls = (np.arange(300) >= n) & (np.arange(300) < 110)
        row = measure(Calls(calls, labels * 1.0, np.full(300, 2)), labels, hours=10)
        row |= {"repeat": repeat, "cost": 1.02 - row["balanced_accuracy"], IS_POOLED: True}
        rows.append(row | CallCounts.of(labels, calls)._asdict())
    return pd.DataFrame(rows).assign(model="lstm_fh", rule="fixed", setting="halt_step=2")


def metrics_of(*n_missed, min_cell=11):
    return rounded_call_metrics(exact_metrics(*n_missed), min_cell)


def test_no_column_of_the_metrics_tells_how_few_were_missed():
    pd.testing.assert_frame_equal(metrics_of(2), metrics_of(9))
    assert metrics_of(2)["sensitivity"].item() == pytest.approx(55 / 60)
    assert metrics_of(2, min_cell=1)["sensitivity"].item() == 58 / 60
    assert metrics_of(20, 25)["sensitivity"].tolist() == [40 / 60, 35 / 60]


def test_the_summary_less_the_other_repeats_does_not_tell_it_either():
    pd.testing.assert_frame_equal(metrics_of(2, 21), metrics_of(3, 20))


def test_nor_does_the_mean_over_repeats():
    def mean(*n_missed):
        rows = exact_metrics(*n_missed).groupby("repeat")
        verdicts = [RepeatResult(None, own.reset_index(drop=True), {}) for _, own in rows]
        evaluator = ClinicalEvaluator(Study(task="any", protocol="clinical"))
        settings = evaluator._settings(verdicts)
        return settings["balanced_accuracy"].item()

    assert mean(20, 20, 20) == pytest.approx((40 / 60 + 190 / 240) / 2)
    assert mean(2, 20, 20) == pytest.approx((138 / 180 + 190 / 240) / 2, abs=0.006)
    assert len({mean(n, 20, 20) for n in range(1, 9)}) <= 3
