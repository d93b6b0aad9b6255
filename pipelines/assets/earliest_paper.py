"""The experiments of the EARLIEST thesis."""

import dagster as dg

from pipelines.assets.paper import paper_asset
from pipelines.assets.step import Metadata
from pipelines.progress import Progress
from pipelines.reproduction.earliest.report import report_page
from pipelines.reproduction.earliest.sweeps import (
    ARCHIVE,
    QUICK,
    SIMPLE_SIGNAL,
    sweep_archive,
    sweep_simple_signal,
)
from pipelines.reproduction.earliest.ucr import read_archive
from pipelines.reproduction.notebook import Notebook


@paper_asset("earliest", "The named data files")
def archive_sweep(notebook: Notebook, progress: Progress) -> Metadata:
    """A row for each model, setting, repeat and held-out split of the UCR files, if any."""
    if not notebook.data:
        return {"rows": 0}
    archive = read_archive(notebook.data)
    scores = sweep_archive(archive, QUICK if notebook.is_quick else ARCHIVE, progress)
    notebook.write("archive_sweep", scores)
    return {"rows": len(scores), "series": len(archive.y)}


# After the files, so that a bad one is refused before anything is trained.
@paper_asset("earliest", "SimpleSignal", deps=[archive_sweep])
def simple_signal_sweep(notebook: Notebook, progress: Progress) -> Metadata:
    """A row for each distribution of signals, model, setting and repeat."""
    scores = sweep_simple_signal(QUICK if notebook.is_quick else SIMPLE_SIGNAL, progress)
    notebook.write("simple_signal_sweep", scores)
    return {"rows": len(scores)}


@paper_asset("earliest", "Report", deps=[archive_sweep, simple_signal_sweep])
def earliest_paper_report(notebook: Notebook, progress: Progress) -> Metadata:
    """The thesis's figures 4.1 to 4.4, and a verdict on each of its claims."""
    archive = notebook.read("archive_sweep") if notebook.data else None
    notebook.publish(report_page(notebook.read("simple_signal_sweep"), archive, notebook.is_quick))
    return {"report": dg.MetadataValue.path(notebook.report)}
