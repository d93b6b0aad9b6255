"""One run of a study at a time, and no dead run left as "started".

Both rest on file locks, which the operating system frees when a process dies.
"""

import os
import pkgutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from pipelines.assets.dagster_internals import around_each_run
from pipelines.assets.resources import Launcher, Settings, workspace_of
from pipelines.storage.workspace import Workspace

EXECUTOR_VARIABLE = "EARLYWARD_EXECUTOR"
PARTITION_TAG = "dagster/partition"
_RANGE_TAG = "dagster/asset_partition_range_start"
_HAS_ITS_STUDY = "holds its study"


@contextmanager
def alive(workspace: Workspace, run_id: str) -> Iterator[None]:
    """A sign that nobody holds, beside a run that is unfinished, means that the run was killed."""
    signs = workspace.signs_of_life
    signs.mkdir(exist_ok=True)
    (signs / run_id).touch()
    with FileLock(signs / f"{run_id}.lock"):
        (signs / run_id).write_bytes(b"")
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
                instance.report_run_failed(
                    run,
                    "The run's process died. The next run continues from the last finished step.",
                )
            remove_sign(workspace, sign.name)


def remove_sign(workspace: Workspace, run_id: str) -> None:
    for name in run_id, f"{run_id}.lock":
        (workspace.signs_of_life / name).unlink(missing_ok=True)


def executor_for(root: Path) -> dg.ExecutorDefinition:
    """By default one process, since one for each step would cost more than most steps take."""
    if not (name := os.environ.get(EXECUTOR_VARIABLE)):
        return dg.in_process_executor
    return around_each_run(
        pkgutil.resolve_name(name), lambda instance, run: _turn(workspace_of(instance, root), run)
    )


@dg.resource(required_resource_keys={"settings"})
def launcher(context: dg.InitResourceContext) -> Iterator[Launcher]:
    """Holds the study for a run that the UI or the daemon launched, once its turn has come."""
    settings: Settings = context.resources.settings
    workspace, run = settings.open_workspace(), context.run
    with ExitStack() as held:
        if run:
            if name := _study_of(run):
                held.enter_context(workspace.step_under_way(name))
            # Under another executor, the run's own process holds the study between the steps.
            if not _has_its_turn(workspace, run):
                held.close()
                held.enter_context(_turn(workspace, run))
        own = Launcher()
        held.callback(own.close_reading)
        yield own


@contextmanager
def _turn(workspace: Workspace, run: dg.DagsterRun) -> Iterator[None]:
    with alive(workspace, run.run_id), ExitStack() as held:
        if name := _study_of(run):
            held.enter_context(workspace.reserve(name, wait=True))
        (workspace.signs_of_life / run.run_id).write_text(_HAS_ITS_STUDY, encoding="utf-8")
        yield


def _has_its_turn(workspace: Workspace, run: dg.DagsterRun) -> bool:
    sign = workspace.signs_of_life / run.run_id
    try:
        with FileLock(f"{sign}.lock", blocking=False):
            return False
    except Timeout:
        return sign.exists() and sign.read_text(encoding="utf-8") == _HAS_ITS_STUDY


def _study_of(run: dg.DagsterRun) -> str | None:
    return run.tags.get(PARTITION_TAG) or run.tags.get(_RANGE_TAG)
