"""Hand-built patients on each boundary of the cohort rules."""

from datetime import datetime

import pytest
from hospital import ENTRY, HOUR, SECOND, Hospital

from pipelines.dataset.cohort import attrition_table


def hourly(build):
    rows = build.query("hourly_means").itertuples(index=False)
    return {(stay, hour, variable): value for stay, hour, variable, value in rows}


def test_each_admission_is_left_out_by_the_first_rule_that_it_breaks(workspace):
    hospital = Hospital()
    hospital.admit(1)
    hospital.admit(2, entered=None)
    hospital.admit(3, entered=None).stay(3, 30, None)
    hospital.admit(4, born=datetime(2134, 6, 15))  # Sixteen today.
    hospital.admit(5, born=datetime(2134, 6, 16))  # Sixteen tomorrow.
    hospital.admit(6, born=ENTRY, died=ENTRY - HOUR, flag=1, charted=False)
    hospital.admit(7, born=datetime(1850, 6, 15))  # How MIMIC hides an age over 89.
    hospital.admit(8, died=ENTRY - SECOND, flag=1)
    hospital.admit(9, died=ENTRY, flag=1)
    hospital.admit(10, charted=False).chart(10, ENTRY - SECOND, 80).chart(10, ENTRY + 10 * HOUR, 80)
    hospital.admit(11, charted=False).chart(11, ENTRY, 80, error=1).chart(11, ENTRY, 0)
    hospital.admit(12, charted=False).chart(12, ENTRY + 10 * HOUR - SECOND, 37, item=676)
    hospital.admit(13, born=None)
    build = hospital.build(workspace)

    screening = build.query("screening").set_index("admission_id")["left_out_because"]
    assert screening.dropna().to_dict() == {
        2: "no_icu_stay",
        3: "no_icu_stay",
        5: "too_young",
        6: "too_young",
        8: "died_before_entry",
        10: "no_vital_sign",
        11: "no_vital_sign",
    }
    ages = build.query("cohort").set_index("stay_id")["age"].fillna(-1)
    assert ages.to_dict() == {10: 50, 40: 16, 70: 90, 90: 50, 120: 50, 130: -1}
    attrition = attrition_table(build.query("attrition"), min_age=16, hours=10)
    assert attrition["left_out"].tolist() == [0, 2, 2, 1, 2]
    assert attrition["remaining"].tolist() == [13, 11, 9, 8, 6]


def test_the_age_limit_and_the_window_are_settings(workspace):
    hospital = Hospital().admit(1, born=datetime(2140, 1, 1), charted=False)
    hospital.chart(1, ENTRY + 11 * HOUR, 70).chart(1, ENTRY + 12 * HOUR, 90)
    assert hourly(hospital.build(workspace, min_age=10, hours=12)) == {(10, 11, "heart_rate"): 70}
    assert hourly(hospital.build(workspace, min_age=11, hours=12)) == {}


def test_the_first_stay_is_the_earliest_and_then_the_lowest_id(workspace):
    hospital = Hospital()
    hospital.admit(1, entered=None).stay(1, 11, ENTRY + SECOND).stay(1, 12, ENTRY)
    hospital.admit(2, entered=None).stay(2, 22, ENTRY).stay(2, 21, ENTRY)
    hospital.admit(3, entered=None).stay(3, 31, None).stay(3, 32, ENTRY)
    assert set(hospital.build(workspace).query("cohort")["stay_id"]) == {12, 21, 32}


def test_an_hour_includes_its_start_and_not_its_end(workspace):
    hospital = Hospital().admit(1, charted=False)
    for time, value in [
        (ENTRY - SECOND, 1),
        (ENTRY, 60),
        (ENTRY + HOUR - SECOND, 80),
        (ENTRY + HOUR, 90),
        (ENTRY + 10 * HOUR - SECOND, 100),
        (ENTRY + 10 * HOUR, 2),
        (None, 3),
    ]:
        hospital.chart(1, time, value)
    assert hourly(hospital.build(workspace)) == {
        (10, 0, "heart_rate"): 70,
        (10, 1, "heart_rate"): 90,
        (10, 9, "heart_rate"): 100,
    }


@pytest.mark.parametrize(
    ("variable", "items", "dropped", "kept"),
    [
        ("heart_rate", [211, 220045], [0, 300], [0.5, 299.5]),
        ("respiratory_rate", [615, 618, 220210, 224690], [0, 70], [0.5, 69.5]),
        ("spo2", [646, 220277], [0, 100.5], [0.5, 100]),
        ("systolic_bp", [51, 442, 455, 6701, 220050, 220179, 225309], [0, 400], [0.5, 399.5]),
        ("diastolic_bp", [8368, 8440, 8441, 8555, 220051, 220180, 225310], [0, 300], [0.5, 299.5]),
        ("mean_bp", [52, 443, 456, 6702, 220052, 220181, 225312], [-1, 300], [0.5, 299.5]),
        ("temperature", [676, 223762], [10, 50], [10.5, 49.5]),
    ],
)
def test_each_item_is_kept_only_inside_its_range(workspace, variable, items, dropped, kept):
    hospital = Hospital().admit(1, charted=False)
    for hour, item in enumerate(items):
        for value in dropped + kept:
            hospital.chart(1, ENTRY + hour * HOUR, value, item)
    expected = {(10, hour, variable): sum(kept) / 2 for hour in range(len(items))}
    assert hourly(hospital.build(workspace)) == expected


def test_fahrenheit_is_converted_before_its_range_is_judged(workspace):
    hospital = Hospital().admit(1, charted=False)
    for item, value in (678, 98.6), (223761, 104), (676, 37), (678, 50), (678, 122), (677, 20):
        hospital.chart(1, ENTRY, value, item)
    assert hourly(hospital.build(workspace)) == {(10, 0, "temperature"): pytest.approx(38)}


def test_dropped_readings_are_counted_by_reason(workspace):
    hospital = Hospital().admit(1, charted=False)
    for value, error in (60, None), (90, 0), (70, 1), (None, 0), (None, None), (999, 0):
        hospital.chart(1, ENTRY, value, error=error)
    build = hospital.build(workspace)
    assert hourly(build) == {(10, 0, "heart_rate"): 75}
    counts = build.query("reading_counts").set_index("outcome")["n_readings"]
    assert dict(counts) == {"valid": 2, "marked as an error": 1, "no number": 2, "out of range": 1}


@pytest.mark.parametrize(("task", "labels"), [("mortality", [0, 1, 0, 0]), ("mrsa", [0, 0, 1, 0])])
def test_labels(workspace, task, labels):
    hospital = Hospital().admit(1).admit(2, flag=1, died=None).admit(3).admit(4)
    hospital.culture(3, 80293).culture(3, 80293).culture(4, 80023).culture(None, 80293)
    cohort = hospital.build(workspace, task=task).query("cohort")
    assert cohort.sort_values("stay_id")["label"].tolist() == labels
