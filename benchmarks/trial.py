"""Silent trials of hospital A's sepsis alarm, on wards that are made of hospital B's stays.

    python benchmarks/trial.py PART FOLDER [WORKSPACE]

FOLDER is Challenge 2019. A workspace that `alarm.py sites` has filled saves the training. PART is
    kills    steps that are killed at random moments, against steps that are not
    drift    faults that begin in mid-trial, and trials in which nothing changes
    speed    a step for 1,000 open beds, against `predict` and after a year of log
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines import api
from pipelines.config.study import Study
from pipelines.console.terminal import TerminalDisplay
from pipelines.runtime.progress import unwatched
from pipelines.serving.new_source import find_model
from pipelines.storage.trial import Trial, TrialSettings
from pipelines.storage.workspace import Workspace
from pipelines.trials.report import write_report
from pipelines.trials.start import start
from pipelines.trials.step import replay, step

BEGIN, WEEK = pd.Timestamp("2131-01-01"), 168
ADMISSIONS_PER_WEEK, N_WEEKS = 150, 8
FAULTS = {
    "hemoglobin": "now in mmol/L",
    "creatinine": "now in µmol/L",
    "respiratory_rate": "stopped",
    "heart_rate": "half as often",
    "potassium": "half as often",
}
Tables = dict[str, pd.DataFrame]


def at(hours: float | np.ndarray | pd.Series) -> pd.Timestamp | pd.Series:
    return BEGIN + pd.to_timedelta(hours, "h")


class Bench:
    def __init__(self, folder: Path, root: Path, scratch: Path) -> None:
        for name in "AB":
            if not (root / "studies" / name / "report.html").exists():
                source = max(folder.glob(f"training_set{name}*"))
                api.run(name, source, workspace=root, task="sepsis", protocol="alarm", repeats=1)
        other = api.results("B", workspace=root)
        self.cohort, self.hourly = other.cohort.query("first_hour == 0"), other.hourly
        self.root, self.scratch = root, scratch

    def ward(self, stays: pd.DataFrame, entry: np.ndarray) -> Tables:
        """Each stay begins at its own hour."""
        stays = stays.assign(entry=entry)
        events = self.hourly.merge(stays[["stay_id", "entry"]])
        return {
            "stays": stays[["stay_id", "subject_id", "age", "sex", "care_unit"]].assign(
                start_time=at(stays["entry"]),
                end_time=at(stays["entry"] + stays["n_hours"]),
                sepsis=(is_septic := stays["onset_hour"] <= stays["n_hours"]).astype(int),
                sepsis_time=at(stays["entry"] + stays["onset_hour"].where(is_septic)),
            ),
            "events": events[["stay_id", "variable", "value"]].assign(
                time=at(events["entry"] + events["hour"] + 0.5)
            ),
        }

    def usual_ward(self, seed: int, n_weeks: int) -> Tables:
        """It has been open for two weeks when the trial begins."""
        stays = self.cohort.sample(ADMISSIONS_PER_WEEK * (n_weeks + 2), random_state=seed)
        entry = np.random.default_rng(seed).integers(-2 * WEEK, n_weeks * WEEK, len(stays))
        return self.ward(stays, entry)

    def export(self, name: str, tables: Tables) -> Path:
        (folder := self.scratch / name).mkdir(exist_ok=True)
        for table, rows in tables.items():
            rows.to_parquet(folder / f"{table}.parquet")
        return folder

    def begin(self, name: str, tables: Tables) -> Trial:
        site = Study(source=str(self.export(name, tables)), task="sepsis")
        trial = Trial(Workspace.open(self.scratch / "workspace"), name)
        settings = TrialSettings(model="A", site=site, is_scheduled=False)
        start(trial, find_model("A", None, self.root), settings, None, unwatched)
        return trial


def log_of(trial: Trial) -> pd.DataFrame:
    rows = pd.read_parquet(trial.folder / "log.parquet")
    return rows.sort_values(["stay_id", "hour"], ignore_index=True)


def kills(bench: Bench, n_kills: int = 200) -> None:
    tables, rng = bench.usual_ward(0, 1), np.random.default_rng(0)
    whole, killed = (bench.begin(name, tables) for name in ("whole", "killed"))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [*filter(lambda name: name.startswith("pipelines."), sys.modules)]
    )

    def stepped(trial: Trial, hour: int, patience: float | None = None) -> bool:
        process = context.Process(target=step, args=(trial, str(at(hour)), unwatched))
        process.start()
        process.join(patience)
        process.kill()
        process.join()
        return process.exitcode == 0

    n_done = n_after_a_write = hour = 0
    while n_done < n_kills:
        seconds, hour = timed(lambda hour=hour: stepped(whole, hour + 1)), hour + 1
        # The writes come last, so most kills are aimed there.
        for share in rng.triangular(0, 1, 1, 8):
            if stepped(killed, hour, seconds * share):
                break
            n_done += 1
            n_after_a_write += (killed.folder / f"log.parquet/{hour:07d}.parquet").exists()
        assert stepped(killed, hour)
    pd.testing.assert_frame_equal(log_of(killed), log_of(whole), check_exact=True)
    print(
        f"{n_done} kills in {hour} steps, {n_after_a_write} of them after the step's rows were "
        f"written. The {len(log_of(whole)):,} rows of the log are the same as with none."
    )


def with_faults(events: pd.DataFrame, since: float) -> pd.DataFrame:
    variable = events["variable"].astype("str").where(events["time"] >= at(since))
    factor = variable.map({"hemoglobin": 0.6206, "creatinine": 88.4}).fillna(1)
    lost = variable.map({"respiratory_rate": 1, "heart_rate": 0.5, "potassium": 0.5}).fillna(0)
    is_kept = np.random.default_rng(0).random(len(events)) >= lost
    return events.assign(value=events["value"] * factor)[is_kept]


def drift(bench: Bench) -> None:
    def flags(name: str, tables: Tables, n_weeks: int) -> pd.DataFrame:
        trial = bench.begin(name, tables)
        replay(trial, str(BEGIN), str(at(n_weeks * WEEK)), unwatched)
        write_report(trial, TerminalDisplay())
        return pd.read_csv(trial.folder / "tables/drift.csv").query("flagged")

    for seed in range(3):
        tables = bench.usual_ward(100 + seed, 4)
        tables["events"] = with_faults(tables["events"], since=2.5 * WEEK)
        first = flags(f"faults-{seed}", tables, 4).groupby("variable")["week"].min().to_dict()
        named = {f"{name} {FAULTS.get(name, '')}": first.get(name) for name in FAULTS | first}
        print("The first full week is 3. First flagged in:", named)
    wards = (bench.usual_ward(seed, N_WEEKS) for seed in range(20, 40))
    found = [flags(f"same-{number}", each, N_WEEKS) for number, each in enumerate(wards)]
    n_flagged = sum(not each.empty for each in found)
    print(f"Unchanged trials of {N_WEEKS} weeks with a flag: {n_flagged} of {len(found)}.")
    print(pd.concat(found).to_string())


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def speed(bench: Bench, n_beds: int = 1000) -> None:
    """A step and `predict` each load the model from its file."""
    rng, root = np.random.default_rng(0), bench.root
    beds = bench.cohort.query("n_hours >= 48").head(n_beds)
    now = bench.ward(beds, -rng.integers(1, 38, n_beds))
    now["events"] = now["events"][now["events"]["time"] < at(10)]
    now["stays"] = now["stays"].assign(end_time=pd.NaT, sepsis=0, sepsis_time=pd.NaT)
    gone = bench.cohort.drop(beds.index)
    past = bench.ward(gone, -gone["n_hours"] - rng.integers(24, 365 * 24, len(gone)))
    both = {name: pd.concat([past[name], now[name]]) for name in now}
    trials = {"day": bench.begin("day", now), "year": bench.begin("year", both)}
    for name, hours in ("day", 24), ("year", 365 * 24):
        replay(trials[name], str(at(-hours)), str(BEGIN), unwatched)
        print(f"The log of a {name} has {len(log_of(trials[name])):,} rows.")
    rows = []
    for hour in range(1, 11):
        is_exported, seconds = hour % 2 == 1, {}
        for name, tables in ("day", now), ("year", both):
            if is_exported:
                bench.export(name, tables)
            seconds[name] = timed(lambda: step(trials[name], str(at(hour)), unwatched))  # noqa: B023
        seconds["predict"] = timed(lambda: api.predict("A", bench.scratch / "day", workspace=root))
        rows.append(seconds | {"the whole export is new": is_exported})
    table = pd.DataFrame(rows).groupby("the whole export is new").median()
    print(table.eval("to_predict = day / predict\nyear_to_day = year / day").round(2).to_string())


if __name__ == "__main__":
    part, folder, *kept = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(*kept or [scratch, "studies"]).resolve()
        bench = Bench(Path(folder).resolve(), root, Path(scratch))
        {"kills": kills, "drift": drift, "speed": speed}[part](bench)
