"""Adapt a model to a new site on half of its patients, and test that on the other half."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipelines.cohort.copies import patient_groups
from pipelines.cohort.splits import TEST, TRAIN, draw_halves
from pipelines.external_validation.adapted_study import Adapted, keep_as_study
from pipelines.external_validation.site import Site
from pipelines.features.stay_hashes import stay_hashes
from pipelines.protocols.evaluator import BEFORE, DEPLOYED, ENOUGH_OUTCOMES, LEAST_PATIENTS
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.provenance import data_set_of
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.serving.new_source import NewSource
from pipelines.storage.publication import Headline
from pipelines.storage.workspace import Workspace


def recalibrate(
    site: Site, new: NewSource, origin: str, workspace: Workspace, name: str, display: Display
) -> Headline:
    """`origin` names the model that it starts from."""
    study, stays = site.model.study, site.stays
    patients = patient_groups(stays, site.hourly.values)["subject_id"]
    is_test = draw_halves(stays.assign(subject_id=patients), study.seed)
    n_outcomes = _require_outcomes(stays["label"], patients, is_test)
    used, tested = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    with display.step("Recalibrate"):
        unadjusted = replace(site.model, adjustment=None, is_prevalence_corrected=False)
        model, notes = site.evaluator.adapt(
            unadjusted, site.predictions(unadjusted, used)[DEPLOYED], stays
        )
        hashes = stay_hashes(site.series.take(used), len(model.preparation.variables))
        adapted_on = np.unique(hashes[hashes > 0])
        model = replace(model, adapted_on=adapted_on, mapping=site.cohort.origin.mapping)
        found = site.predictions(model, tested)
        found[BEFORE] = site.predictions(site.model, tested)[DEPLOYED]
        predictions = Predictions({each: [rows] for each, rows in found.items()})
        results = site.results(name, model, predictions)
    few = [
        f"The model was recalibrated on under {ENOUGH_OUTCOMES} patients with the outcome. That "
        "is too few for a precise recalibration, so check the intervals."
    ] * (n_outcomes < ENOUGH_OUTCOMES)
    here = data_set_of(results.origin, results.tables, few)
    model = replace(
        model, provenance=replace(model.provenance, recalibrated_on=here, update="recalibrated")
    )
    results = replace(results, tables=results.tables | notes, warnings=(*results.warnings, *few))
    splits = stays[["stay_id", "subject_id"]].assign(repeat=0, split=np.where(is_test, TEST, TRAIN))
    adapted = Adapted(model, "recalibrated", results, predictions, splits, splits)
    return keep_as_study(adapted, site, new, origin, workspace, name, display)


def _require_outcomes(labels: pd.Series, patients: pd.Series, is_test: np.ndarray) -> int:
    counts = patients.groupby([is_test, labels.to_numpy()]).nunique()
    if len(counts) < 4 or counts.min() < LEAST_PATIENTS:
        raise UserError(
            "There are too few outcomes to recalibrate on. Recalibration needs "
            f"{2 * LEAST_PATIENTS} patients with the outcome and as many without, and "
            f"{2 * ENOUGH_OUTCOMES} to be precise: half of the patients are used to recalibrate "
            "the model, and half to test it. `earlyward finetune` needs fewer."
        )
    return int(counts[False, 1])
