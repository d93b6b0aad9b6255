"""No group of under `min_cell` patients is shown, or can be worked out from what is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipelines.cohort.selection import Cohort
from pipelines.config.study import Study
from pipelines.evaluation import population
from pipelines.evaluation.bootstrap import Sample
from pipelines.evaluation.call_performance import CallPerformance, halting_spans
from pipelines.evaluation.disclosure import Disclosure
from pipelines.reporting.formats import keyed
from pipelines.runtime.batches import Batches

tables = arrays(int, st.tuples(st.integers(1, 7), st.just(2)), elements=st.integers(0, 30))
STATIC_FEATURES = {"age": np.nan, "sex": None, "care_unit": None, "hospital": None}


def everyone(n, min_cell=11):
    return Disclosure(np.arange(n), min_cell)


def test_a_small_count_cannot_be_told_from_any_other_small_one():
    for whole in range(11, 60):
        bounds = [everyone(whole).bounds(np.arange(whole) < part) for part in range(whole + 1)]
        for part, found in enumerate(bounds):
            alike = [each for each in range(whole + 1) if bounds[each] == found]
            assert (min(alike), max(alike)) == found
            assert len(alike) >= 11 if min(part, whole - part) < 11 else alike == [part]


def test_many_stays_of_few_patients_are_a_small_group():
    patients = np.append(np.zeros(40), np.arange(1, 61))
    assert Disclosure(patients, 11).bounds(patients == 0) == (0, 100)
    assert Disclosure(patients, 1).bounds(patients == 0) == (40, 40)
    assert Disclosure(patients, 11).pooled(np.sign(patients).astype(int), 2) == [[0, 1]]


@given(tables.filter(lambda counts: counts.sum(axis=0).all()))
@settings(derandomize=True, deadline=None, database=None, max_examples=50)
def test_pooled_and_withheld_rows_leave_no_small_cell_or_remainder(counts):
    parts, classes = np.divmod(np.arange(counts.size).repeat(counts.ravel()), 2)
    rows = everyone(counts.sum())
    runs, hidden = (
        rows.pooled(parts, len(counts), classes),
        rows.withheld(parts, len(counts), classes),
    )
    if counts.sum(axis=0).min() < 11:
        assert not runs
        assert hidden.all()
        return
    assert [row for run in runs for row in run] == list(range(len(counts)))
    assert all(counts[run].sum(axis=0).min() >= 11 for run in runs)
    assert (counts[~hidden] >= 11).all()
    assert counts[hidden].sum(axis=0).min() >= 11 if counts.min() < 11 else not hidden.any()


def ward(true=40, missed=20, false=50, quiet=190, **static_features):
    cells = [(1, 1)] * true + [(1, 0)] * missed + [(0, 1)] * false + [(0, 0)] * quiet
    return pd.DataFrame(cells, columns=["label", "call"]).assign(
        **STATIC_FEATURES | static_features
    )


def joined(*wards):
    stays = pd.concat(wards, ignore_index=True)
    return stays.assign(stay_id=stays.index, subject_id=stays.index)


def called(*wards, min_cell=11):
    stays, study = joined(*wards), Study(task="any", hours=3, min_cell=min_cell)
    path, sample = stays[["call"] * 3].to_numpy(float), Sample.of(stays["subject_id"], 0)
    return CallPerformance(
        study, stays, sample, path, stays["call"].to_numpy(bool), np.full(len(stays), 3)
    )


def test_large_counts_give_exact_rates():
    assert called(ward()).operating_point()["value"].tolist() == pytest.approx(
        [3, 2 / 3, 19 / 24, 4 / 9, 0.3]
    )


def test_no_rate_tells_how_few_were_missed():
    one, other = (called(stays).operating_point() for stays in (ward(57, 3), ward(51, 9)))
    pd.testing.assert_frame_equal(one, other)
    point = keyed(one)
    assert (point["sensitivity"].low, point["sensitivity"].high) == (50 / 60, 1)
    assert (point["ppv"].low, point["ppv"].high) == (50 / 100, 60 / 110)
    assert one["value"].notna().tolist() == [True, False, True, False, False]
    assert called(ward(60, 0), min_cell=1).operating_point()["value"].notna().all()


def test_a_subgroup_is_withheld_to_hide_another():
    wards = ward(missed=3, care_unit="a"), ward(care_unit="b"), ward(41, 21, care_unit="c")
    found = called(*wards).subgroups().set_index(["measure", "group"])["value"]
    assert found["sensitivity"].dropna().index.tolist() == ["c"]
    assert found["specificity", "a"] == pytest.approx(19 / 24)
    assert found["auroc", "b"] == pytest.approx((2 / 3 + 19 / 24) / 2)


def test_the_baseline_pools_small_groups_and_never_names_a_rare_one():
    cohort = joined(
        ward(6, 0, 0, 30, age=30, sex="female"),
        ward(30, 0, 0, 60, age=64.9, sex="male"),
        ward(30, 0, 0, 30, age=65, sex="female"),
        ward(1, 0, 0, 1, sex="rare"),
    )
    rows = [(stay, hour, "lactate", hour) for stay in range(36) for hour in (2, 5)]
    hourly = pd.DataFrame(rows, columns=["stay_id", "hour", "variable", "value"])
    table = population.baseline(cohort, Batches.of(hourly), min_cell=11)
    assert table.dropna(subset="n").groupby("name")["n"].agg(list).to_dict() == {
        "Stays": [121, 67],
        "female": [60, 36],
        "male + other or not recorded": [61, 31],
        "under 65": [90, 36],
        "65 and over + not recorded": [31, 31],
    }
    # The share with an age would give away the two who have none.
    assert table.query("name == 'Age, years'")[["n", "value", "low"]].isna().all(axis=None)
    negative, positive = table.query("name == 'lactate'").itertuples()
    assert (negative.value, negative.median) == (30 / 121, 2)
    assert (positive.low, positive.high, np.isnan(positive.median)) == (0, 10 / 67, True)


def test_hours_with_few_calls_are_joined():
    hours = np.array([1] * 20 + [2] * 3 + [4] * 15 + [5] * 2)
    assert halting_spans(hours, everyone(40), 6).to_numpy().tolist() == [[1, 1, 0.5], [2, 5, 0.5]]


@pytest.mark.parametrize(
    ("left_out", "n_stays", "shown"),
    [
        ([20, 3, 0, 9, 2], 66, [[0, 100], [20, 80], [14, 66]]),
        ([4, 0, 2, 0, 0], 94, [[0, -1], [-1, 94]]),
        ([92, 0, 0, 0, 0], 8, [[0, -1], [-1, -1]]),
    ],
)
def test_rules_that_leave_few_out_are_joined(left_out, n_stays, shown):
    out = pd.DataFrame({"rule": np.repeat(list("abcde"), left_out)}).reset_index(names="subject_id")
    cohort = Cohort(
        pd.DataFrame({"subject_id": range(n_stays)}), out, list("abcde"), None, None, None
    )
    table = population.attrition(cohort, min_cell=11)
    assert table[["left_out", "remaining"]].fillna(-1).to_numpy().tolist() == shown
