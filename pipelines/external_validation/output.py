"""Write an evaluation's files into a folder that a user names."""

from pathlib import Path

from pipelines.external_validation.site import Site
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.report import Results, contents_of
from pipelines.storage.output_folder import output_folder
from pipelines.storage.publication import Headline
from pipelines.storage.tables import write_table
from pipelines.studies.steps.publish import cohort_line, write_results


def write_evaluation(
    folder: Path, site: Site, results: Results, predictions: Predictions
) -> Headline:
    contents, cohort = contents_of(results), site.cohort
    with output_folder(folder) as draft:
        write_results(draft, results, contents, predictions.batches)
        is_synthetic = cohort.origin.is_synthetic
        write_table(cohort.stays, draft / "cohort.parquet", is_synthetic)
        write_table(site.scores.long(cohort.stays), draft / "scores.parquet", is_synthetic)
    return contents.headline(cohort_line(cohort, results.study.min_cell))
