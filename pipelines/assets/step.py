"""What every asset and check shares: its study, its progress, and how a mistake is reported."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field
from tabulate import tabulate

from pipelines.build import Build
from pipelines.errors import DEBUG_VARIABLE, UserError, describe_fault, explain
from pipelines.files import write_text
from pipelines.progress import Display, Progress
from pipelines.reporting.canvas import data_uri
from pipelines.study import Study
from pipelines.workspace import Workspace

STUDIES = dg.DynamicPartitionsDefinition(name="studies")

Metadata = dict[str, Any]


class Settings(dg.ConfigurableResource):
    workspace: str = Field(description="The folder that holds studies.toml.")
    quick: bool = Field(default=False, description="Train few settings, briefly.")
    data: list[str] = Field(default=[], description="Files for reproducing a paper.")

    def open_workspace(self) -> Workspace:
        return Workspace.open(Path(self.workspace))

    def step(self, study_name: str, progress: Progress) -> "Step":
        return Step(self.open_workspace(), study_name, self.quick, progress)


class LogDisplay:
    """Progress for a run launched in the UI: a line in its log at each tenth of a step."""

    @contextmanager
    def step(self, title: str) -> Iterator[Progress]:
        logged = 0

        def log(fraction: float) -> None:
            nonlocal logged
            if (tenths := math.floor(10 * fraction)) > logged:
                logged = tenths
                dg.get_dagster_logger().info("%s: %d%%", title, 10 * tenths)

        yield log


@dataclass
class Step:
    """One step of one study's run."""

    workspace: Workspace
    study_name: str
    is_quick: bool
    progress: Progress

    @cached_property
    def build(self) -> Build:
        return Build.current(self.workspace, self.study_name, self.is_quick)

    def plot(self, figure: Figure) -> dg.MetadataValue:
        return dg.MetadataValue.md(f"![plot]({data_uri(figure, self.build.source.is_synthetic)})")


@contextmanager
def running(title: str, display: Display) -> Iterator[Progress]:
    try:
        with display.step(title) as progress:
            yield progress
    except (UserError, OSError) as error:
        # Dagster would log the exceptions behind this one, and a parser's can quote a row.
        error.__context__ = error.__cause__ = None
        raise dg.Failure(explain(error), allow_retries=False) from None
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            raise
        fault = describe_fault(error)
        error.args, error.__context__, error.__cause__ = (), None, None
        raise dg.Failure(f"“{title}” failed. {fault}", allow_retries=False) from None


def study_asset(
    title: str,
    group: str,
    kind: str,
    deps: Sequence[dg.AssetsDefinition] = (),
    name: str | None = None,
    description: str | None = None,
    always_runs: bool = False,
    applies_to: Callable[[Study], bool] | None = None,
) -> Callable[[Callable[[Step], Metadata]], dg.AssetsDefinition]:
    """Make an asset, partitioned by study, of a function that returns its metadata.

    A step that has finished in this build is not done again, unless it `always_runs`.
    """

    def decorate(function: Callable[[Step], Metadata]) -> dg.AssetsDefinition:
        @dg.asset(
            name=name or function.__name__,
            description=description or " ".join((function.__doc__ or "").split()),
            group_name=group,
            kinds={kind},
            deps=deps,
            partitions_def=STUDIES,
        )
        def asset(
            context: dg.AssetExecutionContext,
            settings: Settings,
            display: dg.ResourceParam[Display],
            turn: dg.ResourceParam[None],
        ) -> dg.MaterializeResult:
            if applies_to and not applies_to(
                settings.open_workspace().study(context.partition_key)
            ):
                return dg.MaterializeResult(
                    metadata={"skipped": "This protocol has no use for it."}
                )
            with running(title, display) as progress:
                step = settings.step(context.partition_key, progress)
                if always_runs:
                    metadata = function(step)
                else:
                    build = step.build
                    folder = build.trained if group in ("models", "results") else build.extracted
                    metadata = _once(folder / f".{context.asset_key.path[-1]}.done", function, step)
                metadata["source"] = step.build.source.description
            return dg.MaterializeResult(metadata=metadata)

        return asset

    return decorate


def _once(record: Path, function: Callable[[Step], Metadata], step: Step) -> Metadata:
    """The record is written last, so a step that was cut short has none."""
    if record.exists():
        return dg.deserialize_value(record.read_text(encoding="utf-8"), dict) | {"reused": True}
    metadata = function(step)
    write_text(record, dg.serialize_value(metadata))
    return metadata


def table(rows: pd.DataFrame) -> dg.MetadataValue:
    return dg.MetadataValue.md(tabulate(rows, "keys", "github", floatfmt=".3f", showindex=False))
