"""The `earlyward` command. Heavy libraries load only once a command needs them."""

import gc
import shlex
import signal
from pathlib import Path
from typing import Annotated, Literal

import psycopg2.extras
import typer
from typer import Argument, Option

from pipelines.config.address import Address
from pipelines.config.protocol import protocol_named, protocol_names
from pipelines.config.study import SETTINGS
from pipelines.console import trial_commands
from pipelines.console.options import (
    SOURCES,
    Folder,
    Label,
    Mapping,
    Mark,
    Model,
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
from pipelines.console.terminal import TerminalDisplay, out
from pipelines.console.versions import manage_models
from pipelines.models.trust import trusting
from pipelines.runtime.errors import UserError
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import DEFAULT_ROOT, Workspace

app = typer.Typer(
    help="Build and test early-warning models for intensive care.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks can show variables, which hold patient data.
)

app.add_typer(trial_commands.app, name="trial")


def main() -> None:
    # Ctrl-C then ends a query. Like the signal's handler, this holds for the whole process.
    psycopg2.extensions.set_wait_callback(psycopg2.extras.wait_select)
    gc.set_threshold(100_000)  # The collector otherwise takes a fifth of the time of the imports.
    try:
        app()
    finally:
        gc.freeze()  # Nor need it look through the libraries on the way out.
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python is only waiting for the workers now.


@app.command("extract", help="Build and validate the cohort, and train nothing.")
@app.command("run", help="Go from the source to trained models and a report.")
def run(
    context: typer.Context,
    source: Annotated[
        list[str] | None,
        Option(
            help=f"{SOURCES} Give it several times to pool sources. If you give no source, a new "
            "study runs on synthetic data."
        ),
    ] = None,
    task: Annotated[
        str | None,
        Option(
            help="The outcome to predict: mortality, mrsa, aki, sepsis, or a 0/1 column of the "
            "stays table. By default, every outcome that the source has."
        ),
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            help="; ".join(f"{name}: {protocol_named(name).summary}" for name in protocol_names()),
            show_default="thesis",
        ),
    ] = None,
    study: Annotated[
        str | None, Option(help="The study's name.", show_default="TASK-PROTOCOL")
    ] = None,
    hours: Annotated[
        int | None,
        Option(
            help="How many hours of each stay to use, from its start.", show_default="10; alarm 336"
        ),
    ] = None,
    horizon: Annotated[
        int | None,
        Option(help="How many hours ahead an alarm predicts.", show_default="24; sepsis 6"),
    ] = None,
    repeats: Annotated[
        int | None,
        Option(help="How many times to split and train.", show_default="10; clinical 5; alarm 3"),
    ] = None,
    split: Annotated[
        str | None,
        Option(
            help="What to hold out for testing: random, time, source, hospital or care_unit.",
            show_default="random",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(help="The random seed for splitting and training.", show_default="0")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Shorten training, for a trial run.")] = False,
    force: Annotated[bool, Option("--force", help="Redo every step, even if up to date.")] = False,
    root: Root = Path(DEFAULT_ROOT),
    source_label: Label = None,
    mapping: Mapping = None,
    schema: Schema = None,
    date_order: Order = None,
    decimal_mark: Mark = None,
    source_timezone: Zone = None,
    unit: Units = None,
    engine: Annotated[str | None, Option(help="duckdb or spark.", show_default="duckdb")] = None,
    spark_master: Annotated[
        str | None, Option(help="A cluster, such as spark://HOST:7077.", show_default="local")
    ] = None,
) -> None:
    with plain_errors():
        from pipelines.console.studies import Orders, run_studies
        from pipelines.studies.planning import source_flags

        places, password = source_flags(source or [])
        given = context.params | {"source": None, "units": units_of(unit)}
        given["mapping"] = mapping and str(mapping.expanduser().resolve())
        flags = {name: given[name] for name in SETTINGS if given.get(name) is not None}
        orders = Orders(context.info_name == "run", quick, force, password)
        if not run_studies(Workspace.open(root), study, places | flags, orders):
            raise typer.Exit(1)


@app.command()
def predict(
    study: Model,
    source: Annotated[str, Option(help=f"{SOURCES} It needs no outcomes.")],
    output: Annotated[Path, Option(help="A .parquet or .csv file to write.")],
    explain: Annotated[
        bool, Option("--explain", help="Add the variables that contribute most to each risk.")
    ] = False,
    stay: Annotated[str | None, Option(help="The id of the one stay to predict for.")] = None,
    page: Annotated[
        Path | None,
        Option(help="An .html file in which to plot the risk of --stay. It holds patient data."),
    ] = None,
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
    """Predict the hourly risk of new stays, with the model's yes-or-no prediction or its alerts."""
    with plain_errors(), trusting(trust):
        from pipelines.console.predictions import write_prediction
        from pipelines.serving.new_source import as_written, model_and_source

        address, written = (
            Address.given(source, schema, mapping),
            as_written(date_order, decimal_mark, source_timezone, units_of(unit)),
        )
        with model_and_source(study, version, root, address, written) as (model, new):
            write_prediction(model, new, output, explain, stay, page)


@app.command()
def evaluate(
    model: Model,
    source: Annotated[str, Option(help=f"{SOURCES} It must have outcomes.")],
    output: Folder,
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
    """Validate a trained model on another data set, such as another hospital's."""
    with plain_errors(), trusting(trust):
        from pipelines.console import evidence
        from pipelines.serving.new_source import as_written, model_and_source

        address, written = (
            Address.given(source, schema, mapping),
            as_written(date_order, decimal_mark, source_timezone, units_of(unit)),
        )
        with model_and_source(model, version, root, address, written, source_label) as (found, new):
            evidence.evaluate(found, Path(model).name, new, task, output)


@app.command(
    "finetune", help="Adapt a model to another hospital, in the way that tests best there."
)
@app.command("recalibrate", help="Reset a model's level of risk and threshold at another hospital.")
def adapt(
    context: typer.Context,
    model: Model,
    source: Annotated[str, Option(help=f"{SOURCES} It must have outcomes.")],
    study: Annotated[str, Option("--as", help="The new study that holds the adapted model.")],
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
    with plain_errors(), trusting(trust):
        from pipelines.console import evidence
        from pipelines.serving.new_source import as_written, model_and_source

        address, written = (
            Address.given(source, schema, mapping),
            as_written(date_order, decimal_mark, source_timezone, units_of(unit)),
        )
        with model_and_source(model, version, root, address, written, source_label) as (found, new):
            evidence.adapt(
                str(context.info_name),
                found,
                Path(model).name,
                new,
                task,
                Workspace.open(root),
                study,
            )


@app.command()
def compare(
    first: Annotated[str, Argument(metavar="STUDY")],
    second: Annotated[str, Argument(metavar="STUDY")],
    output: Folder,
    trust: Trust = None,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Compare two studies' models on the patients in both test sets, with paired intervals."""
    with plain_errors(), trusting(trust):
        workspace = Workspace.existing(root)
        from pipelines.console import evidence

        evidence.compare(workspace, first, second, output)


@app.command()
def models(
    study: Annotated[str, Argument(help="The study's name.")],
    action: Annotated[
        Literal["list", "promote", "rollback", "prune", "export"],
        Argument(
            help="Show the versions, make one current, undo that, delete old ones, or export."
        ),
    ] = "list",
    target: Annotated[
        str | None,
        Argument(metavar="[NUMBER|FILE]", help="The version to promote, or the file to export to."),
    ] = None,
    keep: Annotated[
        int, Option(min=1, help="How many of the newest versions to keep when pruning.")
    ] = 5,
    version: Annotated[
        int | None, Option(help="The version to export.", show_default="current")
    ] = None,
    trust: Trust = None,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """List, promote, roll back, prune or export a study's models."""
    with plain_errors(), trusting(trust):
        registry = Registry.of_trained(Workspace.existing(root), study)
        manage_models(registry, action, target, keep, version)


@app.command()
def prune(
    days: Annotated[
        int,
        Option(
            min=0,
            max=36500,
            help="Keep the copies that were used within this many days. 0 keeps none.",
        ),
    ] = 30,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Delete the workspace's unused copies of sources. A run reads them again if it needs to."""
    with plain_errors():
        from pipelines.sources import ingest

        sizes = ingest.prune(Workspace.existing(root).sources, days)
    out.print(f"Copies of tables deleted: {len(sizes)}, which frees {sum(sizes) / 1e6:,.1f} MB.")


@app.command()
def inspect(
    source: Annotated[str, Argument(help="A folder, or a postgresql:// URL.")],
    search: Annotated[str | None, Option(help="On MIMIC, list the items with this label.")] = None,
    output: Annotated[Path | None, Option(help="A file for the draft of a mapping.")] = None,
    mapping: Mapping = None,
    schema: Schema = None,
) -> None:
    """Say what is recognised in a source, and draft a mapping if it needs one."""
    with plain_errors():
        from pipelines.console.inspection import show_source

        show_source(Address.given(source, schema, mapping), search, output)


@app.command()
def meds(
    study: Annotated[str, Argument(help="The study's name.")],
    output: Annotated[Path, Option(help="The folder to write in.")],
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Write a study's labels and test predictions in the schemas of MEDS."""
    with plain_errors():
        from pipelines.sharing.meds import write_meds
        from pipelines.studies.run import Run

        with TerminalDisplay().step("Read the source") as progress:
            names = write_meds(Run(Workspace.existing(root), study), output, progress)
    out.print(f"Written to {output}: {', '.join(names)}. They hold patients' ids and dates.")


@app.command()
def share(
    study: Annotated[str, Argument(help="The study's name.")],
    output: Annotated[Path, Option(help="The .zip file to write.")],
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Pack a study's reports, tables and settings into a .zip file with no patient-level data."""
    with plain_errors():
        workspace = Workspace.existing(root)
        from pipelines.sharing.archive import write_archive

        n_files = write_archive(Registry.of_trained(workspace, study), output)
    out.print(f"Written to {output}: {n_files} files. Its README.txt says what they are.")


@app.command()
def ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port, on this machine only.")] = 3000,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Serve the Dagster UI, to browse runs and launch studies. Its link holds a secret token."""
    with plain_errors():
        workspace = Workspace.open(root)
        from pipelines.assets.ui import serve_ui

        serve_ui(workspace, port)


@app.command()
def fetch(
    name: Annotated[
        Literal["mimic-iii-demo", "mimic-iv-demo", "eicu-demo", "physionet-2012", "physionet-2019"],
        Argument(help="The open data set."),
    ],
    output: Annotated[
        Path | None, Option(help="The folder to fill.", show_default="WORKSPACE/downloads/NAME")
    ] = None,
    mirror: Annotated[
        str, Option(help="Where PhysioNet's files are served.")
    ] = "https://physionet.org/files",
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Download an open data set. An interrupted download goes on where it stopped."""
    import pooch

    from pipelines.sources.fetching import OPEN_DATA, fetch
    from pipelines.storage.outputs import check_download

    pooch.get_logger().disabled = True
    data = OPEN_DATA[name]
    with plain_errors():
        folder = output or Workspace.open(root).root / "downloads" / name
        check_download(folder, [*data.files, *(Path(each).name for each in data.folders)])
        out.print(f"Credit:  {data.credit}\nLicence: {data.licence}\n")
        n_verified = fetch(data, folder, mirror, TerminalDisplay())
    if data.files:
        out.print(
            f"\n{n_verified} of {len(data.files)} files have a published checksum, and match it."
        )
    out.print(f"Next: earlyward run --source {shlex.quote(str(folder))}")


@app.command()
def reproduce(
    paper: Annotated[Literal["earliest", "calchas"], Argument(help="Whose experiments to run.")],
    data: Annotated[
        list[Path] | None,
        Option(
            exists=True,
            resolve_path=True,
            help="For earliest: ItalyPowerDemand's folder, or each of its .ts or .tsv files.",
        ),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Run few repeats, briefly.")] = False,
    root: Root = Path(DEFAULT_ROOT),
) -> None:
    """Run a paper's experiments, and judge its claims."""
    with plain_errors():
        if data and paper == "calchas":
            raise UserError("The CALCHAS paper's data are generated. Leave out --data.")
        workspace = Workspace.open(root)
        from pipelines.assets.launch import materialise

        files = list(map(str, data or ()))
        materialise(f"reproduce_{paper}", workspace, TerminalDisplay(), quick=quick, data=files)
    out.print(f"\n  Report: {workspace.reproduction(paper)}")
