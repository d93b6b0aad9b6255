"""No count under 11 is shown, or can be worked out from what is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipelines.evaluation import alerts, groups
from pipelines.evaluation.bootstrap import Estimate, resample
from pipelines.evaluation.disclosure import bounds, pool_neighbours, withheld

tables = arrays(int, st.tuples(st.integers(1, 7), st.just(2)), elements=st.integers(0, 30))


def test_a_small_count_cannot_be_told_from_any_other_small_one():
    for whole in range(11, 60):
        for part in range(whole + 1):
            alike = [
                each for each in range(whole + 1) if bounds(each, whole) == bounds(part, whole)
            ]
            assert (min(alike), max(alike)) == bounds(part, whole)
            assert len(alike) >= 11 if min(part, whole - part) < 11 else alike == [part]


@given(tables)
@settings(derandomize=True, deadline=None, database=None)
def test_pooled_and_withheld_rows_leave_no_small_cell_or_remainder(counts):
    runs, hidden = pool_neighbours(counts), withheld(counts)
    if counts.sum(axis=0).min() < 11:
        assert not runs
        assert hidden.all()
        return
    assert [row for run in runs for row in run] == list(range(len(counts)))
    assert all(counts[run].sum(axis=0).min() >= 11 for run in runs)
    assert (counts[~hidden] >= 11).all()
    assert counts[hidden].sum(axis=0).min() >= 11 if counts.min() < 11 else not hidden.any()


def ward(true=40, missed=20, false=50, quiet=190, **traits):
    cells = [(1, 1)] * true + [(1, 0)] * missed + [(0, 1)] * false + [(0, 0)] * quiet
    return pd.DataFrame(cells, columns=["label", "call"]).assign(hours=3, **traits)


def weights_of(stays):
    return resample(pd.Series(range(len(stays))), 0)


def test_large_counts_give_exact_rates():
    point = alerts.operating_point(ward(), weights_of(ward()))
    assert {name: each.value for name, each in point.items()} == pytest.approx(
        {"hours": 3, "sensitivity": 2 / 3, "specificity": 19 / 24, "ppv": 4 / 9, "alerts": 0.3}
    )


def test_no_rate_tells_how_few_were_missed():
    one, other = (
        alerts.operating_point(stays, weights_of(stays)) for stays in (ward(57, 3), ward(51, 9))
    )
    assert one == other
    assert one["sensitivity"] == (50 / 60, 1)
    assert one["ppv"] == (50 / 100, 60 / 110)
    assert isinstance(one["specificity"], Estimate)


def test_the_spread_of_two_repeats_is_withheld_if_either_has_a_small_count():
    safe, unsafe = ward(repeat=0), ward(missed=3, repeat=1)
    assert alerts.may_show_spread(pd.concat([safe, ward(repeat=1)]))
    assert not alerts.may_show_spread(pd.concat([safe, unsafe]))
    assert alerts.may_show_spread(pd.concat([safe, unsafe, ward(repeat=2)]))


def test_a_subgroup_is_withheld_to_hide_another():
    stays = pd.concat(
        [ward(missed=3, care_unit="a"), ward(care_unit="b"), ward(41, 21, care_unit="c")]
    )
    risks = stays["call"].to_numpy(float)
    found = groups.subgroups(stays, "care_unit", risks, weights_of(stays))
    assert [name for name, each in found.items() if each.sensitivity] == ["c"]
    assert found["a"].specificity.value == pytest.approx(19 / 24)
    assert found["b"].auroc.value == pytest.approx((2 / 3 + 19 / 24) / 2)


def test_the_baseline_pools_small_groups_and_never_names_a_rare_one():
    cohort = pd.concat(
        [
            ward(6, 0, 0, 30, age=30, sex="female"),
            ward(30, 0, 0, 60, age=64.9, sex="male"),
            ward(30, 0, 0, 30, age=65, sex="female"),
            ward(1, 0, 0, 1, age=None, sex="rare"),
        ]
    ).assign(care_unit=None, stay_id=range(188))
    rows = [(stay, hour, "lactate", hour) for stay in range(36) for hour in (5, 2)]
    table = groups.baseline(
        cohort, pd.DataFrame(rows, columns=["stay_id", "hour", "variable", "value"])
    )
    assert table.groups == {
        "Sex": {"female": [60, 36], "male + other or not recorded": [61, 31]},
        "Age": {"under 65": [90, 36], "65 and over + not recorded": [31, 31]},
    }
    negative, positive = table.variables["lactate"]
    assert (negative.share, negative.quartiles.tolist()) == ((30 / 121, 30 / 121), [2, 2, 2])
    assert (positive.share, positive.quartiles) == ((0, 10 / 67), None)


def test_hours_with_few_calls_are_joined():
    stays = pd.DataFrame({"hours": [1] * 20 + [2] * 3 + [4] * 15 + [5] * 2})
    assert alerts.halting_spans(stays, hours=6) == {(1, 1): 0.5, (2, 6): 0.5}


@pytest.mark.parametrize(
    ("left_out", "shown"),
    [([0, 20, 3, 0, 9, 2], [(["b"], 20, 80), (["c", "e", "f"], 14, 66)]), ([0, 4, 0, 2, 0, 0], [])],
)
def test_rules_that_leave_few_out_are_joined(left_out, shown):
    steps = {"step": list("abcdef"), "left_out": left_out, "remaining": 100 - np.cumsum(left_out)}
    assert groups.pooled_attrition(pd.DataFrame(steps)) == shown
