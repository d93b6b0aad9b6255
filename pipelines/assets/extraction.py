"""From the source's tables to the imputed series."""

import pandas as pd

from pipelines.assets.step import Metadata, Step, plot, study_asset, table
from pipelines.cohort.holdouts import BY_HOSPITAL
from pipelines.cohort.hourly import Hourly, first_hours_of
from pipelines.cohort.pooling import Readings
from pipelines.cohort.reading import Reading
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import SPLITS, Splits, split_cohort
from pipelines.evaluation.population import attrition, coverage, reading_counts
from pipelines.features.dataset import Dataset, as_learnt
from pipelines.features.scores import WardScores
from pipelines.reporting.data_figures import coverage_figure
from pipelines.reporting.flow import attrition_as_text
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import portion
from pipelines.storage.publication import REPORT
from pipelines.studies.caching import stored_results
from pipelines.studies.capacity import require_room
from pipelines.studies.planning import open_sources, require_splittable, require_trainable
from pipelines.studies.steps import extract
from pipelines.studies.steps.extract import SourceTables
from pipelines.studies.steps.own_features import assemble_with_own_features, feature_sources
from pipelines.studies.steps.publish import cohort_line, publish_extraction
from pipelines.studies.steps.record_findings import latest_page
from pipelines.validation.counts import rough_count


def _reading(step: Step) -> Readings:
    """It connects only once it is asked for rows."""
    launcher, run = step.launcher, step.run
    if launcher.reading is None:
        each, opened = {}, open_sources(step.study, run.workspace.root, launcher.password)
        for at, (name, (source, request)) in enumerate(opened.items()):
            results = stored_results(run, name, request, source, step.cache.is_forced)
            share = portion(step.progress, at, 1, len(opened))
            each[name] = Reading(source, request, run.workspace.sources, share, results)
        launcher.reading = Readings(each)
    return launcher.reading


def _as_learnt(step: Step, cohort: Cohort) -> pd.DataFrame:
    return as_learnt(cohort.stays, step.study.protocol.design, step.study.horizon_hours)


@study_asset("Read the source", "extraction", "parquet")
def source_tables(step: Step) -> tuple[SourceTables, Metadata]:
    """The tables that the study reads, typed and ready for SQL. A file is read once, and again
    only when it changes."""
    require_trainable(step.run.name, step.study)
    readings, asked, names = _reading(step), {}, []
    for name, each in readings.each.items():
        source, request = each.source, each.request.without_criteria
        require_splittable(step.study, source.origin)
        asked[name] = source.origin, request, request.state(source)
        names += [table.name for table in request.tables(source)]
    tables = step.cache.make(extract.survey_sources, asked, readings=readings)
    parts = tables.by_source.values()
    n_readings = sum(int(each.checked["checked_readings"]["n_rows"].sum()) for each in parts)
    return tables, {
        "source": tables.origin.description,
        "tables": ", ".join(dict.fromkeys(names)),
        "readings": rough_count(n_readings, step.study.min_cell),
    }


@study_asset("Select the cohort", "extraction", "sql")
def cohort(step: Step, source_tables: SourceTables) -> tuple[Cohort, Metadata]:
    """One row per eligible stay, with its label."""
    reading = _reading(step)
    found = step.cache.make(
        extract.select_cohort, source_tables, reading.request, reading.state, reading=reading
    )
    study, n_stays = step.study, len(found.stays)
    n_variables = source_tables.n_variables(study.use_treatments)
    require_room(study, found.stays, n_variables, step.run.folder)
    return found, {
        **({"dagster/row_count": n_stays} if n_stays >= study.min_cell else {}),
        "cohort": cohort_line(found, study.min_cell, study.source_label),
        "attrition": table(attrition_as_text(attrition(found, study.min_cell))),
    }


