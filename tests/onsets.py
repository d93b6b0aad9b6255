"""A ward whose stays differ in length, and some of which fall ill at an hour of their own."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2131-05-17 08:20")
ALARM = {"task": "shock", "protocol": "alarm", "horizon": 6}
BRIEF = {"folds": 2, "trees": 30, "risk_epochs": 2}


def onset_tables(n_stays=300, seed=0, prevalence=0.3, first_id=1, effect=30):
    """The heart rate climbs in the twelve hours before shock. Urine is charted twice an hour."""
    rng, ids = np.random.default_rng(seed), first_id + np.arange(n_stays)
    length = rng.uniform(6, 40, n_stays)
    onset = np.where(
        rng.random(n_stays) < prevalence, rng.uniform(0.3, 1, n_stays) * length, np.nan
    )
    start = START + hours(7 * np.arange(n_stays))
    stays = pd.DataFrame(
        {
            "stay_id": ids,
            "subject_id": ids + 10**6 - (ids % 7 == 0),
            "start_time": start,
            "end_time": start + hours(length),
            "age": rng.integers(20, 90, n_stays),
            "sex": rng.choice(["F", "M"], n_stays),
            "hospital": rng.choice(["North", "South"], n_stays),
            "shock": (~np.isnan(onset)).astype(int),
            "shock_time": start + hours(onset),
        }
    )
    stay = np.arange(n_stays).repeat((2 * length).astype(int))
    at = pd.Series(stay).groupby(stay).cumcount().to_numpy() / 2 + rng.uniform(0, 0.4, len(stay))
    illness = np.nan_to_num(np.clip(1 - (onset[stay] - at) / 12, 0, 1))
    usual = rng.normal(0, 10, n_stays)[stay]
    values = {
        "heart_rate": 80 + usual + effect * illness + rng.normal(0, 8, len(stay)),
        "systolic_bp": 120 - effect * illness / 3 + rng.normal(0, 12, len(stay)),
        "respiratory_rate": rng.normal(18, 3, len(stay)),
        "urine": rng.uniform(10, 60, len(stay)),
    }
    events = pd.DataFrame({"stay_id": ids[stay], "time": start[stay] + hours(at), **values})
    events = events.round(dict.fromkeys(values, 1)).melt(["stay_id", "time"])
    return {"stays": stays, "events": events[rng.random(len(events)) < 0.7].reset_index(drop=True)}


def hours(n):
    return pd.to_timedelta(np.round(np.asarray(n) * 60), "min")


def write(tables, folder):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
