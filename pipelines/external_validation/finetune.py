"""Choose how to update a model with a hospital's own stays, and keep the result as a study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipelines.cohort.splits import TEST, TRAIN
from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.rounding import summary_table
from pipelines.external_validation.adapted_study import Adapted, keep_as_study
from pipelines.external_validation.site import Site
from pipelines.external_validation.updating import Update, Updater
from pipelines.features.stay_hashes import stay_hashes
from pipelines.models.provenance import DataSet, Provenance
from pipelines.protocols.evaluator import (
    AFRESH,
    DEPLOYED,
    ENOUGH_OUTCOMES,
    UNCHANGED,
    UPDATES,
)
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.provenance import data_set_of
from pipelines.runtime.progress import Display, portion
from pipelines.serving.new_source import NewSource
from pipelines.storage.publication import Headline
from pipelines.storage.workspace import Workspace

_SHARES = (1 / 8, 1 / 4, 1 / 2)
_LEAST_PATIENTS = 40
_ON_THE_CURVE = ("auroc", "observed_to_expected", "utility")
_FEW = (
    f"The hospital has under {ENOUGH_OUTCOMES} patients with the outcome. That is too few to test "
    "a model precisely, so check the intervals. The fewer there are, the less the model is changed."
)


def finetune(
    site: Site, new: NewSource, origin: str, workspace: Workspace, name: str, display: Display
) -> Headline:
    """`origin` names the model that it starts from."""
    updater = Updater(site)
    with display.step("Update the model") as progress:
        updates = updater.updates(1, progress)
    with display.step("Compare the updates"):
        tested = {way: _tested(site, each) for way, each in updates.items()}
        chosen, losses = updater.choose(updates)
        found = tested[chosen] | {way: each[DEPLOYED] for way, each in tested.items()}
        predictions, update = Predictions(found), updates[chosen]
        results = site.results(
            name, replace(update.model, provenance=site.model.provenance), predictions
        )
    ways = pd.DataFrame({"model": [*updates], "log_loss": losses.to_numpy()})
    tables = results.tables | {
        "finetuning": ways.round(5).assign(is_chosen=ways["model"] == chosen)
    }
    tables |= {key: each for key, each in update.notes.items() if key == "thresholds"}
    if not tables["test_set"]["is_withheld"].item():
        tables["learning_curve"] = _learning_curve(updater, updates, display)
    n_outcomes = updater.stays.loc[updater.stays["label"] == 1, "subject_id"].nunique()
    few = [_FEW] * (n_outcomes < ENOUGH_OUTCOMES)
    results = replace(results, tables=tables, warnings=(*results.warnings, *few))
    here = data_set_of(results.origin, tables, few)
    stays = site.stays[["stay_id", "subject_id"]]
    splits = [
        stays.assign(repeat=fold, split=np.where(np.isin(range(len(stays)), places), TEST, TRAIN))
        for fold, (places, _) in enumerate(update.parts)
    ]
    adapted = Adapted(
        _with_history(update, chosen, here, site),
        UPDATES[chosen].lower(),
        results,
        predictions,
        pd.concat(splits),
        stays.assign(split=TRAIN),
    )
    return keep_as_study(adapted, site, new, origin, workspace, name, display)


def _tested(site: Site, update: Update) -> dict[str, list[pd.DataFrame]]:
    """Each fold's predictions, with the comparators at its alert burden."""
    folds = [
        site.evaluator.apply(model, site.stays, places, series, risks, site.scores)
        for model, places, series, risks in update.predictions_by
    ]
    return {name: [each[name] for each in folds] for name in folds[0]}


def _learning_curve(updater: Updater, whole: dict[str, Update], display: Display) -> pd.DataFrame:
    """`n_patients, model, measure, value, low, high`. Every size is tested on all the stays."""
    n_patients, tables = updater.stays["subject_id"].nunique(), []
    shares = [share for share in _SHARES if share * n_patients >= _LEAST_PATIENTS]
    with display.step("Update with fewer patients") as progress:
        for share in [*shares, 1]:
            done = portion(progress, sum(each for each in shares if each < share), share, 1)
            measured = {
                way: updater.site.evaluator.measure(updater.predictions(each), updater.stays)
                for way, each in (whole if share == 1 else updater.updates(share, done)).items()
            }
            table = summary_table(measured).query("measure in @_ON_THE_CURVE")
            # An exact size, less another, could be a small group's.
            size = int(float(f"{share * n_patients:.2g}"))
            tables.append(table.assign(n_patients=size)[["n_patients", *table]])
    return pd.concat(tables, ignore_index=True)


def _with_history(update: Update, chosen: str, here: DataSet, site: Site) -> DeployedModel:
    model = replace(update.model, mapping=site.cohort.origin.mapping)
    hashes = stay_hashes(update.series, len(model.preparation.variables))
    hashes = np.unique(hashes[hashes > 0])
    if chosen == AFRESH:
        return replace(model, learnt_from=hashes, provenance=Provenance(here))
    if chosen == UNCHANGED:
        return model
    earlier = hashes if model.adapted_on is None else model.adapted_on
    provenance = replace(model.provenance, recalibrated_on=here, update=UPDATES[chosen].lower())
    return replace(
        model, adapted_on=np.union1d(hashes, earlier).astype(np.int64), provenance=provenance
    )
