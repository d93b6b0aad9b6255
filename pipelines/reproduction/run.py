"""Run a paper's experiments, and write its report."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pipelines.reproduction.calchas import experiments
from pipelines.reproduction.calchas.report import report_page as calchas_page
from pipelines.reproduction.earliest import sweeps
from pipelines.reproduction.earliest.report import report_page as earliest_page
from pipelines.reproduction.earliest.ucr import read_archive
from pipelines.runtime.progress import Display


def reproduce_earliest(data: Sequence[Path], is_quick: bool, display: Display) -> str:
    on_archive = None
    if data:  # First, so that a bad file is refused before anything is trained.
        with display.step("The named data files") as progress:
            plan = sweeps.QUICK if is_quick else sweeps.ARCHIVE
            on_archive = sweeps.sweep_archive(read_archive(data), plan, progress)
    with display.step("SimpleSignal") as progress:
        plan = sweeps.QUICK if is_quick else sweeps.SIMPLE_SIGNAL
        return earliest_page(sweeps.sweep_simple_signal(plan, progress), on_archive, is_quick)


def reproduce_calchas(data: Sequence[Path], is_quick: bool, display: Display) -> str:
    design = experiments.Design.of(is_quick)
    with display.step("Waveform accuracy") as progress:
        accuracy = experiments.measure_accuracy(design, progress)
    with display.step("Novelty of an unseen class") as progress:
        return calchas_page(design, accuracy, experiments.measure_novelty(design, progress))


PAPERS: dict[str, Callable[[Sequence[Path], bool, Display], str]] = {
    "earliest": reproduce_earliest,
    "calchas": reproduce_calchas,
}
"""Each gives its report's page."""