@study_asset("Average by the hour", "extraction", "sql")
def hourly_vitals(
    step: Step, source_tables: SourceTables, cohort: Cohort
) -> tuple[Hourly, Metadata]:
    """One row per stay, hour and variable that was read: the mean of its valid readings."""
    hourly = step.cache.make(extract.average_by_hour, source_tables, cohort, reading=_reading(step))
    fates = reading_counts(hourly, step.study.min_cell)[["outcome", "rounded"]]
    return hourly, {
        "rows": rough_count(hourly.values.n_rows, step.study.min_cell),
        "readings": table(fates.set_axis(["outcome", "readings"], axis="columns")),
    }


@study_asset("Cut the first hours", "preparation", "pandas")
def first_hours(step: Step, cohort: Cohort, hourly_vitals: Hourly) -> tuple[Hourly, Metadata]:
    """The hourly values that the models may see: the study's variables, in its hours."""
    study = step.study
    n_variables = study.protocol.design.n_variables
    hourly = step.cache.make(
        first_hours_of, cohort, hourly_vitals, study.variables, n_variables, study.use_treatments
    )
    charted = coverage(cohort.stays, hourly, study.min_cell)
    return hourly, {
        "rows": rough_count(hourly.values.n_rows, study.min_cell),
        "variables": ", ".join(hourly.variables),
        "coverage": plot(coverage_figure(charted, study.hours), cohort.origin.is_synthetic),
    }


@study_asset("Compute the ward's scores", "preparation", "pandas")
def ward_scores(
    step: Step, source_tables: SourceTables, cohort: Cohort, hourly_vitals: Hourly
) -> tuple[WardScores, Metadata]:
    """NEWS2, qSOFA, SIRS and SOFA at each hour, from what was known by then."""
    scores = step.cache.make(
        extract.score_cohort, source_tables, cohort, hourly_vitals, reading=_reading(step)
    )
    step.launcher.close_reading()
    return scores, {"scores": table(scores.described)}


@study_asset("Split and balance", "preparation", "pandas")
def balanced_splits(step: Step, cohort: Cohort, first_hours: Hourly) -> tuple[Splits, Metadata]:
    """One row per repeat and drawn stay: 80/10/10 by patient, and balanced if the protocol says."""
    study = step.study
    balance = study.protocol.design.balances_classes
    try:
        splits = step.cache.make(
            split_cohort,
            _as_learnt(step, cohort),
            first_hours.values,
            study.repeats,
            study.seed,
            balance,
            study.split,
            study.test_on,
        )
    except UserError as refusal:
        if step.run.publication.has(REPORT):
            raise
        hourly = extract.hourly_with_unlabelled(cohort, first_hours, reading=_reading(step))
        step.launcher.close_reading()
        publish_extraction(step.run, latest_page(step.run), unsplit=hourly)
        if len(cohort.unlabelled):
            refusal = UserError(f"{refusal} Stays whose outcome is unknown were left out.")
        raise UserError(f"{refusal} The cohort and hourly files are in {step.run.folder}") from None
    sizes = splits.tested.groupby(["repeat", "split"]).size().unstack()[list(SPLITS)]
    sizes = sizes.map(lambda n: rough_count(n, study.min_cell))
    return splits, {"stays": table(sizes.reset_index())}


@study_asset("Fill the gaps", "preparation", "pandas")
def imputed_series(
    step: Step, cohort: Cohort, first_hours: Hourly, balanced_splits: Splits
) -> tuple[Dataset, Metadata]:
    """One series per stay, of hours by variables, with each repeat's way to fill its gaps."""
    study = step.study
    stays = _as_learnt(step, cohort).assign(subject_id=balanced_splits.groups["subject_id"])
    tables = stays, first_hours.inputs, balanced_splits.drawn
    design = study.protocol.design
    settings = design, study.min_cell, study.horizon_hours, study.split in BY_HOSPITAL
    sources = feature_sources(study, step.run.workspace.root)
    dataset = step.cache.make(
        assemble_with_own_features, sources, *tables, *settings, folder=step.run.folder
    )
    series = dataset.series
    return dataset, {
        "stays": rough_count(len(series), study.min_cell),
        "hours": rough_count(series.n_rows, study.min_cell),
        "share imputed": round(float(1 - series.n_values.sum() / series.table.size), 3),
    }
