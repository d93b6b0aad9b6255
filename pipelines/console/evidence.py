"""The commands that test, adapt and compare trained models."""

from pathlib import Path

from pipelines.console.studies import show_headline
from pipelines.console.terminal import TerminalDisplay, out
from pipelines.decisions.deployed import DeployedModel
from pipelines.external_validation.adapted_study import require_free_name
from pipelines.external_validation.finetune import finetune
from pipelines.external_validation.output import write_evaluation
from pipelines.external_validation.recalibrate import recalibrate
from pipelines.external_validation.site import evaluate_on, read_site
from pipelines.serving.new_source import NewSource
from pipelines.storage.outputs import Inputs, check_folder
from pipelines.storage.publication import REPORT, Headline
from pipelines.storage.workspace import Workspace
from pipelines.studies.compare import compare_studies, write_comparison


def evaluate(
    model: DeployedModel, name: str, new: NewSource, task: str | None, folder: Path
) -> None:
    check_folder(folder, "evaluate", new.inputs(model))
    site = read_site(model, new, TerminalDisplay(), task)
    show_report(write_evaluation(folder, site, *evaluate_on(site, name, TerminalDisplay())), folder)


def adapt(
    command: str,
    model: DeployedModel,
    origin: str,
    new: NewSource,
    task: str | None,
    workspace: Workspace,
    name: str,
) -> None:
    require_free_name(workspace, name)
    site = read_site(model, new, TerminalDisplay(), task)
    update = {"recalibrate": recalibrate, "finetune": finetune}[command]
    headline = update(site, new, origin, workspace, name, TerminalDisplay())
    show_report(headline, workspace.study_folder(name))


def compare(workspace: Workspace, first: str, second: str, folder: Path) -> None:
    check_folder(folder, "compare", Inputs(workspace.root))
    with TerminalDisplay().step("Compare"):
        headline = write_comparison(folder, compare_studies(workspace, first, second))
    show_report(headline, folder)


def show_report(headline: Headline, folder: Path) -> None:
    show_headline(headline)
    out.print(f"\n  Report: {folder / REPORT}\n  Files:  {folder}")
