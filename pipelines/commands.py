"""Run the studies that a command names, and say how they came out."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import Any

from rich.padding import Padding
from rich.table import Table

from pipelines.assets.step import Settings
from pipelines.build import Build
from pipelines.errors import UserError, explain
from pipelines.evaluation.summary import summarise
from pipelines.freshness import UP_TO_DATE, is_up_to_date
from pipelines.launch import materialise, tidy_history
from pipelines.planning import plan_studies
from pipelines.publication import REPORT, VALIDATION_PAGE
from pipelines.reporting.report import answer_of
from pipelines.reproduction.notebook import Notebook
from pipelines.terminal import TerminalDisplay, err, out
from pipelines.training.families import FAMILIES
from pipelines.validation.findings import load_findings
from pipelines.versions.registry import Registry
from pipelines.workspace import Workspace


def run_studies(
    workspace: Workspace,
    name: str | None,
    flags: Mapping[str, Any],
    *,
    train: bool,
    is_quick: bool,
    is_forced: bool,
) -> bool:
    """Say whether all succeeded. One study's failure does not stop the others."""
    succeeded = True
    for study, changes in plan_studies(workspace, name, flags).items():
        out.print(f"\nStudy {study}", style="bold")
        try:
            with workspace.reserve(study):
                workspace.save_study(study, changes)
                if is_forced and workspace.builds(study).exists():
                    shutil.rmtree(workspace.builds(study))
                if train:
                    _train(workspace, study, is_quick)
                else:
                    _extract(workspace, study)
        except (UserError, OSError) as error:
            err.print(f"Error in study {study}: {explain(error)}", style="red")
            succeeded = False
            continue
        out.print(f"  Validation: {workspace.study_folder(study) / VALIDATION_PAGE}")
        out.print(f"  Files:      {workspace.study_folder(study)}")
    return succeeded


def _train(workspace: Workspace, name: str, is_quick: bool) -> None:
    settings = Settings(workspace=str(workspace.root), quick=is_quick)
    is_fresh = is_up_to_date(workspace, name, is_quick)
    if is_fresh:
        _say(f"{UP_TO_DATE} --force trains it again.")
        tidy_history(workspace)
    else:
        materialise("run_study", settings, TerminalDisplay(), name)
    build = Build.current(workspace, name, is_quick)
    _show_extraction(build)
    _show_results(build)
    if not is_fresh:
        _say(Registry(workspace, name).read().kept[-1].standing)
    out.print(f"\n  Report:     {build.public / REPORT}")


def _extract(workspace: Workspace, name: str) -> None:
    materialise("extract_study", Settings(workspace=str(workspace.root)), TerminalDisplay(), name)
    build = Build.current(workspace, name)
    if not build.is_published:
        build.publish_extraction()
        _say(f"The earlier report was on other data. It is kept under {build.public / 'models'}")
    _show_extraction(build)
    out.print()


def reproduce_paper(notebook: Notebook) -> None:
    settings = Settings(
        workspace=str(notebook.workspace.root),
        quick=notebook.is_quick,
        data=list(map(str, notebook.data)),
    )
    materialise(f"reproduce_{notebook.paper}", settings, TerminalDisplay())
    out.print(f"\n  Report: {notebook.report}")


def _show_extraction(build: Build) -> None:
    labels = build.read("cohort")["label"]
    findings = load_findings(build.extracted).values()
    tally = Counter(finding.status for stage in findings for finding in stage)
    _say(
        f"{len(labels):,} stays, {labels.sum():,} of them positive, from "
        f"{build.source.description}. "
        f"{tally['passed']} checks passed and {tally['warning']} warned."
    )


def _show_results(build: Build) -> None:
    hours = build.study.hours
    summary = summarise(build.read("scores", build.trained))
    if build.is_quick:
        _say("This was a quick run, so the networks are undertrained.", style="yellow")
    for paragraph in answer_of(build):
        _say(paragraph)
    _say("Each model at its best setting on validation data, as a mean over repeats:")
    table = Table("Model", box=None, pad_edge=False)
    for heading in "Hours seen", "Balanced accuracy", "AUROC":
        table.add_column(heading, justify="right")
    for name, point in summary.operating_points.iterrows():
        table.add_row(
            FAMILIES[str(name)].title,
            f"{point['earliness'] * hours:.1f}",
            f"{point['accuracy']:.1%}",
            f"{point['auroc']:.3f}",
        )
    out.print(Padding(table, (1, 2, 0, 2), expand=False))


def _say(text: str, style: str = "") -> None:
    lines = textwrap.wrap(
        text, min(out.width, 100) - 2, break_long_words=False, break_on_hyphens=False
    )
    out.print("\n" + textwrap.indent("\n".join(lines), "  "), style=style)
