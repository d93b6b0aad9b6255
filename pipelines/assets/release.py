"""From trained models to their evaluation, a model version and the published report."""

import pkgutil
from dataclasses import replace

import dagster as dg
import pandas as pd

from pipelines.assets.models import TRAINED
from pipelines.assets.pages import link_report, version_url
from pipelines.assets.step import Metadata, Step, plot, study_asset, table
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import Splits
from pipelines.external_validation.on_release import ExternalValidations, validate_externally
from pipelines.features.dataset import Dataset
from pipelines.features.scores import WardScores
from pipelines.models.family import trained_families
from pipelines.models.fitting import Trained
from pipelines.reporting.report import Results, contents_of
from pipelines.storage.publication import REPORT, VALIDATION_PAGE, Headline
from pipelines.storage.versions import Version
from pipelines.studies.caching import remove_features
from pipelines.studies.freshness import other_states, study_state
from pipelines.studies.steps.evaluate import Evaluation, evaluate
from pipelines.studies.steps.extract import SourceTables
from pipelines.studies.steps.own_models import OwnModels
from pipelines.studies.steps.publish import publish_results
from pipelines.studies.steps.record_findings import latest_page, require_validated
from pipelines.studies.steps.release import release


@study_asset("Evaluate", "results", "scikitlearn", more_inputs=TRAINED)
def evaluation(
    step: Step,
    cohort: Cohort,
    first_hours: Hourly,
    imputed_series: Dataset,
    ward_scores: WardScores,
    own_models: OwnModels,
    balanced_splits: Splits,
    **more: Trained,
) -> tuple[Evaluation, Metadata]:
    """Each repeat's choice of model, its predictions for the test stays, and the tables that
    follow from them. One repeat's choice becomes the study's deployed model."""
    require_validated(step.run)
    study, protocol = step.study, step.study.protocol
    found = step.cache.make(
        evaluate,
        pkgutil.resolve_name(protocol.evaluator),
        study.as_trained(),
        cohort,
        first_hours,
        imputed_series,
        ward_scores,
        {name: more[name] for name in trained_families(study)},
        own_models,
        balanced_splits.final,
        progress=step.progress,
    )
    remove_features(step.run)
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
        step.cache.is_forced,
    )
    return version, {"version": version.number, "model": version.standing}


@study_asset("Validate externally", "results", "scikitlearn", is_shown=lambda study: False)
def external_validation(step: Step, model_version: Version) -> tuple[ExternalValidations, Metadata]:
    """The new version's results on each source that the study names in `validate_on`."""
    run, display = step.run, step.launcher.display
    found = step.cache.make(
        validate_externally, model_version, other_states(run), run=run, display=display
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
    external_validation: ExternalValidations,
) -> tuple[Headline, Metadata]:
    """One self-contained page with the study's answer, published with its tables and figures."""
    run, page = step.run, latest_page(step.run)
    results = _results(step, cohort, evaluation, model_version.standing)
    results = replace(results, external_results=tuple(external_validation.headlines))
    state = study_state(run, run.values.load("source_tables", SourceTables).state)
    if not step.cache.has_current_inputs:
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
