"""Adapt a model to a new site on half of its patients, and test that on the other half."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from pipelines.cohort.copies import patient_groups
from pipelines.cohort.splits import TEST, TRAIN, draw_halves
from pipelines.config.names import checked_name
from pipelines.decisions.deployed import DeployedModel
from pipelines.external_validation.site import Site
from pipelines.features.stay_hashes import stay_hashes
from pipelines.protocols.evaluator import BEFORE, DEPLOYED, LEAST_PATIENTS
from pipelines.reporting.provenance import data_set_of
from pipelines.reporting.report import Results, contents_of
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.serving.new_source import NewSource
from pipelines.serving.stored_model import store_version
from pipelines.storage.model_file import model_checksum
from pipelines.storage.publication import Headline, Label
from pipelines.storage.tables import write_table
from pipelines.storage.versions import Registry, Version
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run
from pipelines.studies.steps.evaluate import stacked
from pipelines.studies.steps.publish import cohort_line, write_results
from pipelines.validation.drift import Profile

_ENOUGH_OUTCOMES = 100
"""Fewer give no precise estimate of calibration (Collins, Ogundimu and Altman, 2016)."""


def require_free_name(workspace: Workspace, name: str) -> None:
    file = workspace.studies().require_readable()
    is_taken = name in file.settings or Registry(workspace, checked_name(name)).read().kept
    if is_taken and not file.settings.get(name, {}).get("adapted_from"):
        raise UserError(f"There is already a study named {name}. Choose another name.")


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
        predictions = stacked({each: [rows] for each, rows in found.items()})
        results = site.results(name, model, predictions)
    few = [
        f"The model was recalibrated on under {_ENOUGH_OUTCOMES} patients with the outcome. That "
        "is too few for a precise recalibration, so check the intervals."
    ] * (n_outcomes < _ENOUGH_OUTCOMES)
    here = data_set_of(results.origin, results.tables, few)
    model = replace(model, provenance=replace(model.provenance, recalibrated_on=here))
    results = replace(results, tables=results.tables | notes, warnings=(*results.warnings, *few))

    settings = study.model_dump(
        include={"protocol_name", "hours", "horizon", "min_age", "min_cell", "follow_up_days"}
    )
    settings |= {
        "source": new.address.source,
        "source_label": new.label,
        "schema": new.address.schema,
        "mapping": new.address.mapping,
        "date_order": new.spelling.date_order,
        "decimal_mark": new.spelling.decimal_mark,
        "source_timezone": new.spelling.timezone,
    }
    settings |= {
        "task": [each.name for each in site.cohort.task.parts] or site.cohort.task.name,
        "units": dict(new.units) or None,
        "cohort": study.cohort.as_written() or None,
        "adapted_from": origin,
    }
    with workspace.reserve(name), display.step("Write the report"):
        workspace.save_study(
            name, {key: each for key, each in settings.items() if each is not None}
        )
        splits = stays[["stay_id", "subject_id"]].assign(split=np.where(is_test, TEST, TRAIN))
        metrics = site.evaluator.score(found[DEPLOYED], stays)
        return _publish(Run(workspace, name), site, model, results, predictions, splits, metrics)


def _require_outcomes(labels: pd.Series, patients: pd.Series, is_test: np.ndarray) -> int:
    counts = patients.groupby([is_test, labels.to_numpy()]).nunique()
    if len(counts) < 4 or counts.min() < LEAST_PATIENTS:
        raise UserError(
            "There are too few outcomes to recalibrate on. Recalibration needs "
            f"{2 * LEAST_PATIENTS} patients with the outcome and as many without, and "
            f"{2 * _ENOUGH_OUTCOMES} to be precise: half of the patients are used to recalibrate "
            "the model, and half to test it."
        )
    return int(counts[False, 1])


def _publish(
    run: Run,
    site: Site,
    model: DeployedModel,
    results: Results,
    predictions: pd.DataFrame,
    splits: pd.DataFrame,
    metrics: dict[str, float],
) -> Headline:
    cohort = site.cohort
    with run.registry.editing() as versions:
        version = Version(
            number=versions.next_number,
            trained_at=datetime.now(UTC).replace(microsecond=0),
            training_id=model_checksum(model)[:16],
            is_quick=False,
            is_synthetic=model.is_synthetic or cohort.origin.is_synthetic,
            settings=run.study.model_dump(),
            source=cohort.origin.description,
            fingerprint=results.fingerprint,
            n_stays=len(cohort.stays),
            variables=model.preparation.variables,
            model=str(model),
            metrics=metrics,
            standing=f"Version {versions.next_number} is {run.study.adapted_from}, recalibrated.",
        )
        profile = Profile.of(cohort.stays, site.hourly.values, model.study.min_cell)
        store_version(run.registry, version, model, profile, splits)
        versions.kept.append(version)
        versions.promoted.append(version.number)
    contents = contents_of(results)
    headline = contents.headline(cohort_line(cohort, model.study.min_cell))
    data = {
        "cohort": cohort.stays,
        "hourly": site.hourly.with_lookback,
        "splits": splits.assign(repeat=0)[["repeat", "stay_id", "split"]],
        "scores": site.scores.long(cohort.stays),
    }
    with run.publication.edition(Label(headline=headline)) as folder:
        write_results(folder, results, contents, predictions)
        for name, table in data.items():
            write_table(table, folder / f"{name}.parquet", cohort.origin.is_synthetic)
        run.registry.store(version, "summary.csv", (folder / "summary.csv").read_bytes())
    return headline
