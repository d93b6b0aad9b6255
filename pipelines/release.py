"""Keep a finished training as a version, promote it if it deserves that, and publish it."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from pipelines.build import Build
from pipelines.dataset.cohort import data_fingerprint
from pipelines.dataset.splits import TEST, draw_splits
from pipelines.errors import UserError
from pipelines.evaluation.scores import public_metrics
from pipelines.files import write_text
from pipelines.progress import Progress
from pipelines.publication import METRICS, REPORT, TABLES, VALIDATION_PAGE
from pipelines.reporting.report import report_page
from pipelines.training.deployed import DeployedModel
from pipelines.validating import PATIENTS, PROFILE, measure_drift, profile_of, write_validation_page
from pipelines.versions import promotion
from pipelines.versions.registry import MODEL, Registry, Version, Versions


def release(build: Build, progress: Progress) -> Version:
    """Whenever this is cut short, the next call finishes it, and adds no second version."""
    build.need(build.trained / MODEL)
    registry, training_id = Registry(build.workspace, build.name), build.seal_training()
    with registry.editing() as versions:
        if not versions.kept or versions.kept[-1].training_id != training_id:
            _add_version(build, registry, versions, training_id, progress)
        version = versions.kept[-1]
    files = [build.extracted / name for name in TABLES]
    files += [registry.folder(version) / name for name in (METRICS, REPORT, VALIDATION_PAGE)]
    build.publication.replace(files, build.trained_origin)
    build.discard_others()
    return version


def _add_version(
    build: Build, registry: Registry, versions: Versions, training_id: str, progress: Progress
) -> None:
    model = DeployedModel.load(build.trained / MODEL)
    cohort, hourly = build.read("cohort"), build.read("hourly")
    # By patient and before balancing, so the test set is as large as it can be, and is stable.
    stays = cohort.merge(draw_splits(cohort, 1, build.study.seed, balance=False))
    test = stays[stays["split"] == TEST]
    verdict = _judge(build, registry, versions.current, model, test)
    version = Version(
        number=versions.next_number,
        trained_at=datetime.now(UTC).replace(microsecond=0),
        training_id=training_id,
        is_quick=build.is_quick,
        is_synthetic=build.source.is_synthetic,
        settings=build.study.model_dump(),
        source=build.source.description,
        fingerprint=data_fingerprint(cohort, hourly),
        n_stays=len(cohort),
        variables=model.preparation.variables,
        model=f"{model.title}, {model.setting}",
        metrics=promotion.measure(model, test, hourly),
        standing=verdict.standing(versions.next_number, versions.current),
    )
    registry.store(version, _write_files(build, stays, version.standing, progress))
    versions.kept.append(version)
    if verdict.is_promoted:
        versions.promoted.append(version.number)


def _judge(
    build: Build,
    registry: Registry,
    current: Version | None,
    model: DeployedModel,
    test: pd.DataFrame,
) -> promotion.Verdict:
    if current is None:
        return promotion.Verdict(True, "it is the study's first.")
    settings, drift = build.study.model_dump(), measure_drift(build)
    if verdict := promotion.judge_without_scores(current, settings, build.is_quick, drift):
        return verdict
    try:
        current_model = DeployedModel.load(registry.folder(current) / MODEL)
    except (UserError, FileNotFoundError):
        return promotion.Verdict(True, f"version {current.number}'s model can no longer be read.")
    earlier = build.read(PATIENTS, registry.folder(current))
    seen = earlier.loc[earlier["split"] != TEST, "subject_id"].astype(str)
    return promotion.judge_by_scores(
        model,
        current_model,
        test[~test["subject_id"].astype(str).isin(seen)],
        build.read("hourly_vitals"),
        build.study.promotion_margin,
    )


def _write_files(
    build: Build, stays: pd.DataFrame, standing: str, progress: Progress
) -> list[Path]:
    folder = build.trained
    metrics = public_metrics(build.read("scores", folder), build.source.is_synthetic)
    write_text(folder / METRICS, metrics.round(6).to_csv(index=False, lineterminator="\n"))
    write_text(folder / REPORT, report_page(build, standing, progress))
    write_text(folder / PROFILE, profile_of(build).model_dump_json())
    build.write(PATIENTS, stays[["stay_id", "subject_id", "split"]], folder)
    write_validation_page(build)
    files = [folder / name for name in (MODEL, METRICS, REPORT, PROFILE, f"{PATIENTS}.parquet")]
    return [*files, build.extracted / VALIDATION_PAGE]
