"""Run the studies that a command names, and say how they came out."""

import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rich.padding import Padding
from rich.table import Table

from pipelines.console.terminal import TerminalDisplay, err, in_flags, out
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.storage.publication import REPORT, VALIDATION_PAGE, Headline
from pipelines.storage.workspace import Workspace
from pipelines.studies.freshness import UP_TO_DATE, is_up_to_date
from pipelines.studies.planning import plan_studies
from pipelines.studies.run import Run


@dataclass(frozen=True)
class Orders:
    train: bool = True
    is_quick: bool = False
    is_forced: bool = False
    password: str | None = None


def carry_out(run: Run, changes: Mapping[str, Any], orders: Orders, display: Display) -> str:
    """Save the changes into the study and bring it up to date. Say what became of its model."""
    with run.workspace.reserve(run.name):
        run.workspace.save_study(run.name, changes)
        is_fresh = orders.train and not orders.is_forced and is_up_to_date(run, orders.password)
        if is_fresh and not run.workspace.runs_under_way():
            return f"{UP_TO_DATE} --force trains it again."
        from pipelines.assets import launch  # Dagster takes seconds to load.
        from pipelines.studies.steps.record_findings import publish_validated

        if is_fresh:
            launch.tidy_history(run.workspace)
            return f"{UP_TO_DATE} --force trains it again."
        job = "run_study" if orders.train else "extract_study"
        launch.materialise(
            job,
            run.workspace,
            display,
            run.name,
            orders.password,
            quick=run.is_quick,
            force=orders.is_forced,
        )
        if orders.train:
            return run.registry.read().kept[-1].standing
        if publish_validated(run):
            return f"The earlier report was on other data. It is kept under {run.folder / 'models'}"
        return ""


def run_studies(
    workspace: Workspace, name: str | None, flags: Mapping[str, Any], orders: Orders
) -> bool:
    """Say whether all succeeded. One study's failure does not stop the others."""
    succeeded = True
    for study, changes in plan_studies(workspace, name, flags, orders.password).items():
        out.print(f"\nStudy {study}", style="bold")
        run = Run(workspace, study, orders.is_quick)
        try:
            outcome = carry_out(run, changes, orders, TerminalDisplay())
        except (UserError, OSError) as error:
            err.print(f"Error in study {study}: {in_flags(error)}", style="red")
            succeeded = False
            if not orders.train:
                _show_feasibility(run)
            continue
        headline = run.publication.label.headline
        assert headline
        if orders.train:
            show_headline(headline)
        else:
            _show_feasibility(run)
        say(outcome)
        out.print(f"\n  Report:     {run.folder / REPORT}" if orders.train else "")
        out.print(f"  Validation: {run.folder / VALIDATION_PAGE}\n  Files:      {run.folder}")
    return succeeded


def _show_feasibility(run: Run) -> None:
    from pipelines.studies.feasibility import feasibility  # A study that is up to date needs none.

    with suppress(UserError):  # Its settings are wrong, which has been said.
        if found := feasibility(run):
            show_headline(found)


def show_headline(headline: Headline) -> None:
    say(headline.cohort)
    for caveat in headline.caveats:
        say(caveat, style="yellow")
    say(" ".join(headline.answer))
    if headline.models:
        (first, *headings), *rows = headline.models
        table = Table(first, box=None, pad_edge=False)
        for heading in headings:
            table.add_column(heading, justify="right")
        for row in rows:
            table.add_row(*row)
        out.print(Padding(table, (1, 2, 0, 2), expand=False))


def say(text: str, style: str = "") -> None:
    width = min(out.width, 100) - 2
    if lines := textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False):
        out.print("\n" + textwrap.indent("\n".join(lines), "  "), style=style)
