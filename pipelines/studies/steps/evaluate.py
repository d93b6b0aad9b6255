"""Choose each repeat's model, and pool what they predict for their test stays into tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort, data_fingerprint
from pipelines.cohort.splits import SPLITS, TRAIN, VALIDATION
from pipelines.config.study import Study
from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.population import coverage, population_tables
from pipelines.features.dataset import Dataset
from pipelines.features.scores import WardScores
from pipelines.features.stay_hashes import stay_hashes
from pipelines.models.fitting import Trained
from pipelines.models.own import NOT_STORABLE
from pipelines.protocols.evaluator import Evaluator, Experiment, Tables
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.studies.steps.own_models import OwnModels


@dataclass(frozen=True)
class Evaluation:
    model: DeployedModel
    """The first repeat's choice."""
    metrics: pd.DataFrame
    predictions: pd.DataFrame
    tables: Tables
    fingerprint: str
    """Of the cohort and its hourly values."""


def evaluate(
    kind: type[Evaluator],
    study: Study,
    cohort: Cohort,
    hourly: Hourly,
    dataset: Dataset,
    scores: WardScores,
    built_in: Mapping[str, Trained],
    own: OwnModels,
    *,
    progress: Progress,
) -> Evaluation:
    evaluator, is_synthetic, results = kind(study), cohort.origin.is_synthetic, []
    trained = {**built_in, **own.trained}
    refused = [
        name for name, each in trained.items() if not all(m.can_be_deployed for m in each.models)
    ]
    if study.training.deploy in refused:
        raise UserError(f"{study.training.deploy} {NOT_STORABLE} Take it out of training.deploy.")
    stays = cohort.stays.assign(subject_id=dataset.patients)  # Copies are one patient's.

    def experiment(repeat: int) -> Experiment:
        return Experiment(study, is_synthetic, stays, dataset, repeat, trained, scores)

    for repeat in dataset.repeats:
        progress(0.4 * repeat / len(dataset.repeats))
        results.append(evaluator.judge(experiment(repeat)))
    predictions = stacked(
        {name: [each.predictions[name] for each in results] for name in results[0].predictions}
    )
    tables = evaluator.tabulate(predictions, stays)
    tables |= population_tables(cohort, hourly, study.min_cell)
    tables["ward_scores"] = scores.described
    if refused:
        tables["not_deployable"] = pd.DataFrame({"model": refused})
    tables["coverage"] = coverage(cohort.stays, hourly.values, study.min_cell)
    tables |= evaluator.describe(experiment(0), results, tables, portion(progress, 0.6, 0.4, 1))
    metrics = evaluator.rounded(pd.concat(result.metrics for result in results))
    metrics = metrics.assign(synthetic=is_synthetic)
    order = {name: place for place, name in enumerate(metrics["model"].unique())}
    metrics = metrics.sort_values("model", key=lambda names: names.map(order), kind="stable")
    fingerprint = data_fingerprint(cohort.stays, hourly.values)
    learnt = np.flatnonzero(
        np.isin(dataset.splits[0], [SPLITS.index(TRAIN), SPLITS.index(VALIDATION)])
    )
    hashes = stay_hashes(dataset.series, len(dataset.preparations[0].variables))[learnt]
    model = replace(
        results[0].model, learnt_from=np.unique(hashes[hashes > 0]), mapping=cohort.origin.mapping
    )
    if model.is_on_balanced_scale:  # The test stays are balanced too, so the tables come first.
        model = model.at_prevalence(cohort.stays["label"].mean())
        predictions["risk"] = model.adjusted(predictions["risk"].to_numpy())
    return Evaluation(model, metrics, predictions, tables, fingerprint)


def stacked(models: Mapping[str, list[pd.DataFrame]]) -> pd.DataFrame:
    """Each model's predictions in each repeat, as the rows of predictions.parquet."""
    parts = {
        (repeat, name): rows for name, own in models.items() for repeat, rows in enumerate(own)
    }
    table = pd.concat(parts, names=["repeat", "model"]).reset_index(["repeat", "model"])
    return table.reset_index(drop=True)
