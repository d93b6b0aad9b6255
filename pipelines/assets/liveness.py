"""One run of a study at a time, and no dead run left as "started".

Both rest on file locks, which the operating system frees when a process dies.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import dagster as dg
from filelock import FileLock, Timeout

from pipelines.assets.resources import Launcher, Settings
from pipelines.storage.workspace import Workspace

EXECUTOR_VARIABLE = "EARLYWARD_EXECUTOR"
PARTITION_TAG = "dagster/partition"


@contextmanager
def alive(workspace: Workspace, run_id: str) -> Iterator[None]:
    """A sign that nobody holds, beside a run that is unfinished, means that the run was killed."""
    signs = workspace.signs_of_life
    signs.mkdir(exist_ok=True)
    (signs / run_id).touch()
    with FileLock(signs / f"{run_id}.lock"):
        yield


def close_dead_runs(workspace: Workspace, instance: dg.DagsterInstance) -> None:
    for sign in workspace.runs_under_way():
        # A run that has just begun may not hold its lock yet, and one that has just let go may
        # not have reported its end.
        with suppress(Timeout, FileNotFoundError), FileLock(f"{sign}.lock", blocking=False):
            if time.time() - sign.stat().st_mtime < 1:
                continue
            run = instance.get_run_by_id(sign.name)
            if run and not run.is_finished:
                instance.report_run_failed(run, "Its process died. The next run takes up its work.")
            remove_sign(workspace, sign.name)


def remove_sign(workspace: Workspace, run_id: str) -> None:
    for name in run_id, f"{run_id}.lock":
        (workspace.signs_of_life / name).unlink(missing_ok=True)


@dg.resource(required_resource_keys={"settings"})
def launcher(context: dg.InitResourceContext) -> Iterator[Launcher]:
    """Holds the study for a run that the UI or the daemon launched, once its turn has come."""
    settings: Settings = context.resources.settings
    workspace, run = settings.open_workspace(), context.run
    with ExitStack() as held:
        # Another executor's steps come and go, so Dagster's own limits and monitoring apply.
        if run and not os.environ.get(EXECUTOR_VARIABLE):
            held.enter_context(alive(workspace, run.run_id))
            if name := run.tags.get(PARTITION_TAG):
                held.enter_context(workspace.reserve(name, wait=True))
        own = Launcher()
        held.callback(own.close_reading)
        yield own
