"""Every use of a private part of Dagster, each with the reason that no public one will do.

Check this module first when Dagster is upgraded.
"""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dagster as dg
from dagster._core import remote_origin
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.sql import create_engine
from dagster._utils.interrupts import raise_interrupts_as
from sqlalchemy import Engine

LOCATION = "pipelines.definitions"


def as_from_the_uis_location(instance: dg.DagsterInstance) -> None:
    """The UI's Overview leaves out runs of no code location, and no public call names one."""
    location = remote_origin.RegisteredCodeLocationOrigin(LOCATION)
    repository = remote_origin.RemoteRepositoryOrigin(location, "__repository__")
    create = instance.create_run_for_job

    def create_here(job_def: dg.JobDefinition, **others: Any) -> dg.DagsterRun:
        return create(job_def, remote_job_origin=repository.get_job_origin(job_def.name), **others)

    instance.create_run_for_job = create_here  # type: ignore[assignment, method-assign]


@contextmanager
def reusing_engines() -> Iterator[None]:
    """Dagster's SQLite storages make a new engine for every event, which compiles its SQL again.

    That is a fifth of a small study's time, and no setting changes it. The engines pool no
    connections, so sharing them changes nothing else.
    """
    engines: dict[str, Engine] = {}

    def engine_for(url: str, **options: Any) -> Engine:
        return engines.get(url) or engines.setdefault(url, create_engine(url, **options))

    with (
        patch.object(sqlite_event_log, "create_engine", engine_for),
        patch.object(sqlite_run_storage, "create_engine", engine_for),
    ):
        yield


def drop_held_outputs(context: dg.OutputContext) -> None:
    """For a run in the caller's process, Dagster would hold every value until the end."""
    if held := context.step_context.output_capture:
        held.clear()


def keep_check_results(
    instance: dg.DagsterInstance, checks: Collection[str], partitions: Collection[str]
) -> None:
    """Delete the checks' results for any other partition, and those that no run gave.

    A deleted partition keeps its results, and the public `wipe_assets` deletes every partition's.
    """
    results, storage = AssetCheckExecutionsTable, instance.event_log_storage
    is_stray = results.c.partition.not_in(partitions) | (results.c.run_id == "")
    with storage.index_connection() as connection:  # type: ignore[attr-defined]
        connection.execute(results.delete().where(results.c.check_name.in_(checks), is_stray))


def around_each_run(
    definition: dg.ExecutorDefinition,
    around: Callable[[dg.DagsterInstance, dg.DagsterRun], AbstractContextManager[None]],
) -> dg.ExecutorDefinition:
    """The same executor, which enters a context for the whole of each run.

    Resources and hooks last only a step when steps have their own processes. The method is
    replaced, and not the object, since some executors check their own type.
    """

    def create(context: dg.InitExecutorContext) -> dg.Executor:
        assert definition.executor_creation_fn
        executor = definition.executor_creation_fn(context)
        execute = executor.execute

        def execute_within(plan_context: Any, plan: Any) -> Iterator[dg.DagsterEvent]:
            with ExitStack() as stack:
                # Dagster defers interrupts here, and a run that is waiting could not be cancelled.
                with raise_interrupts_as(dg.DagsterExecutionInterruptedError):
                    stack.enter_context(around(plan_context.instance, plan_context.dagster_run))
                yield from execute(plan_context, plan)

        executor.execute = execute_within  # type: ignore[assignment, method-assign]
        return executor

    return dg.ExecutorDefinition(
        definition.name,
        definition.config_schema,  # type: ignore[arg-type]
        definition.get_requirements,
        create,
        definition.description,
    )


@dataclass(frozen=True)
class WebApp:
    app: Any
    """Dagster's UI as an ASGI application."""
    reload: Callable[[], None]
    """Loads the definitions again."""


@contextmanager
def web_app(instance: dg.DagsterInstance, locations: Path) -> Iterator[WebApp]:
    """Start the code server on a Unix socket, and write its address into `locations`.

    This is what `dagster dev` does, but its web server can only open a port with no login.
    """
    from dagster._cli.proxy_server_manager import ProxyServerManager
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import ModuleTarget, WorkspaceFileTarget
    from dagster_webserver import cli
    from dagster_webserver.app import create_app_from_workspace_process_context

    target = ModuleTarget(
        module_name=LOCATION,
        attribute=None,
        working_directory=instance.root_directory,
        location_name=LOCATION,
    )
    with ProxyServerManager(instance, target, "WARNING") as servers:
        text = json.dumps({"load_from": servers.get_code_server_specs()}, ensure_ascii=False)
        locations.write_text(text, encoding="utf-8")
        instance.optimize_for_webserver(
            cli.DEFAULT_DB_STATEMENT_TIMEOUT,
            cli.DEFAULT_POOL_RECYCLE,
            cli.DEFAULT_POOL_MAX_OVERFLOW,
        )
        file = WorkspaceFileTarget(paths=[str(locations)])
        with WorkspaceProcessContext(instance, file, version=dg.__version__) as context:
            app = create_app_from_workspace_process_context(context, live_data_poll_rate=2000)
            yield WebApp(app, lambda: context.reload_code_location(LOCATION))
