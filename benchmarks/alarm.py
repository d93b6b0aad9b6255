"""The alarm on Challenge 2019: its results, at home and at another hospital, and its monitor.

    python benchmarks/alarm.py results FOLDER    both sets, in ten repeats that test every stay
    python benchmarks/alarm.py lstm FOLDER       the same, with the LSTM and the blend
    python benchmarks/alarm.py sites FOLDER      each hospital's model at the other, and a monitor
    python benchmarks/alarm.py monitor MODEL     only the monitor, of an exported alarm

FOLDER holds training_setA and training_setB, packed or not. A last argument names a workspace to
keep.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import EARLYWARD
from sklearn.metrics import roc_auc_score

from pipelines import api

SEPSIS = {"task": "sepsis", "protocol": "alarm"}


def show(title: str, found: api.StudyResults, *models: str) -> None:
    print(f"\n{title}")
    for row in found.summary[found.summary["model"].isin(models or ["deployed"])].itertuples():
        print(f"  {row.model:22}{row.measure:26}{row.value:.3f} ({row.low:.3f} to {row.high:.3f})")


def results(folder: Path, root: Path, **training: bool) -> None:
    found = api.run("both", folder, workspace=root, repeats=10, training=training, **SEPSIS)
    show("Both sets, ten repeats", found, *found.summary["model"].unique())
    print(found.tables["differences"].query("measure in ['utility', 'auroc']").round(4).to_string())
    print(f"AUROC with the hours after an onset as positive: {with_later_hours(found):.3f}")


def with_later_hours(found: api.StudyResults) -> float:
    """The AUROC against the Challenge's own `SepsisLabel`, as most papers give it."""
    rows = found.predictions.query("model == 'deployed'")
    onset = found.cohort.set_index("stay_id")["onset_hour"][rows["stay_id"]].to_numpy()
    return roc_auc_score(rows["hour"] >= onset - 6, rows["risk"])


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
        parts = {"results": results, "lstm": partial(results, lstm=True), "sites": sites}
        parts["monitor"] = lambda file, _: monitors(api.load_model(file))
        parts[part](Path(folder).resolve(), Path(*kept or [scratch]))
