"""The experiments of the CALCHAS paper."""

import dagster as dg

from pipelines.assets.paper import paper_asset
from pipelines.assets.step import Metadata, table
from pipelines.progress import Progress
from pipelines.reproduction.calchas.experiments import Design, measure_accuracy, measure_novelty
from pipelines.reproduction.calchas.report import report_page
from pipelines.reproduction.notebook import Notebook


@paper_asset("calchas", "Waveform accuracy")
def waveform_accuracy(notebook: Notebook, progress: Progress) -> Metadata:
    """A row for each noise variance, run and method, with its accuracy on the test series."""
    runs = measure_accuracy(Design.of(notebook.is_quick), progress)
    notebook.write("waveform_accuracy", runs)
    return {"accuracy": table(runs.pivot_table("accuracy", "variance", "method").reset_index())}


@paper_asset("calchas", "Novelty of an unseen class")
def waveform_novelty(notebook: Notebook, progress: Progress) -> Metadata:
    """A row for each run, class left out of training and form, with the novelty score's AUROC."""
    runs = measure_novelty(Design.of(notebook.is_quick), progress)
    notebook.write("waveform_novelty", runs)
    return {"auroc": table(runs.pivot_table("auroc", "left_out", "method").reset_index())}


@paper_asset("calchas", "Report", deps=[waveform_accuracy, waveform_novelty])
def calchas_paper_report(notebook: Notebook, progress: Progress) -> Metadata:
    """The paper's figures, and a verdict on each of its claims."""
    results = map(notebook.read, ["waveform_accuracy", "waveform_novelty"])
    notebook.publish(report_page(Design.of(notebook.is_quick), *results))
    return {"report": dg.MetadataValue.path(notebook.report)}
