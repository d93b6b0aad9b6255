"""The options that several commands share, and how a command ends on a mistake."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pipelines.config.sources import DateOrder, DecimalMark
from pipelines.console import interrupts
from pipelines.console.terminal import err, in_flags
from pipelines.runtime.errors import DEBUG_VARIABLE, UserError, describe_fault
from pipelines.storage.workspace import ROOT_VARIABLE

Root = Annotated[
    Path,
    Option("--workspace", envvar=ROOT_VARIABLE, help="The folder for studies and their results."),
]
Schema = Annotated[str | None, Option(help="The source's schema, in a database that has several.")]
Order = Annotated[DateOrder | None, Option(help="How to read ambiguous dates such as 01/02/2024.")]
Mark = Annotated[DecimalMark | None, Option(help="How to read ambiguous numbers such as 1,234.")]
Zone = Annotated[
    str | None,
    Option(help="The time zone of times that have no UTC offset, such as Europe/Berlin."),
]
Units = Annotated[
    list[str] | None, Option(help="The unit of readings that have none, such as creatinine=umol/L.")
]
Model = Annotated[str, Argument(metavar="MODEL", help="A study's name, or an exported model file.")]
Version = Annotated[int | None, Option(help="The model version to use.", show_default="current")]
Task = Annotated[
    str | None, Option(help="The outcome's name in this source.", show_default="the model's")
]
Folder = Annotated[Path, Option(help="The folder for the report and its tables.")]
Mapping = Annotated[Path | None, Option(help="A mapping.toml that describes the source.")]
Label = Annotated[
    str | None, Option(help="What reports call the source, such as 'Hospital B, 2023'.")
]
Trust = Annotated[
    list[str] | None,
    Option(metavar="TYPE", help="A Python type in the model file that you allow to be loaded."),
]
SOURCES = "A folder or a postgresql:// URL: MIMIC, eICU, OMOP, MEDS, a Challenge, or an export."


def units_of(given: list[str] | None) -> dict[str, str] | None:
    return (
        {name: unit for name, _, unit in (each.partition("=") for each in given)} if given else None
    )


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        with interrupts.handled():
            yield
    except (UserError, OSError) as error:
        err.print(f"Error: {in_flags(error)}", style="red")
        raise typer.Exit(1) from None
    except Exception as error:
        if isinstance(error, typer.Exit) or os.environ.get(DEBUG_VARIABLE):
            raise
        err.print(describe_fault(error), style="red")
        raise typer.Exit(1) from None
