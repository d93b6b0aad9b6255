"""Hand-built patients on each boundary of the cohort rules."""

from datetime import datetime

import pytest
from hospital import ENTRY, HOUR, SECOND, Hospital


def hourly(sql):
    rows = sql.query("hourly").itertuples(index=False)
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
    sql = hospital.sql(workspace)

    assert sql.left_out() == {
        **dict.fromkeys([2, 3], "No ICU stay, or no entry time"),
        **dict.fromkeys([5, 6], "Younger than 16"),
        8: "Died before entering the ICU",
        **dict.fromkeys([10, 11], "No valid vital sign in the first 10 h"),
    }
    ages = sql.query("cohort").set_index("stay_id")["age"].fillna(-1)
    assert ages.to_dict() == {10: 50, 40: 16, 70: 90, 90: 50, 120: 50, 130: -1}


def test_the_age_limit_and_the_window_are_settings(workspace):
    hospital = Hospital().admit(1, born=datetime(2140, 1, 1), charted=False)
    hospital.chart(1, ENTRY + 11 * HOUR, 70).chart(1, ENTRY + 12 * HOUR, 90)
    assert hourly(hospital.sql(workspace, min_age=10, hours=12)) == {(10, 11, "heart_rate"): 70}
    assert hourly(hospital.sql(workspace, min_age=11, hours=12)) == {}


def test_the_first_stay_is_the_earliest_and_then_the_lowest_id(workspace):
    hospital = Hospital()
    hospital.admit(1, entered=None).stay(1, 11, ENTRY + SECOND).stay(1, 12, ENTRY)
    hospital.admit(2, entered=None).stay(2, 22, ENTRY).stay(2, 21, ENTRY)
    hospital.admit(3, entered=None).stay(3, 31, None).stay(3, 32, ENTRY)
    assert set(hospital.sql(workspace).query("cohort")["stay_id"]) == {12, 21, 32}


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
    assert hourly(hospital.sql(workspace)) == {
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
    assert hourly(hospital.sql(workspace)) == expected


def test_fahrenheit_is_converted_before_its_range_is_judged(workspace):
    hospital = Hospital().admit(1, charted=False)
    for item, value in (678, 98.6), (223761, 104), (676, 37), (678, 50), (678, 122), (677, 20):
        hospital.chart(1, ENTRY, value, item)
    assert hourly(hospital.sql(workspace)) == {(10, 0, "temperature"): pytest.approx(38)}


def test_dropped_readings_are_counted_by_reason(workspace):
    hospital = Hospital().admit(1, charted=False)
    for value, error in (60, None), (90, 0), (70, 1), (None, 0), (None, None), (999, 0):
        hospital.chart(1, ENTRY, value, error=error)
    sql = hospital.sql(workspace)
    assert hourly(sql) == {(10, 0, "heart_rate"): 75}
    counts = sql.query("reading_counts").set_index("outcome")["n_readings"]
    assert dict(counts) == {"valid": 2, "marked as an error": 1, "no number": 2, "out of range": 1}


@pytest.mark.parametrize(("task", "labels"), [("mortality", [0, 1, 0, 0]), ("mrsa", [0, 0, 1, 0])])
def test_labels(workspace, task, labels):
    hospital = Hospital().admit(1).admit(2, flag=1, died=None).admit(3).admit(4)
    hospital.culture(3, 80293).culture(3, 80293).culture(4, 80023).culture(None, 80293)
    cohort = hospital.sql(workspace, task=task).query("cohort")
    assert cohort.sort_values("stay_id")["label"].tolist() == labels


def test_a_fraction_of_a_second_does_not_move_a_reading_across_an_hour(workspace):
    hospital = Hospital().admit(1, entered=ENTRY + 0.9 * SECOND, charted=False)
    hospital.chart(1, ENTRY + 10 * HOUR + 0.1 * SECOND, 70)
    assert hourly(hospital.sql(workspace)) == {(10, 9, "heart_rate"): 70}


def test_the_clinical_protocol_times_a_value_by_when_it_was_known(workspace):
    hospital = Hospital().admit(1, charted=False).lab(1, ENTRY + 4 * HOUR, 2.5)
    hospital.chart(1, ENTRY - HOUR, 60, stored=ENTRY)
    hospital.chart(1, ENTRY, 70, stored=ENTRY + 2 * HOUR)
    hospital.chart(1, ENTRY + 3 * HOUR, 80, stored=ENTRY)
    hospital.chart(1, ENTRY + 9 * HOUR, 90, stored=ENTRY + 10 * HOUR)
    for value in 0, 1, 4, 5:
        hospital.chart(1, ENTRY, value, item=184)
    assert hourly(hospital.sql(workspace, protocol="clinical")) == {
        (10, 0, "heart_rate"): 60,
        (10, 2, "heart_rate"): 70,
        (10, 3, "heart_rate"): 80,
        (10, 0, "gcs_eye"): 2.5,
        (10, 4, "lactate"): 2.5,
    }


def test_the_clinical_protocol_leaves_out_what_ends_inside_the_window(workspace):
    end = ENTRY + 10 * HOUR
    hospital = Hospital().admit(1, died=end, flag=1).admit(2, died=end - SECOND, flag=1)
    hospital.admit(3, entered=None).stay(3, 30, ENTRY, left=end)
    hospital.admit(4, entered=None).stay(4, 40, ENTRY, left=end - SECOND)
    hospital.admit(5).culture(5, 80293, time=end, date=end.date())
    hospital.admit(6).culture(6, 80293, time=end - SECOND).culture(6, 80293, time=end)
    hospital.admit(7).culture(7, 80293, date=end.date())
    hospital.admit(8, charted=False).lab(8, ENTRY, 2)
    sql = hospital.sql(workspace, task="mrsa", protocol="clinical")
    assert sql.left_out() == {
        2: "Died in the first 10 h",
        4: "Left the ICU in the first 10 h",
        **dict.fromkeys([6, 7], "Had the outcome by hour 10"),
        8: "No valid vital sign in the first 10 h",
    }
    assert sql.query("cohort").set_index("stay_id").loc[50, "hours_to_outcome"] == 10


def test_resistant_cultures_count_as_mrsa_only_when_asked(workspace):
    hospital = Hospital()
    tests = [("OXACILLIN", "R"), ("OXACILLIN", "S"), ("ERYTHROMYCIN", "R")]
    for n, test in enumerate(tests, start=1):
        hospital.admit(n).culture(n, 80023, test=test)
    for asked in False, True:
        sql = hospital.sql(workspace, task="mrsa", count_resistant_cultures=asked)
        assert sql.query("cohort")["label"].tolist() == [asked, 0, 0]
