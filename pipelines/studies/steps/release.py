"""Keep a trained model as a version, and promote it if it deserves that."""

import pkgutil
from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import TEST, TRAIN, VALIDATION, Splits, draw_splits
from pipelines.decisions.deployed import DeployedModel
from pipelines.features.dataset import as_learnt, lengths_of
from pipelines.models.provenance import Provenance
from pipelines.reporting.provenance import data_set_of, notices_of
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.serving.stored_model import store_provenance, store_version
from pipelines.storage.model_file import model_checksum, read_model
from pipelines.storage.versions import MODEL, PATIENTS, Version
from pipelines.studies.run import Run
from pipelines.studies.steps import promotion
from pipelines.studies.steps.evaluate import Evaluation
from pipelines.studies.steps.validate import against_current_model
from pipelines.validation.drift import Profile
from pipelines.validation.findings import Validation


def release(
    run: Run,
    evaluation: Evaluation,
    cohort: Cohort,
    hourly: Hourly,
    splits: Splits,
    validation: Validation,
    is_forced: bool = False,
) -> Version:
    """Store the model as a new version. An unchanged model adds no version, unless it is forced."""
    model, registry = evaluation.model, run.registry
    training_id = digest(model_checksum(model), evaluation.fingerprint, run.is_quick)
    origin, tables = cohort.origin.labelled(run.study.source_label), evaluation.tables
    notices = notices_of(tables, run.is_quick, (each.advice for each in validation.concerns))
    model = replace(model, provenance=Provenance(data_set_of(origin, tables, notices)))
    with registry.editing() as versions:
        if versions.kept and versions.kept[-1].training_id == training_id and not is_forced:
            versions.kept[-1].settings["source_label"] = run.study.source_label
            store_provenance(registry, versions.kept[-1], model.provenance)
            return versions.kept[-1]
        # By patient and before balancing, so the test set is as large as it can be, and is stable.
        learnt = as_learnt(cohort.stays, run.study.protocol.design, run.study.horizon_hours)
        grouped = learnt.assign(subject_id=splits.groups["subject_id"])
        split = run.study.split if splits.final is None else "random"
        drawn = draw_splits(grouped, 1, run.study.seed, False, split, run.study.test_on)
        stays = cohort.stays.merge(drawn, how="left")
        test = learnt[(stays["split"] == TEST).to_numpy()]
        if any(each.blocks_promotion for each in validation.concerns):
            decision = promotion.Decision(
                False,
                "a variable may leak the outcome. If it does not, promote the version with "
                "`earlyward models`.",
            )
        else:
            decision = _decide(run, versions.current, model, test, cohort, hourly)
        version = Version(
            number=versions.next_number,
            trained_at=datetime.now(UTC).replace(microsecond=0),
            training_id=training_id,
            is_quick=run.is_quick,
            is_synthetic=cohort.origin.is_synthetic,
            settings=run.study.model_dump(),
            source=cohort.origin.description,
            fingerprint=evaluation.fingerprint,
            n_stays=len(stays),
            variables=model.preparation.variables,
            model=str(model),
            metrics=score(run, model, test, hourly),
            standing=decision.standing(versions.next_number, versions.current),
        )
        profile = Profile.of(stays, hourly.values, run.study.min_cell)
        store_version(registry, version, model, profile, stays)
        versions.kept.append(version)
        if decision.is_promoted:
            versions.promoted.append(version.number)
    return version


def score(run: Run, model: DeployedModel, stays: pd.DataFrame, hourly: Hourly) -> dict[str, float]:
    """Score a model under the study's current settings, so that costs are comparable."""
    series = model.observe(stays, lengths_of(stays, run.study.protocol.design), hourly.inputs)
    predictions = model.predict(stays, series, model.risks(series))
    return pkgutil.resolve_name(run.study.protocol.evaluator)(run.study).score(predictions, stays)


def _decide(
    run: Run,
    current: Version | None,
    model: DeployedModel,
    test: pd.DataFrame,
    cohort: Cohort,
    hourly: Hourly,
) -> promotion.Decision:
    if current is None:
        return promotion.Decision(True, "it is the study's first version.")
    settings, drift = run.study.model_dump(), against_current_model(run, {}, cohort, hourly).drift
    if decision := promotion.judge_without_scores(current, settings, run.is_quick, drift):
        return decision
    try:
        earlier = read_model(run.registry.folder(current) / MODEL, run.workspace.root)
    except (UserError, FileNotFoundError):
        return promotion.Decision(True, f"version {current.number}'s model can no longer be read.")
    patients = pd.read_parquet(run.registry.folder(current) / PATIENTS)
    seen = patients.loc[patients["split"].isin([TRAIN, VALIDATION]), "subject_id"].astype(str)
    unseen = test[~test["subject_id"].astype(str).isin(seen)]
    if unseen["label"].nunique() < 2:
        return promotion.Decision(
            False,
            "the two models cannot be compared, because too few test patients were unseen by both.",
        )
    new, old = (score(run, each, unseen, hourly)["cost"] for each in (model, earlier))
    return promotion.judge_by_costs(new, old, len(unseen), run.study.promotion_margin)
