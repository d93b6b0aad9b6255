"""Compare two studies' deployed models in pairs, on the stays that both tested."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipelines.cohort.pooling import SOURCE, with_pooled_ids
from pipelines.config.study import Study
from pipelines.decisions.deployed import Adjustment
from pipelines.evaluation.rounding import by_model, page_table, summary_table
from pipelines.features.dataset import as_learnt
from pipelines.protocols.evaluator import DEPLOYED, LEAST_PATIENTS, describe_test_set
from pipelines.reporting.comparison import DIFFERENCE, Comparison, comparison_files, said_of
from pipelines.runtime.errors import UserError
from pipelines.storage.model_file import read_model
from pipelines.storage.output_folder import output_folder
from pipelines.storage.publication import Headline
from pipelines.storage.tables import write_table
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace


@dataclass(frozen=True)
class _Tested:
    study: Study
    stays: pd.DataFrame
    rows: pd.DataFrame
    is_synthetic: bool

    @classmethod
    def of(cls, workspace: Workspace, name: str) -> "_Tested":
        registry, folder = Registry.of_trained(workspace, name), workspace.study_folder(name)
        if not (folder / "predictions.parquet").exists():
            raise UserError(f"Study {name} has no predictions yet. Run it with `earlyward run`.")
        latest = registry.read().kept[-1]
        model = read_model(registry.model_file(latest.number), workspace.root)
        study = model.study
        rows = pd.read_parquet(folder / "predictions.parquet", filters=[("model", "==", DEPLOYED)])
        cohort = pd.read_parquet(folder / "cohort.parquet")
        if SOURCE in rows:
            cohort, rows = with_pooled_ids(cohort), with_pooled_ids(rows).drop(columns=SOURCE)
        # A stay that several repeats tested counts once.
        rows = rows[rows["repeat"] == rows.groupby("stay_id")["repeat"].transform("min")]
        if model.is_prevalence_corrected and model.adjustment:  # Its test stays are balanced.
            balanced = Adjustment(-model.adjustment.intercept, 1.0)
            rows = rows.assign(risk=balanced(rows["risk"].to_numpy()))
        stays = as_learnt(cohort, study.protocol.design, study.horizon_hours)
        as_text = dict.fromkeys(["stay_id", "subject_id"], "str")
        stays, rows = stays.astype(as_text), rows.astype({"stay_id": "str"})
        return cls(
            study, stays[stays["stay_id"].isin(rows["stay_id"].unique())], rows, latest.is_synthetic
        )


def compare_studies(workspace: Workspace, first: str, second: str) -> Comparison:
    if len({first, second, DIFFERENCE}) < 3:
        raise UserError(f"Name two different studies, neither of them called {DIFFERENCE}.")
    tested = {name: _Tested.of(workspace, name) for name in (first, second)}
    a, b = tested.values()
    if a.study.protocol.calls != b.study.protocol.calls:
        raise UserError(
            "An alarm study cannot be compared with a window study (one prediction per stay), "
            "because their measures differ."
        )
    both = a.stays.merge(b.stays, on="stay_id", suffixes=("", "_b"))
    if (both["subject_id"] != both["subject_id_b"]).any():
        raise UserError(
            "The same stay id belongs to different patients in the two studies, so their data "
            "differ."
        )
    n_rarer = min(both.loc[both["label"] == each, "subject_id"].nunique() for each in (0, 1))
    if n_rarer < LEAST_PATIENTS:
        raise UserError(
            f"Under {LEAST_PATIENTS} patients of one class were tested by both studies. Give them "
            "the same source and seed. With repeats = 10, each study tests every patient."
        )
    measured, min_cell = {}, max(a.study.min_cell, b.study.min_cell)
    for name, own in tested.items():
        # With one seed and the same patients, both get the same resamples.
        study = own.study.model_copy(update={"seed": a.study.seed, "min_cell": min_cell})
        rows = own.rows[own.rows["stay_id"].isin(both["stay_id"])]
        measured[name] = pkgutil.resolve_name(study.protocol.evaluator)(study).measure(
            rows, own.stays
        )
    measured[DIFFERENCE] = {
        key: each - measured[second][key] for key, each in measured[first].items()
    }
    test_set = describe_test_set(both, min_cell)
    tables = {
        "summary": summary_table(measured, test_set["is_withheld"].item()),
        "models": by_model({name: page_table(each) for name, each in measured.items()}),
        "test_set": test_set,
    }
    studies = {name: own.study for name, own in tested.items()}
    has_same_labels = bool((both["label"] == both["label_b"]).all())
    return Comparison(studies, tables, has_same_labels, a.is_synthetic or b.is_synthetic)


def write_comparison(folder: Path, comparison: Comparison) -> Headline:
    with output_folder(folder) as draft:
        (draft / "figures").mkdir()
        for name, content in comparison_files(comparison).items():
            (draft / name).write_bytes(content)
        write_table(comparison.tables["summary"], draft / "summary.csv")
        write_table(comparison.tables["test_set"], draft / "tables/test_set.csv")
    return said_of(comparison)
