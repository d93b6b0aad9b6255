"""Train on set a of Challenge 2012 under the clinical protocol, and predict set b.

    python benchmarks/challenge.py FOLDER [--hours 48] [--quick]

The deployed model is the first repeat's, so one repeat gives the same model as a whole study.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pipelines.api import predict
from pipelines.console.studies import Orders, run_studies
from pipelines.decisions.deployed import DeployedModel
from pipelines.storage.model_file import read_model
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run


def measure(folder: Path, root: Path, hours: int, is_quick: bool = False) -> dict[str, float]:
    workspace = Workspace.open(root)
    source = str(folder.resolve() / "set-a.tar.gz")
    flags = {"source": source, "task": "mortality", "protocol": "clinical", "hours": hours}
    if not run_studies(workspace, "a", flags | {"repeats": 1}, Orders(is_quick=is_quick)):
        raise SystemExit(1)
    run = Run(workspace, "a", is_quick)
    model = read_model(run.registry.model_file())
    table = predict("a", source.replace("set-a", "set-b"), workspace=root)
    risks = table.pivot(index="stay_id", columns="hour", values="risk")
    outcomes = pd.read_csv(folder / "Outcomes-b.txt", index_col="RecordID")
    died = outcomes.loc[risks.index, "In-hospital_death"].to_numpy()

    figures = {"stays": len(risks)}
    for hour in sorted({min(10, hours), hours}):
        risk = risks[hour - 1].to_numpy()
        slope = LogisticRegression(C=np.inf).fit(logit(risk)[:, None], died).coef_.item()
        figures[f"AUROC at hour {hour}"] = roc_auc_score(died, risk)
        figures[f"calibration slope at hour {hour}"] = slope
    fixed_hour = int(pd.read_csv(run.folder / "tables/against_fixed_hour.csv")["fixed_hours"][0])
    return figures | _halting(model, table, risks.to_numpy(), died, fixed_hour)


def _halting(
    model: DeployedModel, table: pd.DataFrame, risks: np.ndarray, died: np.ndarray, fixed_hour: int
) -> dict[str, float]:
    """Class-balanced costs of the deployed rule, and of its own risk at a fixed hour."""
    weights = 0.5 * len(died) / np.bincount(died)[died]
    per_hour = model.study.training.time_cost / model.study.hours
    calls = table[table["halted"]].drop_duplicates("stay_id")
    seen = calls["hour"].to_numpy() + 1
    adaptive = weights * (calls["label"].to_numpy(int) != died) + per_hour * seen
    is_wrong = (risks > model.preparation.prevalence) != died[:, None]
    fixed = weights[:, None] * is_wrong + per_hour * np.arange(1, model.study.hours + 1)
    saving = fixed[:, fixed_hour - 1] - adaptive

    settings = model.model.settings(model.study.training, model.study.hours)
    [bound] = [each for each in settings if each.name == "max_loss"]
    certified = model.model.rules.rule(bound).decide(risks)
    return {
        "adaptive hours": seen.mean(),
        "adaptive cost": adaptive.mean(),
        "fixed hour, chosen on set a": fixed_hour,
        "its cost": fixed[:, fixed_hour - 1].mean(),
        "saving": saving.mean(),
        "its 95% margin": 1.96 * saving.std() / np.sqrt(len(saving)),
        "least cost of any fixed hour on set b": fixed.mean(axis=0).min(),
        "certified hours": certified.n_steps_seen.mean(),
        "certified loss": (~is_wrong[:, -1] & (certified.labels != died)).mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as `earlyward fetch physionet-2012` leaves it")
    parser.add_argument("--hours", type=int, default=48)
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in measure(given.folder, Path(scratch), given.hours, given.quick).items():
            print(f"{name:40}{figure:.4g}")
