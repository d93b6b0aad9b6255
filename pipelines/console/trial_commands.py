"""The commands under `earlyward trial`. Heavy libraries load only once a command needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pipelines.config.address import Address
from pipelines.config.study import changed, parse_study
from pipelines.console.options import (
    SOURCES,
    Label,
    Mapping,
    Mark,
    Order,
    Root,
    Schema,
    Task,
    Trust,
    Units,
    Version,
    Zone,
    plain_errors,
    units_of,
)
from pipelines.console.terminal import TerminalDisplay, err, out
from pipelines.models.trust import trusting
from pipelines.storage.trial import Trial, TrialSettings, TrialState
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import DEFAULT_ROOT, Workspace

if TYPE_CHECKING:
    from pipelines.trials.step import Logged

app = typer.Typer(
    help="Run an alarm unseen beside the ward, and see whether it holds.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Name = Annotated[str, Argument(metavar="NAME", help="The trial's name.")]
_HOURLY = "0 * * * *"


@app.command()
def start(
    name: Name,
    model: Annotated[str, Option(help="A study's name, or an exported model file.")],
    source: Annotated[str, Option(help=SOURCES)],
    schedule: Annotated[
        str | None,
        Option(
            metavar="CRON", help=f"When `earlyward ui` runs a step, such as '{_HOURLY}' for hourly."
        ),
    ] = None,
    task: Task = None,
    source_label: Label = None,
    version: Version = None,
    trust: Trust = None,
    root: Root = Path(DEFAULT_ROOT),
    mapping: Mapping = None,
    schema: Schema = None,
    date_order: Order = None,
    decimal_mark: Mark = None,
    source_timezone: Zone = None,
    unit: Units = None,
) -> None:
    """Begin a trial, and fix its model, threshold and cohort."""
    with plain_errors(), trusting(trust):
        from pipelines.serving.new_source import as_written, find_model, is_file
        from pipelines.trials import start

        found, address = find_model(model, version, root), Address.given(source, schema, mapping)
        workspace, title = Workspace.open(root), Path(model).name
        written, stored = as_written(date_order, decimal_mark, source_timezone, units_of(unit)), {}
        if not is_file(model):
            stored = workspace.studies().settings.get(model, {})
            title += f", version {Registry(workspace, model).model_file(version).parent.name}"
        site = {key: each or stored.get(key) for key, each in written.items()}
        site |= {"source": address.source, "schema": schema, "mapping": address.mapping}
        site |= {
            "task": task or found.study.task,
            "source_label": source_label,
            "schedule": schedule or _HOURLY,
        }
        settings = TrialSettings(
            model=title, site=parse_study(name, changed({}, site)), is_scheduled=bool(schedule)
        )
        with TerminalDisplay().step("Read the source") as progress:
            notes = start.start(Trial(workspace, name), found, settings, address.password, progress)
    notes += ["The password is not stored. Steps need it in PGPASSWORD or .pgpass."] * bool(
        address.password
    )
    for note in notes:
        err.print(f"Warning: {note}", style="yellow")
    steps = "`earlyward ui` runs its steps" if schedule else f"Next: earlyward trial step {name}"
    out.print(f"Trial {name} has begun with the model {title}. {steps}")


@app.command()
def step(
    name: Name,
    now: Annotated[
        str | None,
        Option(metavar="TIME", help="Such as '2031-05-17 08:00'.", show_default="the present"),
    ] = None,
    trust: Trust = None,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Log each hour that has finished since the last step."""
    with _existing(name, root, trust) as trial:
        from pipelines.trials import step

        with TerminalDisplay().step("Log the finished hours") as progress:
            _show(*step.step(trial, now, progress))


@app.command()
def replay(
    name: Name,
    first: Annotated[
        str | None,
        Option(
            "--from", metavar="TIME", help="The first step.", show_default="the first stay's start"
        ),
    ] = None,
    last: Annotated[
        str | None,
        Option(
            "--until", metavar="TIME", help="The last step.", show_default="the last stay's end"
        ),
    ] = None,
    trust: Trust = None,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Rehearse on a past period: a step at every hour, on what was known then."""
    with _existing(name, root, trust) as trial:
        from pipelines.trials import step

        with TerminalDisplay().step("Replay") as progress:
            _show(*step.replay(trial, first, last, progress))


@app.command()
def report(name: Name, trust: Trust = None, root: Root = Path(DEFAULT_ROOT)) -> None:
    """Score the log against the outcomes known so far, and look for drift."""
    with _existing(name, root, trust) as trial:
        from pipelines.console.evidence import show_report
        from pipelines.trials.report import write_report

        show_report(write_report(trial, TerminalDisplay()), trial.folder)


@contextmanager
def _existing(name: str, root: Path, trust: list[str] | None) -> Iterator[Trial]:
    with plain_errors(), trusting(trust):
        yield Trial.existing(Workspace.existing(root), name)


def _show(logged: "Logged", state: TrialState) -> None:
    out.print(
        f"Hours logged: {logged.n_hours:,}. Alerts: {logged.n_alerts:,}. "
        f"Open stays: {state.n_open:,}."
    )
    for what, n in logged.set_aside.items():
        if n:
            err.print(f"Warning: Set aside {what}: {n:,}.", style="yellow")
    if not state.is_sound:
        err.print(f"Warning: {state.feed}", style="yellow")
