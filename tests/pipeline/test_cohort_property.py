"""The SQL, held against a naive loop on random hospitals."""

from collections import defaultdict
from datetime import datetime, timedelta
from statistics import mean

import pytest
from hospital import ENTRY, Hospital
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.storage.workspace import Workspace

HOURS = 3
ITEMS = {211: "heart_rate", 220045: "heart_rate", 646: "spo2", 678: "temperature", 212: None}
IS_PLAUSIBLE = {
    "heart_rate": lambda value: 0 < value < 300,
    "spo2": lambda value: 0 < value <= 100,
    "temperature": lambda value: 10 < value < 50,
}

times = st.builds(
    lambda hours, seconds: ENTRY + timedelta(hours=hours, seconds=seconds),
    st.integers(-1, HOURS + 1),
    st.sampled_from([0, -1, 1, 1800]),
)
readings = st.tuples(
    times,
    st.sampled_from([98.6, 72, 100, 0, 50, 122, 300, None]),
    st.sampled_from(list(ITEMS)),
    st.sampled_from([None, 0, 0, 1]),
)
admissions = st.fixed_dictionaries(
    {
        "born": st.sampled_from(
            [datetime(2134, 6, 15), datetime(1850, 1, 1), datetime(2134, 6, 16)]
        ),
        "died": st.none() | times,
        "entries": st.lists(times | st.none(), max_size=3),
        "readings": st.lists(readings, min_size=4, max_size=12),
        "organisms": st.lists(st.sampled_from([80293, 80023]), max_size=2),
    }
)


def naive(cases):
    labels, values = {}, defaultdict(list)
    for n, case in cases.items():
        stays = [(time, 10 * n + i) for i, time in enumerate(case["entries"]) if time]
        if not stays:
            continue
        zero, stay = min(stays)
        if zero < case["born"].replace(year=case["born"].year + 16):
            continue
        if case["died"] and case["died"] < zero:
            continue
        for time, value, item, error in case["readings"]:
            hour, variable = (time - zero) // timedelta(hours=1), ITEMS[item]
            if variable is None or value is None or error == 1 or not 0 <= hour < HOURS:
                continue
            value = (value - 32) * 5 / 9 if item == 678 else value
            if IS_PLAUSIBLE[variable](value):
                values[stay, hour, variable].append(value)
                labels[stay] = int(80293 in case["organisms"])
    return labels, {key: mean(each) for key, each in values.items()}


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(admissions, min_size=6, max_size=12))
def test_sql_agrees_with_a_naive_loop(tmp_path_factory, drawn):
    cases = dict(enumerate(drawn, start=1))
    hospital = Hospital().admit(99, born=ENTRY)  # So that no table is empty.
    for n, case in cases.items():
        hospital.admit(n, case["born"], case["died"], entered=None, charted=False)
        for i, time in enumerate(case["entries"]):
            hospital.stay(n, 10 * n + i, time)
        for reading in case["readings"]:
            hospital.chart(n, *reading)
        for organism in case["organisms"]:
            hospital.culture(n, organism)
    workspace = Workspace.open(tmp_path_factory.mktemp("example") / "workspace")
    found = hospital.sql(workspace, task="mrsa", hours=HOURS).queries("cohort", "hourly")

    labels, means = naive(cases)
    assert found["cohort"].set_index("stay_id")["label"].to_dict() == labels
    hourly = found["hourly"].set_index(["stay_id", "hour", "variable"])
    assert hourly["value"].to_dict() == pytest.approx(means)
