"""What a run is given: its settings, and whoever launched it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg
from pydantic import Field, PrivateAttr

from pipelines.cohort.pooling import Readings
from pipelines.runtime.errors import DEBUG_VARIABLE, UserError, describe_fault, explain
from pipelines.runtime.progress import Display, Progress
from pipelines.storage.workspace import Workspace, default_root
from pipelines.studies.run import Run

STUDIES = dg.DynamicPartitionsDefinition(name="studies")


def workspace_of(instance: dg.DagsterInstance | None, named: Path) -> Workspace:
    """The one that holds the instance's history. A run's config keeps the path at which it first
    ran, and the workspace may have been moved or copied since."""
    if instance and not instance.is_ephemeral:
        home = Path(instance.root_directory)
        around = Workspace(home.parent)
        if around.dagster_home == home and around.studies_file.exists():
            return Workspace.open(around.root)
    return Workspace.open(named) if named == default_root().resolve() else Workspace.existing(named)


class Settings(dg.ConfigurableResource):
    workspace: str = Field(
        description="The folder that holds studies.toml, if Dagster's home is not in a workspace."
    )
    quick: bool = Field(default=False, description="Train few settings, briefly.")
    force: bool = Field(default=False, description="Redo each step, even if nothing has changed.")
    data: list[str] = Field(default=[], description="Files for reproducing a paper.")

    _instance: dg.DagsterInstance | None = PrivateAttr(default=None)

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        self._instance = context.instance

    def open_workspace(self) -> Workspace:
        return workspace_of(self._instance, Path(self.workspace))

    def run(self, study: str) -> Run:
        return Run(self.open_workspace(), study, self.quick)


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
class Launcher:
    """What the steps of one process share. Unlike the settings, Dagster stores none of it."""

    display: Display = field(default_factory=LogDisplay)
    password: str | None = field(default=None, repr=False)
    reading: Readings | None = None
    """Kept open from the source's tables to the ward's scores, so that all see one state."""

    def close_reading(self) -> None:
        if self.reading:
            self.reading.close()
        self.reading = None


@contextmanager
def plain_failures(title: str) -> Iterator[None]:
    try:
        yield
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
