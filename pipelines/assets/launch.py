"""Run a job in this process, on the workspace's own Dagster instance."""

import shutil
import sqlite3
import uuid
from typing import Any

import dagster as dg
import sqlalchemy.exc
from filelock import FileLock

from pipelines.assets.dagster_internals import as_from_the_uis_location, reusing_engines
from pipelines.assets.graph import definitions_for
from pipelines.assets.liveness import alive, close_dead_runs, remove_sign
from pipelines.assets.resources import STUDIES, Launcher
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.storage.workspace import Workspace

_SILENT_CONSOLE = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def open_instance(workspace: Workspace, studies: list[str]) -> dg.DagsterInstance:
    home = workspace.dagster_home
    # Dagster makes its tables one by one, and cannot use a set that a kill left half made.
    with FileLock(home / ".lock"):
        is_being_made = home / ".being-made"
        if is_being_made.exists() or not (home / "history").exists():
            is_being_made.touch()
            for folder in "history", "schedules":
                shutil.rmtree(home / folder, ignore_errors=True)
        instance = dg.DagsterInstance.from_config(str(home))
        is_being_made.unlink(missing_ok=True)
    instance.add_dynamic_partitions(str(STUDIES.name), studies)
    return instance


def tidy_history(workspace: Workspace) -> None:
    """A run may have been killed after it published, with nothing left to do but say so."""
    with open_instance(workspace, []) as instance:
        close_dead_runs(workspace, instance)


def materialise(
    job: str,
    workspace: Workspace,
    display: Display,
    study: str | None = None,
    password: str | None = None,
    **settings: Any,
) -> None:
    """The caller has reserved the study."""
    launcher, run_id = Launcher(display, password), str(uuid.uuid4())
    config = {"settings": {"config": {"workspace": str(workspace.root), **settings}}}
    try:
        with open_instance(workspace, [study] if study else []) as instance:
            close_dead_runs(workspace, instance)
            as_from_the_uis_location(instance)
            with alive(workspace, run_id), reusing_engines():
                result = (
                    definitions_for(workspace.root)
                    .resolve_job_def(job)
                    .execute_in_process(
                        run_config=_SILENT_CONSOLE | {"resources": config},
                        instance=instance,
                        partition_key=study,
                        resources={"launcher": launcher},
                        run_id=run_id,
                        raise_on_error=False,
                    )
                )
            remove_sign(workspace, run_id)
    except (sqlalchemy.exc.OperationalError, sqlite3.OperationalError):
        raise UserError(
            f"Dagster could not write in {workspace.dagster_home}. Check the free space."
        ) from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        launcher.close_reading()
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            raise UserError(failure.user_failure_data.description)
        if failure.error and "Interrupt" in str(failure.error.cls_name):
            raise KeyboardInterrupt
        raise RuntimeError(f"{event.step_key} failed.\n{failure.error_display_string}")
    if not result.success:
        raise UserError("The run stopped before its end. Check the free space, and run it again.")
