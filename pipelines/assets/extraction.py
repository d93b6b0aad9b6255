"""From the source's files to the imputed series."""

import numpy as np

from pipelines.assets.step import Metadata, Step, study_asset, table
from pipelines.build import Build
from pipelines.dataset import splits, window
from pipelines.dataset.cohort import attrition_table
from pipelines.dataset.series import training_means
from pipelines.errors import UserError
from pipelines.reporting.data_figures import attrition_figure, coverage_figure
from pipelines.sources.ingest import ingest


@study_asset("Read the source", "extraction", "parquet")
def source_tables(step: Step) -> Metadata:
    """The columns and items that the study needs from its source, typed. A file is read once, and
    again only when it changes."""
    study = step.workspace.study(step.study_name)
    source = ingest(study, step.workspace, step.progress)
    Build(step.workspace, step.study_name, study, source).make_current()
    return {f"{name} rows": each.n_rows for name, each in source.tables.items()} | {
        "files read": sum(not each.was_reused for each in source.tables.values())
    }


@study_asset("Select the cohort", "extraction", "sql", deps=[source_tables])
def cohort(step: Step) -> Metadata:
    """One row per eligible admission, through its first ICU stay, with its label."""
    build, study = step.build, step.build.study
    stays = build.query("cohort").sort_values("stay_id")
    attrition = attrition_table(build.query("attrition"), study.min_age, study.hours)
    build.write("cohort", stays)
    build.write("attrition", attrition)
    return {
        "dagster/row_count": len(stays),
        "positive": int(stays["label"].sum()),
        "patients": stays["subject_id"].nunique(),
        "attrition": step.plot(attrition_figure(attrition)),
    }


@study_asset("Average by the hour", "extraction", "sql", deps=[cohort])
def hourly_vitals(step: Step) -> Metadata:
    """One row per stay, hour and vital sign: the mean of its valid readings. Only the hours that
    the study can use are computed."""
    build = step.build
    means = build.query("hourly_means")
    counts = build.query("reading_counts").sort_values(["variable", "outcome"])
    build.write("hourly_vitals", means)
    build.write("reading_counts", counts)
    return {"dagster/row_count": len(means), "readings": table(counts)}


@study_asset("Cut the first hours", "preparation", "pandas", deps=[hourly_vitals])
def first_hours(step: Step) -> Metadata:
    """One row per stay, hour of the window and study variable. The variables are the five most
    frequent vital signs, unless the study pins its own."""
    build, study = step.build, step.build.study
    variables = window.choose_variables(build.read("reading_counts"), study.variables)
    hourly = window.cut_window(build.read("hourly_vitals"), variables, study.hours)
    build.write("hourly", hourly)
    return {
        "dagster/row_count": len(hourly),
        "variables": ", ".join(variables),
        "coverage": step.plot(coverage_figure(hourly, len(build.read("cohort")), study.hours)),
    }


@study_asset("Split and balance", "preparation", "pandas", deps=[first_hours])
def balanced_splits(step: Step) -> Metadata:
    """One row per repeat and drawn stay: 80/10/10 by patient, with balanced classes in each."""
    build, study = step.build, step.build.study
    stays = build.read("cohort")
    try:
        drawn = splits.balanced_splits(stays, study.repeats, study.seed)
    except UserError as refusal:
        folder = build.offer_extraction()
        raise UserError(f"{refusal} The cohort and hourly files are in {folder}") from None
    build.write("splits", drawn)
    sizes = drawn.groupby(["repeat", "split"]).size().unstack()[list(splits.SPLITS)]
    return {"dagster/row_count": len(drawn), "stays": table(sizes.reset_index())}


@study_asset("Fill the gaps", "preparation", "pandas", deps=[balanced_splits])
def imputed_series(step: Step) -> Metadata:
    """One series per stay, of hours by variables. In each repeat, a gap takes the variable's mean
    in that repeat's training split."""
    build = step.build
    build.write("means", training_means(build.read("hourly"), build.read("splits")))
    observed = build.series().observed
    return {
        "stays, hours, variables": " × ".join(map(str, observed.shape)),
        "share imputed": round(float(np.isnan(observed).mean()), 3),
    }
