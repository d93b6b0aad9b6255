"""Choose each repeat's model, and pool what they predict for their test stays into tables."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelines.cohort.holdouts import BY_HOSPITAL
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort, data_fingerprint
from pipelines.cohort.splits import SPLITS, TRAIN, VALIDATION
from pipelines.config.study import Study
from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.population import coverage, population_tables
from pipelines.evaluation.rivals import HOUR_ALONE
from pipelines.evaluation.rounding import Measures
from pipelines.evaluation.transport import places_to_report, sizes_of, transport_table
from pipelines.features.dataset import Dataset
from pipelines.features.scores import WardScores
from pipelines.features.stay_hashes import stay_hashes
from pipelines.models.calibrated import TUNED
from pipelines.models.family import trained_families
from pipelines.models.fitting import Trained
from pipelines.models.own import NOT_STORABLE
from pipelines.protocols.evaluator import DEPLOYED, Evaluator, Experiment, Tables
from pipelines.protocols.predictions import Predictions
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion
from pipelines.studies.steps.own_models import OwnModels


@dataclass(frozen=True)
class Evaluation:
    model: DeployedModel
    """The first repeat's choice, or the final one's if there is one."""
    metrics: pd.DataFrame
    predictions: Batches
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
    final: int | None = None,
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
    chosen, results = results[final or 0], results[:final]
    predictions = Predictions(
        {name: [each.predictions[name] for each in results] for name in results[0].predictions}
    )
    tables = evaluator.tabulate(predictions, stays)
    tables |= population_tables(cohort, hourly, study.min_cell)
    tables["ward_scores"] = scores.described
    if refused:
        tables["not_deployable"] = pd.DataFrame({"model": refused})
    if len(searched := _tuning(study, trained)):
        tables["tuning"] = searched
    tables["coverage"] = coverage(cohort.stays, hourly, study.min_cell)
    if study.split in BY_HOSPITAL:
        tables |= _transport(evaluator, predictions, stays, tables["summary"], trained)
    share = portion(progress, 0.6, 0.4, 1)
    tables |= evaluator.describe(experiment(final or 0), chosen, results, tables, share)
    if final and "thresholds" in tables:  # The deployed model's comes first, and is of no repeat.
        tables["thresholds"] = pd.concat([chosen.notes["thresholds"], tables["thresholds"]])
    metrics = evaluator.rounded(pd.concat(result.metrics for result in results))
    metrics = metrics.assign(synthetic=is_synthetic)
    order = {name: place for place, name in enumerate(metrics["model"].unique())}
    metrics = metrics.sort_values("model", key=lambda names: names.map(order), kind="stable")
    fingerprint = data_fingerprint(cohort.stays, hourly.values)
    learnt = np.flatnonzero(
        np.isin(dataset.splits[final or 0], [SPLITS.index(TRAIN), SPLITS.index(VALIDATION)])
    )
    hashes = stay_hashes(dataset.series, len(dataset.preparations[final or 0].variables))[learnt]
    model = replace(
        chosen.model, learnt_from=np.unique(hashes[hashes > 0]), mapping=cohort.origin.mapping
    )
    rows = predictions.batches
    if model.is_on_balanced_scale:  # The test stays are balanced too, so the tables come first.
        model = model.at_prevalence(cohort.stays["label"].mean())
        rows = rows.map(lambda each: each.assign(risk=model.adjusted(each["risk"].to_numpy())))
    return Evaluation(model, metrics, rows, tables, fingerprint)


def _tuning(study: Study, trained: Mapping[str, Trained]) -> pd.DataFrame:
    """Each setting that was searched. Its `value` is blank where the defaults were kept."""
    families = trained_families(study)
    rows = [
        (fitted.repeat, name, learner, setting, low, high, chosen.get(setting, np.nan))
        for name, family in families.items()
        for fitted in trained[name].models
        for learner, chosen in fitted.arguments.get(TUNED, {}).items()
        for setting, (low, high) in family.learners[learner].search_space.items()
    ]
    columns = ["repeat", "model", "learner", "setting", "low", "high", "value"]
    return pd.DataFrame(rows, columns=columns)


def _transport(
    evaluator: Evaluator,
    predictions: Predictions,
    stays: pd.DataFrame,
    summary: pd.DataFrame,
    families: Collection[str],
) -> Tables:
    """Of the deployed model and its comparators. The other families would only add time."""
    study, wanted = evaluator.study, summary.groupby("model", sort=False)["measure"].agg(list)
    tested = predictions[DEPLOYED][["repeat", "stay_id"]].drop_duplicates("stay_id").merge(stays)
    places = places_to_report(tested, study.split, study.min_cell)
    sizes, measured = sizes_of(tested, places), defaultdict[str, dict[str, Measures]](dict)
    for model in (name for name in wanted.index if name == HOUR_ALONE or name not in families):
        rows = predictions[model]
        for place in sizes:
            own = rows[rows["stay_id"].isin(tested["stay_id"][places == place])]
            found = evaluator.measure(own, stays)
            measured[place][model] = {name: found[name] for name in wanted[model]}
    return {"transport": transport_table(measured, sizes, study.min_cell)} if sizes else {}
