"""A random hospital in MIMIC-III's format, and its cohorts as a plain loop works them out."""

import math
from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from hospital import ENTRY, HEART_RATE, HOUR, Hospital

ITEMS = {HEART_RATE: "heart_rate", 646: "spo2"}
QUARTER = timedelta(minutes=15)  # Many readings then fall exactly on a window's edge.
HOURS = 12


def random_hospital(seed, n_patients=40):
    rng, hospital, admission = np.random.default_rng(seed), Hospital(), 0

    def quarters(low, high):
        return int(rng.integers(4 * low, 4 * high)) * QUARTER

    hospital.rows["LABEVENTS"].append((1, 50813, ENTRY - 999 * HOUR, 1, None, 1, None))
    hospital.culture(1, None)
    for patient in range(1, n_patients + 1):
        hospital.rows["PATIENTS"].append((patient, datetime(rng.integers(2065, 2120), 1, 1), "F"))
        for days in rng.permutation([0, 30])[: rng.integers(1, 3)]:
            admission, admitted = admission + 1, ENTRY + timedelta(days=int(days))
            left = admitted
            for number in range(rng.integers(1, 4)):
                entered = left + quarters(0, 6)
                left = entered + quarters(3, 20)
                stay = 10 * admission + number, admission, patient, entered, left, "MICU"
                hospital.rows["ICUSTAYS"].append(stay)
            hospital.rows["ADMISSIONS"].append((admission, patient, admitted, left, None, 0))
            for _ in range(rng.integers(5, 60)):
                time = admitted + quarters(0, (left - admitted) // HOUR)
                item, value = rng.choice([*ITEMS]), int(rng.integers(60, 100))
                hospital.chart(admission, time, value, item, stored=time + quarters(0, 2))
    return hospital


def meets(condition, variable, value):
    low, high = condition.get("at_least", -math.inf), condition.get("at_most", math.inf)
    return variable == condition["variable"] and low <= value <= high


def naive_study(hospital, cohort):
    """An alarm study's stays and hourly values. A `where` is "age >= NUMBER"."""
    born = {patient: date for patient, date, _ in hospital.rows["PATIENTS"]}
    admitted = {row[0]: row[2] for row in hospital.rows["ADMISSIONS"]}
    readings = defaultdict(list)
    for admission, _, item, charted, value, _, stored, _ in hospital.rows["CHARTEVENTS"]:
        readings[admission].append((max(charted, stored), ITEMS[item], value))
    stays, hourly, seen, lookback = [], defaultdict(list), set(), cohort["lookback_hours"]
    for stay, admission, patient, entered, left, _ in sorted(
        hospital.rows["ICUSTAYS"], key=lambda row: row[3]
    ):
        units = {"first_of_patient": ("patient", patient), "first_of_admission": admission}
        if (unit := units.get(cohort["stays"], ("stay", stay))) in seen:
            continue
        seen.add(unit)
        if isinstance(rule := cohort["time_zero"], dict):
            times = [
                t for t, *it in readings[admission] if meets(rule, *it) and entered <= t < left
            ]
            if not times:
                continue
            zero = min(times)
        else:
            zero = {"icu_entry": entered, "hospital_admission": admitted[admission]}[rule]
        timed = [((time - zero) / HOUR, *rest) for time, *rest in readings[admission]]
        first, is_in = max(0, (entered - zero) // HOUR), True
        for role in "include", "exclude":
            for criterion in cohort[role]:
                if "where" in criterion:
                    is_met = entered.year - born[patient].year >= int(
                        criterion["where"].split()[-1]
                    )
                else:
                    within = criterion["within_hours"]
                    met = [
                        h for h, *it in timed if meets(criterion, *it) and -lookback <= h < within
                    ]
                    is_met = bool(met)
                    settled = (
                        min(met, default=0) // 1 if role == "include" else math.ceil(within) - 1
                    )
                    first = max(first, int(settled))
                is_in &= is_met == (role == "include")
        n_hours = min(HOURS, math.ceil((left - zero) / HOUR))
        if is_in and first < n_hours and any(0 <= hour < HOURS for hour, *_ in timed):
            stays.append((stay, (zero - entered) / HOUR, first, n_hours))
            for hour, variable, value in timed:
                if -lookback <= hour < HOURS:
                    hourly[stay, math.floor(hour), variable].append(value)
    return (
        pd.DataFrame(sorted(stays), columns=["stay_id", "time_zero_hour", "first_hour", "n_hours"]),
        pd.DataFrame(
            sorted((*key, np.mean(values)) for key, values in hourly.items()),
            columns=["stay_id", "hour", "variable", "value"],
        ),
    )


def assert_as_naive(sql, hospital, cohort):
    found = sql.queries("cohort", "hourly")
    for table, expected in zip(("cohort", "hourly"), naive_study(hospital, cohort), strict=True):
        assert len(expected)
        pd.testing.assert_frame_equal(found[table][list(expected)], expected, check_dtype=False)


def settings_of(cohort):
    return {"protocol": "alarm", "hours": HOURS, "cohort": cohort}


EVERY_FEATURE = {
    "stays": "all",
    "time_zero": {"variable": "heart_rate", "at_least": 75},
    "lookback_hours": 3,
    "include": [
        {"name": "Older", "where": "age >= 40"},
        {"name": "Low", "variable": "spo2", "at_most": 85, "within_hours": 4},
    ],
    "exclude": [{"name": "High", "variable": "heart_rate", "at_least": 98, "within_hours": 1.5}],
}
