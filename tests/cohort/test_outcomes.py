"""Treatments and transfers as outcomes, the first of several, and follow-up after discharge."""

import numpy as np
import pandas as pd
import pytest
from hospital import Sql
from onsets import START, write

NEVER = np.nan


def labels(tmp_path, workspace, stays, events=(), **settings):
    """Times are in hours. It gives each stay's label and onset, or None if it was left out."""
    stays = pd.DataFrame(stays).assign(stay_id=lambda it: it.index + 1)
    stays = stays.assign(**{"subject_id": stays["stay_id"], "start_time": 0} | dict(stays))
    pulses = [
        (stay, hour, "heart_rate", 80) for stay, hour in stays[["stay_id", "start_time"]].values
    ]
    events = pd.DataFrame([*pulses, *events], columns=["stay_id", "time", "variable", "value"])
    for table in stays, events:
        for name in table.filter(regex="time$|until$"):
            table[name] = START + pd.to_timedelta(table[name], "h")
    cohort = Sql(
        write({"stays": stays, "events": events}, tmp_path / "ward"), workspace, **settings
    ).query("cohort")
    found = {r.stay_id: (r.label, r.onset_hour if r.label else None) for r in cohort.itertuples()}
    return [found.get(each) for each in stays["stay_id"]]


def test_the_first_of_several_outcomes(tmp_path, workspace):
    stays = {
        "end_time": [50] * 5,
        "transfer": [1, 0, 1, 0, 0],
        "transfer_time": [10, NEVER, 30, NEVER, NEVER],
        "died": [1, 1, 0, 0, 0],
        "died_time": [20, 40, NEVER, NEVER, NEVER],
    }
    events = [(3, 25, "ventilated", 1), (4, 5, "ventilated", 0), (5, 7, "norepinephrine", 0.1)]
    task = ["transfer", "died", "ventilation", "vasopressors"]
    found = labels(tmp_path, workspace, stays, events, task=task, protocol="alarm")
    assert found == [(1, 10), (1, 40), (1, 25), (0, None), (1, 7)]


@pytest.mark.parametrize(
    ("task", "drug"), [("ventilation", "ventilated"), ("vasopressors", "dopamine")]
)
def test_a_treatment_at_time_zero_is_an_existing_case(tmp_path, workspace, task, drug):
    events = [(1, -0.5, drug, 1), (2, -20, drug, 1), (2, -19, drug, 0), (3, 60, drug, 1)]
    found = labels(tmp_path, workspace, {"end_time": [50] * 3}, events, task=task, protocol="alarm")
    assert found == [None, (0, None), (0, None)]


def test_a_transfer_is_the_patients_next_stay_in_an_icu(tmp_path, workspace):
    stays = {
        "subject_id": [1, 1, 2, 2, 3, 3],
        "care_unit": ["Ward 4", "MICU", "Ward 4", "Intensive Care", "Ward 4", "Ward Nicula"],
        "start_time": [0, 21, 0, 99, 0, 20],
        "end_time": [20, 50, 20, 120, 20, 50],
    }
    found = labels(tmp_path, workspace, stays, task="icu_transfer", protocol="alarm")
    assert found == [(1, 20), None, (0, None), None, (0, None), (0, None)]


def test_a_stay_that_was_followed_too_briefly_is_no_survivor(tmp_path, workspace):
    stays = {
        "subject_id": [1, 2, 3, 4, 5, 6, 6, 7, 7],
        "start_time": [0, 0, 0, 0, 0, 0, 30, 0, 100],
        "end_time": [20, 20, 20, 20, 60, 20, 45, 20, 120],
        "died": [1, 1, 0, 0, 0, 0, 1, 0, 0],
        "died_time": [47, 49, NEVER, NEVER, NEVER, NEVER, 45, NEVER, NEVER],
        "followed_until": [NEVER, NEVER, NEVER, 48, NEVER, NEVER, NEVER, NEVER, NEVER],
    }
    found = labels(tmp_path, workspace, stays, task="died", follow_up_days=2, protocol="clinical")
    alive = 0, None
    assert found == [(1, 47), alive, None, alive, alive, (1, 45), (1, 15), alive, None]


@pytest.mark.parametrize("demo", ["mimic-iv-demo", "meds-demo"])
def test_death_within_28_days_counts_those_after_discharge(open_data, workspace, demo):
    stays = Sql(open_data / demo, workspace, follow_up_days=28).query("cohort")
    raw = open_data / "mimic-iv-demo"
    entries = pd.read_csv(raw / "icu/icustays.csv.gz", parse_dates=["intime"])
    deaths = pd.read_csv(raw / "hosp/patients.csv.gz", parse_dates=["dod"])
    known = stays[["stay_id"]].merge(entries).merge(deaths)
    expected = known["dod"] <= known["intime"] + pd.Timedelta(days=28)
    assert len(stays) == 128
    assert stays["label"].tolist() == expected.tolist()
    assert expected.sum() == 18  # Only 15 of these admissions ended in death.
