"""The alarm on Challenge 2019: its results, its time and memory, and how those grow.

    python benchmarks/alarm.py results FOLDER    both sets, and thresholds set in the ward's terms
    python benchmarks/alarm.py speed FOLDER      one repeat of a tenth of the stays, and of all
    python benchmarks/alarm.py sites FOLDER      each hospital's model at the other, and a monitor
    python benchmarks/alarm.py monitor MODEL     only the monitor, of an exported alarm

FOLDER holds training_setA and training_setB, packed or not. A last argument names a workspace to
keep.
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from pipelines import api
from pipelines.sources.formats.records import read_records

EARLYWARD = Path(sys.executable).with_name("earlyward")
SEPSIS = {"task": "sepsis", "protocol": "alarm"}


def show(title: str, found: api.StudyResults, *models: str) -> None:
    print(f"\n{title}")
    for row in found.summary[found.summary["model"].isin(models or ["deployed"])].itertuples():
        print(f"  {row.model:22}{row.measure:26}{row.value:.3f} ({row.low:.3f} to {row.high:.3f})")


def results(folder: Path, root: Path) -> None:
    found = api.run("both", folder, workspace=root, alarm={}, **SEPSIS)
    show("Both sets", found, *found.summary["model"].unique())
    print(found.tables["differences"].query("measure == 'utility'").round(3).to_string())
    for target in {"sensitivity": 0.8}, {"alerts_per_100_bed_days": 30}:
        show(str(target), api.run("both", workspace=root, alarm=target))


def speed(folder: Path, root: Path) -> None:
    (tenth := root / "tenth").mkdir(parents=True)
    for path in sorted(folder.glob("training_set*")):
        for index, (name, text) in enumerate(read_records(path, re.compile(r".*\.psv"), float)):
            if index % 10 == 0:
                (tenth / f"{name}.psv").write_bytes(text)
    for name, source in {"tenth": tenth, "all": folder}.items():
        flags = "--source", source, "--study", name, "--protocol", "alarm", "--repeats", "1"
        seconds, peak = watched(EARLYWARD, "run", *flags, "--workspace", root)
        cohort = api.results(name, workspace=root).cohort
        n_hours = (cohort["n_hours"] - cohort["first_hour"]).sum()
        print(f"{len(cohort):,} stays, {n_hours:,} hours: {seconds:.0f} s and {peak:.2f} GB")
    hourly = api.results("all", workspace=root).hourly
    table = hourly.pivot(index=["stay_id", "hour"], columns="variable", values="value")
    latest = table.groupby("stay_id").ffill()
    so_far = latest.groupby("stay_id")
    table = pd.concat([latest, so_far.cummin(), so_far.cummax(), so_far.diff(), table], axis=1)
    onset = cohort.set_index("stay_id")["onset_hour"][table.index.get_level_values(0)]
    started = time.perf_counter()
    targets = table.index.get_level_values(1) >= onset.to_numpy() - 6
    lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(table.to_numpy()[:, :150], targets)
    plain = time.perf_counter() - started
    print(f"One plain LightGBM fit on 150 columns: {plain:.0f} s. Ratio: {seconds / plain:.1f}")
    found = api.results("all", workspace=root)
    show("Both sets, one repeat", found, *found.summary["model"].unique())


def watched(*command: object) -> tuple[float, float]:
    """Its seconds, and the most gigabytes that it and its workers held together."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), start_new_session=True) as process:
        while process.poll() is None:
            total = 0
            for each in Path("/proc").glob("[0-9]*"):
                with suppress(OSError):
                    if (
                        int((each / "stat").read_text().rpartition(")")[2].split()[3])
                        == process.pid
                    ):
                        total += int((each / "statm").read_text().split()[1]) * 4096
            peak = max(peak, total)
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - started, peak / 1e9


def sites(folder: Path, root: Path) -> None:
    sets = {letter: max(folder.glob(f"training_set{letter}*")) for letter in "AB"}
    for home, away in "AB", "BA":
        show(home, api.run(home, sets[home], workspace=root, repeats=1, **SEPSIS))
        found = api.evaluate(home, sets[away], workspace=root, output=root / f"{home}-at-{away}")
        show(f"{home} to {away}", found, "deployed", "news2")
    flags = "--source", sets["B"], "--as", "A-for-B", "--workspace", root
    subprocess.run([EARLYWARD, "recalibrate", "A", *flags], check=True, stdout=subprocess.DEVNULL)
    show("Recalibrated", api.results("A-for-B", workspace=root), "before_recalibration", "deployed")
    monitors(api.load_model("A", workspace=root))


def monitors(model: api.Model) -> None:
    for has_ids in False, True:
        early, late = monitor(model, has_ids)
        print(
            f"Monitor of 500 beds, {'with' if has_ids else 'without'} corrections: {early:.2f} s "
            f"near hour 10 and {late:.2f} s near hour 300, or {late / early:.1f} times as long"
        )


def monitor(model: api.Model, has_ids: bool, n_beds: int = 500) -> tuple[float, float]:
    """Each bed has six vital signs an hour, and one in ten a result that is two hours late.

    If events have ids, one in a hundred is corrected. It gives an update's median seconds.
    """
    start, hour, rng = pd.Timestamp("2131-05-17"), pd.Timedelta(hours=1), np.random.default_rng(0)
    stays = pd.DataFrame(
        {"stay_id": range(n_beds), "subject_id": range(n_beds), "start_time": start}
    )
    usual = {"heart_rate": 85, "spo2": 90, "systolic_bp": 120, "mean_bp": 80, "temperature": 37}
    charted = stays.merge(pd.DataFrame((usual | {"respiratory_rate": 18}).items()), how="cross")
    live, before, seconds = model.monitor(), 0, []
    for now in *range(5, 13), *range(295, 303):
        events = [
            charted.assign(
                variable=charted[0],
                value=charted[1] * rng.uniform(0.9, 1.1, len(charted)),
                time=start + (h + 0.5) * hour,
            )
            for h in range(before, now)
        ]
        late = stays.sample(frac=0.1, random_state=now)
        events.append(late.assign(variable="lactate", value=2.0, time=start + (now - 2.5) * hour))
        new = pd.concat(events, ignore_index=True)[["stay_id", "time", "variable", "value"]]
        if has_ids:
            new = new.assign(event_id=now * 10**7 + new.index)
            wrong = new.sample(frac=0.01, random_state=now)
            new = pd.concat([new, wrong.assign(value=wrong["value"] * 0.99)])
        started = time.perf_counter()
        live.update(stays, new, start + now * hour)
        if now % 290 in range(9, 13):
            seconds.append(time.perf_counter() - started)
        before = now
    return float(np.median(seconds[:4])), float(np.median(seconds[4:]))


if __name__ == "__main__":
    part, folder, *kept = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"results": results, "speed": speed, "sites": sites}
        parts["monitor"] = lambda file, _: monitors(api.load_model(file))
        parts[part](Path(folder).resolve(), Path(*kept or [scratch]))
