"""A hospital's own two tables, which grow stay by stay, and a study of them that trains at once."""

import numpy as np
import pandas as pd

FIRST_ID = 73_000_000
BRIEF = {
    "hours": 4,
    "repeats": 1,
    "training": {"epochs": 2, "risk_epochs": 10, "folds": 2, "trees": 20, "lambdas": [0.02]},
}


def ward_tables(n_stays):
    """A stay is the same however many follow it. Sepsis raises the heart rate."""
    ids = FIRST_ID + np.arange(n_stays)
    start = pd.Timestamp("2131-05-17") + pd.to_timedelta(ids - FIRST_ID, "D")
    stays = pd.DataFrame({"stay_id": ids, "subject_id": ids + 10**6, "start_time": start})
    stays["sepsis"] = (ids % 3 == 0).astype(int)
    events = stays.merge(pd.DataFrame({"hour": range(4)}), how="cross")
    noise = np.random.default_rng(0).normal(size=(len(events), 2))
    events = events.assign(
        time=events["start_time"] + pd.to_timedelta(events["hour"], "h"),
        heart_rate=(80 + 30 * events["sepsis"] + 6 * noise[:, 0]).round(1),
        spo2=(95 + noise[:, 1]).round(1),
    )
    return stays, events.melt(["stay_id", "time"], ["heart_rate", "spo2"])


def write_ward(folder, n_stays=200, change=lambda stays, events: (stays, events)):
    folder.mkdir(exist_ok=True)
    for name, table in zip(("stays", "events"), change(*ward_tables(n_stays)), strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def double_heart_rates(stays, events, after=0):
    is_doubled = (events["variable"] == "heart_rate") & (events["stay_id"] >= FIRST_ID + after)
    return stays, events.assign(value=events["value"].mask(is_doubled, 2 * events["value"]))
