"""Run a study's assets, or serve the UI, on the workspace's own Dagster instance."""

import os
import shutil
import signal
import socket
import sqlite3
import sys
import uuid
from typing import NoReturn

import dagster as dg
import sqlalchemy.exc
from filelock import FileLock

from pipelines.assets.liveness import alive, close_dead_runs
from pipelines.assets.step import STUDIES, Settings
from pipelines.definitions import defs
from pipelines.errors import UserError
from pipelines.planning import known_studies
from pipelines.progress import Display
from pipelines.workspace import ROOT_VARIABLE, Workspace

LOOPBACK = "127.0.0.1"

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


def materialise(job: str, settings: Settings, display: Display, study: str | None = None) -> None:
    """Run a job in this process. The caller has reserved the study."""
    workspace, run_id = settings.open_workspace(), str(uuid.uuid4())
    try:
        with open_instance(workspace, [study] if study else []) as instance:
            close_dead_runs(workspace, instance)
            with alive(workspace, run_id):
                result = defs.resolve_job_def(job).execute_in_process(
                    run_config=_SILENT_CONSOLE,
                    instance=instance,
                    partition_key=study,
                    resources={
                        "settings": settings,
                        "display": display,
                        "turn": dg.ResourceDefinition.none_resource(),
                    },
                    run_id=run_id,
                    raise_on_error=False,
                )
    except (sqlalchemy.exc.OperationalError, sqlite3.OperationalError):
        raise UserError(
            f"Dagster could not write in {workspace.dagster_home}. Check the free space."
        ) from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            raise UserError(failure.user_failure_data.description)
        if failure.error and "Interrupt" in str(failure.error.cls_name):
            raise KeyboardInterrupt
        raise RuntimeError(f"{event.step_key} failed.\n{failure.error_display_string}")
    if not result.success:
        raise UserError("The run stopped before its end. Check the free space, and run it again.")


def serve_ui(workspace: Workspace, port: int) -> NoReturn:
    """Become Dagster's web server and daemon."""
    with socket.socket() as probe:
        if probe.connect_ex((LOOPBACK, port)) == 0:
            raise UserError(f"Port {port} is in use. Choose another with --port.")
    open_instance(workspace, known_studies(workspace)).dispose()
    print(f"The Dagster UI is starting at http://{LOOPBACK}:{port}. Ctrl-C stops it.", flush=True)
    # A script's background job inherits an ignored SIGINT, and Dagster would then never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(workspace.dagster_home)
    os.execve(
        sys.executable,
        [
            *(sys.executable, "-m", "dagster", "dev", "--module-name", "pipelines.definitions"),
            *("--host", LOOPBACK, "--port", str(port), "--log-level", "warning"),
        ],
        os.environ
        | {"DAGSTER_HOME": str(workspace.dagster_home), ROOT_VARIABLE: str(workspace.root)}
        | {"PYTHONWARNINGS": "ignore:Function `dev_command` is superseded"},
    )
