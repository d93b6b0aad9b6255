"""From the imputed series to trained models and their scores."""

from functools import cache
from pathlib import Path

import dagster as dg

from pipelines.assets.extraction import imputed_series
from pipelines.assets.step import Metadata, Step, study_asset, table
from pipelines.build import Build
from pipelines.dataset.series import Series
from pipelines.evaluation.held_out import evaluate
from pipelines.evaluation.summary import summarise
from pipelines.publication import VALIDATION_PAGE
from pipelines.reporting.model_figures import halting_figure, trade_off_figure
from pipelines.training.families import FAMILIES, Candidate, Family, lend_members
from pipelines.training.fitting import fit_candidates
from pipelines.training.store import load_models, save_models
from pipelines.validation.findings import require_validated
from pipelines.versions.registry import MODEL


def _validated_series(build: Build) -> Series:
    require_validated(build.extracted, build.public / VALIDATION_PAGE)
    return build.series()


def _models_file(build: Build, name: str) -> Path:
    return build.trained / f"{name}_models.safetensors"


def _fitted(build: Build, name: str) -> list[Candidate]:
    return load_models(build.need(_models_file(build, name)), FAMILIES[name])


@cache
def _training_asset(family: Family) -> dg.AssetsDefinition:
    def train(step: Step) -> Metadata:
        build = step.build
        series = _validated_series(build)
        plan = family.candidates(build.training, series.hours, series.repeats, build.study.seed)
        for name in family.builds_on:
            lend_members(_fitted(build, name), plan)
        fitted = fit_candidates(plan, series, build.training, step.progress)
        save_models(_models_file(build, family.name), fitted)
        return {"models": len(fitted), "repeats": len(series.repeats), "quick": build.is_quick}

    return study_asset(
        f"Train {family.title}",
        "models",
        family.library,
        deps=[imputed_series, *(_training_asset(FAMILIES[name]) for name in family.builds_on)],
        name=family.name,
        description=family.description,
        applies_to=family.is_trained_in,
    )(train)


trained_models = [_training_asset(family) for family in FAMILIES.values()]


@study_asset("Evaluate", "results", "scikitlearn", deps=trained_models)
def evaluation(step: Step) -> Metadata:
    """One row per model, setting and repeat: accuracy, earliness and AUROC on held-out stays. The
    first repeat's choice of model and setting becomes the study's deployed model."""
    build = step.build
    series = _validated_series(build)
    names = [name for name, family in FAMILIES.items() if family.is_trained_in(build.study)]
    fitted = {name: _fitted(build, name) for name in names}
    tables, model = evaluate(fitted, series, build.study, build.source.is_synthetic, step.progress)
    for name, rows in tables.items():
        build.write(name, rows, build.trained)
    model.save(build.trained / MODEL)
    summary = summarise(tables["scores"])
    return {
        "test stays": summary.n_test,
        "deployed": f"{model.title}, {model.setting}",
        "operating points": table(summary.operating_points.reset_index()),
        "accuracy against earliness": step.plot(trade_off_figure(summary.curves, series.hours)),
        "halting": step.plot(halting_figure(tables["halting"], series.hours, build.task)),
    }
