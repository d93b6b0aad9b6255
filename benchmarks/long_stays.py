"""How the time of `predict` grows with a stay's hours, with and without explanations.

    python benchmarks/long_stays.py [MODEL.safetensors]

The model must be an alarm. By default it is a small one that the tests keep.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines import api
from pipelines.notebook.model import deployed_in

STORED = Path(__file__).parents[1] / "tests/stored/format-2/studies/alarm/models/1"
HOURS = 20, 2_000, 20_000


def one_stay(model: api.Model, n_hours: int) -> dict[str, pd.DataFrame]:
    """Each variable is measured in most hours, with values like those in training."""
    prepared, rng = deployed_in(model).preparation, np.random.default_rng(0)
    times = pd.date_range("2131-05-17 08:00", periods=n_hours + 1, freq="h")
    stays = {"stay_id": [1], "subject_id": 1, "start_time": times[0], "end_time": times[-1]}
    values = {
        name: rng.choice(prepared.quantiles[:, column], n_hours)
        for column, name in enumerate(prepared.variables)
    }
    events = pd.DataFrame({"stay_id": 1, "time": times[:-1], **values}).melt(["stay_id", "time"])
    return {
        "stays": pd.DataFrame(stays | {"age": 70, "sex": "F"}),
        "events": events[rng.random(len(events)) < 0.7],
    }


def seconds(model: api.Model, n_hours: int, explain: bool) -> float:
    source, started = one_stay(model, n_hours), time.perf_counter()
    assert len(model.predict(source, explain=explain)) == n_hours
    return time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    model = api.load_model(Path(*sys.argv[1:] or [STORED / "model.safetensors"]))
    seconds(model, HOURS[0], True)  # Imports and caches.
    for explain in False, True:
        found = [seconds(model, n_hours, explain) for n_hours in HOURS]
        each = ", ".join(f"{n:,} hours {s:.2f} s" for n, s in zip(HOURS, found, strict=True))
        print(f"explain={explain}: {each}; the last two are as 1 to {found[2] / found[1]:.1f}")
