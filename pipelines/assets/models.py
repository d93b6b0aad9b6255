"""From the imputed series to trained models, their scores and the report."""

import dagster as dg

from calchas_model import CalchasClassifier
from pipelines.assets.extraction import imputed_series
from pipelines.assets.step import Metadata, Step, study_asset, table
from pipelines.build import Build
from pipelines.dataset.series import Series
from pipelines.evaluation.choice import deploy
from pipelines.evaluation.scores import halting_counts, score
from pipelines.evaluation.summary import summarise
from pipelines.publication import VALIDATION_PAGE
from pipelines.reporting.model_figures import halting_figure, trade_off_figure
from pipelines.training.families import FAMILIES, Candidate, Family
from pipelines.training.fitting import fit_candidates
from pipelines.training.store import load_models, save_models
from pipelines.validation.findings import require_validated


def _validated_series(build: Build) -> Series:
    require_validated(build.extracted, build.public / VALIDATION_PAGE)
    return build.series()


def _fitted(build: Build, name: str) -> list[Candidate]:
    return load_models(build.need(build.trained / f"{name}_models.safetensors"), FAMILIES[name])


def training_asset(family: Family) -> dg.AssetsDefinition:
    def train(step: Step) -> Metadata:
        build = step.build
        series = _validated_series(build)
        plan = family.candidates(build.training, series.hours, series.repeats, build.study.seed)
        fitted = fit_candidates(plan, series, step.progress)
        save_models(build.trained / f"{family.name}_models.safetensors", fitted, series)
        return {"models": len(fitted), "repeats": len(series.repeats), "quick": build.is_quick}

    return study_asset(
        f"Train {family.title}",
        "models",
        "numpy" if family.estimator is CalchasClassifier else "pytorch",
        deps=[imputed_series],
        name=family.name,
        description=family.description,
    )(train)


trained_models = [training_asset(family) for family in FAMILIES.values()]


@study_asset("Evaluate", "results", "scikitlearn", deps=trained_models)
def evaluation(step: Step) -> Metadata:
    """One row per model, setting and repeat: accuracy, earliness and AUROC on held-out stays."""
    build = step.build
    series = _validated_series(build)
    fitted = {name: _fitted(build, name) for name in FAMILIES}
    scores, halting = (
        score(fitted, series, build.training.time_cost),
        halting_counts(fitted["earliest"], series),
    )
    build.write("scores", scores, build.trained)
    build.write("halting", halting, build.trained)
    deploy(fitted, scores, series, build.study, build.source.is_synthetic).save(
        build.trained / "model.safetensors"
    )
    summary = summarise(scores)
    return {
        "test stays": summary.n_test,
        "operating points": table(summary.operating_points.reset_index()),
        "accuracy against earliness": step.plot(trade_off_figure(summary.curves, series.hours)),
        "halting": step.plot(halting_figure(halting, series.hours, build.task)),
    }
