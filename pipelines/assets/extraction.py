"""From the source's files to the imputed series."""

import numpy as np

from pipelines.assets.step import Metadata, Step, study_asset, table
from pipelines.dataset import splits, window
from pipelines.dataset.cohort import attrition_table
from pipelines.dataset.series import require_means, training_means
from pipelines.errors import UserError
from pipelines.reporting.data_figures import attrition_figure, coverage_figure
from pipelines.snapshot import take_snapshot


@study_asset("Read the source", "extraction", "parquet", always_runs=True)
def source_tables(step: Step) -> Metadata:
    """The study's SQL, run on one state of its source. A file is read once, and again only when
    it changes."""
    workspace, name = step.workspace, step.study_name
    _, was_reused = take_snapshot(
        workspace.builds(name), workspace.study(name), workspace, step.progress
    )
    return {
        "admissions": int(step.build.query("attrition")["n_admissions"].sum()),
        "readings": int(step.build.query("checked_readings")["n_rows"].sum()),
        "unchanged": was_reused,
    }


@study_asset("Select the cohort", "extraction", "sql", deps=[source_tables])
def cohort(step: Step) -> Metadata:
    """One row per eligible admission, through its first ICU stay, with its label."""
    build, study = step.build, step.build.study
    stays = build.query("cohort")
    attrition = attrition_table(build.query("attrition"), study)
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
    """One row per stay, hour and variable: the mean of its valid readings. Only the hours that
    the study can use are computed."""
    build = step.build
    means = build.query("hourly_means")
    counts = build.query("reading_counts")
    build.write("hourly_vitals", means)
    build.write("reading_counts", counts)
    return {"dagster/row_count": len(means), "readings": table(counts)}


@study_asset("Cut the first hours", "preparation", "pandas", deps=[hourly_vitals])
def first_hours(step: Step) -> Metadata:
    """One row per stay, hour of the window and study variable. The variables are the five most
    frequent vital signs, or all under the clinical protocol, unless the study pins its own."""
    build, study = step.build, step.build.study
    variables = window.choose_variables(
        build.read("reading_counts"), study.variables, study.is_clinical
    )
    hourly = window.cut_window(build.read("hourly_vitals"), variables, study.hours)
    build.write("hourly", hourly)
    return {
        "dagster/row_count": len(hourly),
        "variables": ", ".join(variables),
        "coverage": step.plot(coverage_figure(hourly, len(build.read("cohort")), study.hours)),
    }


@study_asset("Split and balance", "preparation", "pandas", deps=[first_hours])
def balanced_splits(step: Step) -> Metadata:
    """One row per repeat and drawn stay: 80/10/10 by patient, with balanced classes in each
    under the thesis's protocol."""
    build, study = step.build, step.build.study
    stays = build.read("cohort")
    try:
        drawn = splits.draw_splits(stays, study.repeats, study.seed, not study.is_clinical)
    except UserError as refusal:
        folder = build.offer_extraction()
        raise UserError(f"{refusal} The cohort and hourly files are in {folder}") from None
    build.write("splits", drawn)
    sizes = drawn.groupby(["repeat", "split"]).size().unstack()[list(splits.SPLITS)]
    return {"dagster/row_count": len(drawn), "stays": table(sizes.reset_index())}


@study_asset("Fill the gaps", "preparation", "pandas", deps=[balanced_splits])
def imputed_series(step: Step) -> Metadata:
    """One series per stay, of hours by variables. In each repeat, a gap takes the variable's mean
    in that repeat's training split. The clinical protocol first carries values forward."""
    build = step.build
    means = training_means(build.read("hourly"), build.read("splits"))
    if not build.study.is_clinical:
        require_means(means)
    build.write("means", means)
    observed = build.series().observed
    return {
        "stays, hours, variables": " × ".join(map(str, observed.shape)),
        "share imputed": round(float(np.isnan(observed).mean()), 3),
    }
