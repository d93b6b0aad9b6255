"""Write an export of invented ward patients: python examples/make_ward_export.py FOLDER [STAYS]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# Each vital sign's usual value, its spread, and how far it moves in the day before a deterioration.
VITAL_SIGNS = {
    "heart_rate": (80, 9, 25),
    "respiratory_rate": (16, 2, 7),
    "systolic_bp": (125, 13, -22),
    "temperature": (36.8, 0.4, 0.8),
}


def ward_export(n_stays: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng, ids = np.random.default_rng(0), np.arange(n_stays)
    start = pd.Timestamp("2030-01-01") + pd.to_timedelta(rng.integers(0, 500_000, n_stays), "min")
    hours = rng.integers(20, 100, n_stays)
    ending = rng.choice(["home", "icu_transfer", "mortality"], n_stays, p=[0.8, 0.14, 0.06])
    stays = pd.DataFrame(
        {
            "stay_id": ids,
            "subject_id": ids,
            "start_time": start,
            "end_time": start + pd.to_timedelta(hours, "h"),
            "age": rng.integers(18, 95, n_stays),
            "sex": rng.choice(["F", "M"], n_stays),
            "admission_type": rng.choice(["emergency", "elective"], n_stays, p=[0.8, 0.2]),
            "insurance": rng.choice(["public", "private"], n_stays, p=[0.6, 0.4]),
        }
    )
    for outcome in "icu_transfer", "mortality":
        stays[outcome] = (ending == outcome).astype(int)
        stays[f"{outcome}_time"] = stays["end_time"].where(ending == outcome)

    stay, hour = np.nonzero(np.arange(0, 100, 4) < hours[:, None])  # Observations every 4 hours.
    hour = 4 * hour + rng.uniform(0, 1, len(hour))
    decline = (ending != "home")[stay] * (1 - (hours[stay] - hour) / 24).clip(min=0)
    charted = pd.DataFrame({"stay_id": stay, "time": start[stay] + pd.to_timedelta(hour, "h")})
    for name, (usual, spread, change) in VITAL_SIGNS.items():
        charted[name] = (rng.normal(usual, spread, len(stay)) + change * decline).round(1)
    charted["time"] = charted["time"].dt.floor("min")
    return stays, charted.melt(["stay_id", "time"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    stays, events = ward_export(int(sys.argv[2]) if sys.argv[2:] else 2000)
    stays.to_csv(folder / "stays.csv", index=False)
    events.to_csv(folder / "events.csv", index=False)
