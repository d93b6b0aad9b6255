"""Write a study's public files."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.pooling import own_ids
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import Splits
from pipelines.evaluation.population import sizes
from pipelines.features.scores import WardScores
from pipelines.reporting.checklist import checklist
from pipelines.reporting.formats import only
from pipelines.reporting.report import Contents, Results, report_files
from pipelines.reporting.validation_page import without_report_link
from pipelines.runtime.batches import Batches
from pipelines.storage.migration import remove_old_caches
from pipelines.storage.publication import METRICS, REPORT, VALIDATION_PAGE, Headline
from pipelines.storage.tables import write_table
from pipelines.storage.versions import Version
from pipelines.studies.run import Run
from pipelines.studies.steps.evaluate import Evaluation


def cohort_line(cohort: Cohort, min_cell: int, source_label: str | None = None) -> str:
    n, origin = only(sizes(cohort.stays, min_cell)), cohort.origin.labelled(source_label)
    positive = f", {n.positive} of them positive," if n.positive else ""
    return f"The cohort has {n.stays} stays{positive} from {origin.description}." + "".join(
        f" {note}" for note in cohort.origin.notes
    )


def publish_extraction(run: Run, page: str, unsplit: Batches | None = None) -> None:
    """The cohort and its series as they are stored. `page` is validation's.

    A cohort that could not be split has only its hourly values, which are `unsplit`.
    """
    cohort = run.values.load("cohort", Cohort)
    headline = Headline(cohort=cohort_line(cohort, run.study.min_cell, run.study.source_label))
    with run.publication.edition(run.label(headline)) as folder:
        _write_data(run, folder, unsplit)
        (folder / VALIDATION_PAGE).write_text(without_report_link(page), encoding="utf-8")


def publish_results(
    run: Run,
    evaluation: Evaluation,
    results: Results,
    contents: Contents,
    version: Version,
    validation_page: str,
    state: str,
) -> Headline:
    """All at once. The model's version keeps a copy of the files that hold no patient's data."""
    study, cohort = run.study, run.values.load("cohort", Cohort)
    line = cohort_line(cohort, study.min_cell, study.source_label)
    headline = contents.headline(f"{line} {results.checks}")
    for site in results.external_results:
        headline.answer += [f"External validation: {site.cohort}", *site.answer[:1]]
        headline.caveats += [f"In external validation: {each}" for each in site.caveats]
    with run.publication.edition(run.label(headline, state)) as folder:
        _write_data(run, folder)
        write_results(folder, results, contents, evaluation.predictions.map(_own_ids(cohort)))
        write_table(evaluation.metrics.round(6), folder / METRICS)
        (folder / VALIDATION_PAGE).write_text(validation_page, encoding="utf-8")
        for name in METRICS, "summary.csv", REPORT, VALIDATION_PAGE:
            run.registry.store(version, name, (folder / name).read_bytes())
    remove_old_caches(run.folder)
    return headline


def write_results(folder: Path, results: Results, contents: Contents, predictions: Batches) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    for name, content in report_files(results, contents).items():
        (folder / name).write_bytes(content)
    write_table(predictions, folder / "predictions.parquet", results.origin.is_synthetic)
    for name, table in (results.tables | {"tripod_ai": checklist(results.tables)}).items():
        write_table(table, folder / ("" if name == "summary" else "tables") / f"{name}.csv")


def _write_data(run: Run, folder: Path, unsplit: Batches | None = None) -> None:
    cohort = run.values.load("cohort", Cohort)
    tables = {"cohort": Batches.of(cohort.stays)}
    if unsplit is not None:
        tables["hourly"] = unsplit
    else:
        tables["hourly"] = run.values.load("first_hours", Hourly).with_lookback
        tables["scores"] = run.values.load("ward_scores", WardScores).long(cohort.stays)
        tables["splits"] = Batches.of(run.values.load("balanced_splits", Splits).tested)
    public = _own_ids(cohort)
    for name, table in tables.items():
        write_table(table.map(public), folder / f"{name}.parquet", cohort.origin.is_synthetic)


def _own_ids(cohort: Cohort) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return own_ids(pd.concat([cohort.stays, cohort.unlabelled]), cohort.origin)
