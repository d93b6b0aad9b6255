"""From trained models to their evaluation, a model version and the published report."""

import pkgutil
from dataclasses import replace

import dagster as dg
import pandas as pd

from pipelines.assets.models import TRAINED
from pipelines.assets.pages import link_report, version_url
from pipelines.assets.step import Metadata, Step, plot, study_asset, table
from pipelines.dataset.cohort import Cohort
from pipelines.dataset.scores import WardScores
from pipelines.dataset.series import Series
from pipelines.dataset.splits import Splits
from pipelines.dataset.variables import Hourly
from pipelines.reporting.report import Results, contents_of
from pipelines.steps.elsewhere import Elsewhere, validate_elsewhere
from pipelines.steps.evaluate import Evaluation, evaluate
from pipelines.steps.extract import SourceTables
from pipelines.steps.freshness import other_states, study_state
from pipelines.steps.own_models import OwnModels
from pipelines.steps.publish import publish_results
from pipelines.steps.release import release
from pipelines.steps.verdict import latest_page, require_validated
from pipelines.storage.publication import REPORT, VALIDATION_PAGE, Headline
from pipelines.storage.versions import Version
from pipelines.training.family import built_in_families
from pipelines.training.fitting import Trained


@study_asset("Evaluate", "results", "scikitlearn", more_inputs=TRAINED)
def evaluation(
    step: Step,
    cohort: Cohort,
    first_hours: Hourly,
    imputed_series: Series,
    ward_scores: WardScores,
    own_models: OwnModels,
    **more: Trained,
) -> tuple[Evaluation, Metadata]:
    """Each repeat's choice of model, its predictions for the test stays, and the tables that
    follow from them. The first repeat's choice becomes the study's deployed model."""
    require_validated(step.run)
    study, protocol = step.study, step.study.protocol
    found = step.memory.make(
        evaluate,
        pkgutil.resolve_name(protocol.evaluator),
        study.as_trained(),
        cohort,
        first_hours,
        imputed_series,
        ward_scores,
        {name: more[name] for name in built_in_families(protocol)},
        own_models,
        progress=step.progress,
    )
    contents = contents_of(_results(step, cohort, found))
    plots = list(contents.figures.items())[:2]
    return found, {
        **_said(contents.caveats, contents.answer, contents.models),
        "deployed": str(found.model),
        **{name: plot(figure, cohort.origin.is_synthetic) for name, figure in plots},
    }


@study_asset("Keep the model's version", "results", "python")
def model_version(
    step: Step,
    evaluation: Evaluation,
    cohort: Cohort,
    hourly_vitals: Hourly,
    balanced_splits: Splits,
) -> tuple[Version, Metadata]:
    """The deployed model, kept as a version. It becomes the current one if it is no worse."""
    validation = require_validated(step.run)
    version = release(
        step.run,
        evaluation,
        cohort,
        hourly_vitals,
        balanced_splits,
        validation,
        step.memory.is_forced,
    )
    return version, {"version": version.number, "model": version.standing}


@study_asset("Validate elsewhere", "results", "scikitlearn", is_shown=lambda study: False)
def external_validation(step: Step, model_version: Version) -> tuple[Elsewhere, Metadata]:
    """The new version's results on each source that the study names in `validate_on`."""
    run, display = step.run, step.launcher.display
    found = step.memory.make(
        validate_elsewhere, model_version, other_states(run), run=run, display=display
    )
    return found, {
        f"source {number}": " ".join([each.cohort, *each.caveats, *each.answer])
        for number, each in enumerate(found.headlines, start=1)
    }


@study_asset("Write the report", "results", "html")
def report(
    step: Step,
    evaluation: Evaluation,
    model_version: Version,
    cohort: Cohort,
    external_validation: Elsewhere,
) -> tuple[Headline, Metadata]:
    """One self-contained page with the study's answer, published with its tables and figures."""
    run, page = step.run, latest_page(step.run)
    results = _results(step, cohort, evaluation, model_version.standing)
    results = replace(results, elsewhere=tuple(external_validation.headlines))
    state = study_state(run, run.values.load("source_tables", SourceTables).state)
    if not step.memory.has_current_inputs:
        state = ""  # Launched alone after an upgrade, so the next whole run is not skipped.
    said = publish_results(
        run, evaluation, results, contents_of(results), model_version, page, state
    )
    link_report(run, step.run_id, model_version)
    return said, {
        **_said(said.caveats, said.answer, said.models),
        "model": model_version.standing,
        "report": dg.MetadataValue.url(version_url(run, model_version, REPORT)),
        "validation report": dg.MetadataValue.url(version_url(run, model_version, VALIDATION_PAGE)),
        "files": dg.MetadataValue.path(run.folder),
    }


def _results(step: Step, cohort: Cohort, found: Evaluation, standing: str = "") -> Results:
    validation = require_validated(step.run)
    return Results(
        step.run.name,
        step.study,
        cohort.task,
        cohort.origin,
        found.tables,
        found.model,
        found.fingerprint,
        step.run.is_quick,
        standing,
        validation.tally,
        tuple(each.advice for each in validation.concerns),
    )


def _said(caveats: list[str], answer: list[str], models: list[list[str]]) -> Metadata:
    said: Metadata = {"caveats": " ".join(caveats)} if caveats else {}
    said["answer"] = " ".join(answer)
    if models:
        said["models"] = table(pd.DataFrame(models[1:], columns=models[0]))
    return said
