"""A ward's export as it stood at any moment, and a silent trial that reads it."""

from pathlib import Path

import numpy as np
import pandas as pd
from hospital import earlyward
from onsets import START, hours, write

from pipelines.api import load_model

MODEL = Path(__file__).with_name("stored") / "format-3/exported.safetensors"
COLUMNS = ["stay_id", "hour", "risk", "alarm", "alert"]


def at(hour):
    return START + hours(hour)


def charted_late(tables, seed=0):
    """Readings are known up to four hours late, and then some are corrected or withdrawn."""
    rng, first = np.random.default_rng(seed), tables["events"].reset_index(names="event_id")
    first = first.assign(known_time=first["time"] + hours(rng.uniform(0, 4, len(first))))
    again = first.sample(frac=0.1, random_state=seed)
    again = again.assign(
        known_time=again["known_time"] + hours(rng.uniform(0.1, 5, len(again))),
        value=(again["value"] * 0.8).round(1).mask(rng.random(len(again)) < 0.3),
    )
    return tables | {"events": pd.concat([first, again], ignore_index=True)}


class LiveWard:
    def __init__(self, tables, home, name):
        self.tables, self.name = tables, name
        self.folder, self.root = home / f"export-{name}", home / "workspace"
        self.trial = self.root / "trials" / name

    def as_of(self, now):
        stays, events = self.tables["stays"], self.tables["events"]
        stays = stays[stays["start_time"] <= now]
        times = {name: stays[name].where(stays[name] <= now) for name in ("end_time", "shock_time")}
        stays = stays.assign(**times, shock=times["shock_time"].notna().astype(int))
        arrived = events.get("arrived", events.get("known_time", events["time"]))
        return {"stays": stays, "events": events[arrived < now]}

    def export(self, now):
        return write(self.as_of(now), self.folder)

    def command(self, action, *flags, fails=False):
        result = earlyward("trial", action, self.name, *flags, "--workspace", self.root)
        assert result.exit_code == fails, result.output
        return " ".join(result.output.split())

    def step(self, hour):
        self.export(at(hour))
        return self.command("step", "--now", at(hour))

    def predict(self, now=pd.Timestamp.max):
        rows = load_model(MODEL).predict(self.as_of(now))[COLUMNS]
        rows.attrs = {}
        return rows

    @property
    def log(self):
        rows = pd.read_parquet(self.trial / "log.parquet")
        return rows.sort_values(["stay_id", "hour"], ignore_index=True)

    def table(self, name):
        return pd.read_csv(self.trial / f"{name}.csv")
