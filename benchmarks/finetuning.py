"""Fine-tune hospital A's sepsis alarm on a few of B's stays, and test it on all the others of B.

    python benchmarks/finetuning.py FOLDER [WORKSPACE]

FOLDER is Challenge 2019. A workspace that `alarm.py sites` has filled saves the training. The
model of all of B is judged on the same stays, each by a fit that did not learn from it.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines import api
from pipelines.cohort.splits import SPLITS
from pipelines.config.address import Address
from pipelines.console.terminal import TerminalDisplay
from pipelines.external_validation.site import Site, read_site
from pipelines.external_validation.updating import Updater
from pipelines.features.dataset import Dataset
from pipelines.models.fitting import Trained
from pipelines.runtime.progress import unwatched
from pipelines.serving.new_source import NewSource, find_model
from pipelines.storage.values import Values

SIZES, N_DRAWS = (200, 500, 1500), 3


def of_all_of_b(site: Site, root: Path) -> pd.DataFrame:
    model, values = find_model("B", None, root), Values(root / "studies/B/assets")
    dataset, [fitted] = (
        values.load("imputed_series", Dataset),
        values.load(model.family_name, Trained).models,
    )
    risks = np.empty(len(dataset.targets))
    for name in SPLITS:
        risks[dataset.series.rows_of(dataset.split(0, name).stays)] = fitted.risks[name]
    return model.predict(site.stays, dataset.series, risks)


def main(folder: Path, root: Path) -> None:
    sets = {letter: max(folder.glob(f"training_set{letter}*")) for letter in "AB"}
    for name, source in sets.items():
        if not (root / "studies" / name / "report.html").exists():
            api.run(name, source, workspace=root, task="sepsis", protocol="alarm", repeats=1)
    new = NewSource(Address(str(sets["B"])), root)
    site = read_site(find_model("A", None, root), new, TerminalDisplay())
    ceiling, rows = of_all_of_b(site, root), []
    for seed in range(N_DRAWS):
        model = replace(site.model, study=site.model.study.model_copy(update={"seed": seed}))
        updater = Updater(replace(site, model=model))
        others = site.stays["stay_id"][~updater.is_used(max(SIZES) / len(site.stays))]
        for size in SIZES:
            updates = updater.updates(share := size / len(site.stays), unwatched)
            found = {way: updater.predictions(each) for way, each in updates.items()}
            chosen = updater.choose(updates, share)[0]
            for way, own in (found | {"chosen": found[chosen], "all of B": ceiling}).items():
                measures = site.evaluator.measure(own[own["stay_id"].isin(others)], site.stays)
                rows.append((size, way, *(measures[m].resamples[0] for m in ("utility", "auroc"))))
            print(
                f"Draw {seed}, {size} stays, chose {chosen}:",
                np.round([r[2] for r in rows[-6:]], 3),
                flush=True,
            )
    table = pd.DataFrame(rows, columns=["stays", "model", "utility", "auroc"])
    print(table.groupby(["stays", "model"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(*sys.argv[2:] or [scratch]).resolve())
