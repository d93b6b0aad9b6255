"""Choose each repeat's model, and pool what they predict for their test stays into tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from pipelines.config.study import Study
from pipelines.dataset.cohort import Cohort, data_fingerprint
from pipelines.dataset.scores import WardScores
from pipelines.dataset.series import Series
from pipelines.dataset.variables import Hourly
from pipelines.evaluation.evaluator import Evaluator, Tables, Trial
from pipelines.evaluation.population import coverage, population_tables
from pipelines.runtime.progress import Progress, portion
from pipelines.training.deployed import DeployedModel
from pipelines.training.fitting import Trained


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
    series: Series,
    scores: WardScores,
    trained: Mapping[str, Trained],
    *,
    progress: Progress,
) -> Evaluation:
    evaluator, is_synthetic, verdicts = kind(study), cohort.origin.is_synthetic, []

    stays = cohort.stays.assign(subject_id=series.patients)  # Copies are one patient's.

    def trial(repeat: int) -> Trial:
        return Trial(study, is_synthetic, stays, series, repeat, trained, scores)

    for repeat in series.repeats:
        progress(0.4 * repeat / len(series.repeats))
        verdicts.append(evaluator.judge(trial(repeat)))
    predictions = stacked(
        {name: [each.predictions[name] for each in verdicts] for name in verdicts[0].predictions}
    )
    tables = evaluator.tabulate(predictions, stays)
    tables |= population_tables(cohort, hourly, study.min_cell)
    tables["ward_scores"] = scores.described
    tables["coverage"] = coverage(cohort.stays, hourly.values, study.min_cell)
    tables |= evaluator.describe(trial(0), verdicts, tables, portion(progress, 0.6, 0.4, 1))
    metrics = pd.concat(verdict.metrics for verdict in verdicts).assign(synthetic=is_synthetic)
    order = {name: place for place, name in enumerate(metrics["model"].unique())}
    metrics = metrics.sort_values("model", key=lambda names: names.map(order), kind="stable")
    fingerprint = data_fingerprint(cohort.stays, hourly.values)
    return Evaluation(verdicts[0].model, metrics, predictions, tables, fingerprint)


def stacked(models: Mapping[str, list[pd.DataFrame]]) -> pd.DataFrame:
    """Each model's predictions in each repeat, as the rows of predictions.parquet."""
    parts = {
        (repeat, name): rows for name, own in models.items() for repeat, rows in enumerate(own)
    }
    table = pd.concat(parts, names=["repeat", "model"]).reset_index(["repeat", "model"])
    return table.reset_index(drop=True)
