"""Serve Dagster's UI and the studies' pages on one port, behind a token, and run the daemon."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import uvicorn

from pipelines.assets.dagster_internals import web_app
from pipelines.assets.launch import open_instance
from pipelines.assets.login import Login
from pipelines.assets.pages import with_pages
from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import ROOT_VARIABLE, Workspace
from pipelines.studies.planning import known_studies

LOOPBACK = "127.0.0.1"
_LONGEST_SOCKET_FOLDER = 60  # A socket's whole path may have about 100 bytes.


def serve_ui(workspace: Workspace, port: int) -> NoReturn:
    """Take over this process until it is stopped."""
    # A script's background job inherits an ignored SIGINT, and Dagster would then never stop.
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        instance = stack.enter_context(open_instance(workspace, known_studies(workspace)))
        print("The Dagster UI is starting. Ctrl-C stops it.", file=sys.stderr)
        link_output = stack.enter_context(_output_kept_from_logs())
        os.environ["DAGSTER_HOME"] = str(workspace.dagster_home)
        os.environ[ROOT_VARIABLE] = str(workspace.root)
        os.chdir(workspace.dagster_home)
        logging.basicConfig(level=logging.WARNING)

        locations = stack.enter_context(_private_temporary_folder(workspace)) / "locations.yaml"
        loaded = workspace.studies_file.read_bytes()
        dagster = stack.enter_context(web_app(instance, locations))
        daemon = stack.enter_context(_daemon(locations))
        login = Login(with_pages(dagster.app, workspace))
        # At any lower level, Uvicorn would log each address, and so the token.
        config = uvicorn.Config(
            login, lifespan="off", log_level="warning", timeout_graceful_shutdown=3
        )
        server = uvicorn.Server(config)
        watched = workspace, loaded, dagster.reload, daemon, server
        threading.Thread(target=_watch, args=watched, daemon=True).start()
        link_output(f"Open http://{LOOPBACK}:{port}/?token={login.token}\n")
        server.run([listener])
        raise UserError("Dagster's daemon has stopped, so the UI has too. Start it again.")
    sys.exit(0)


def _listen(port: int) -> socket.socket:
    """Before the link is printed, so that no other program can take the port and get the token."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError:
        raise UserError(f"Port {port} is in use. Choose another with --port.") from None


@contextmanager
def _output_kept_from_logs() -> Iterator[Callable[[str], object]]:
    """Dagster logs to standard output. Send that to standard error, so that only the link is left
    on standard output, and a service can keep it out of its journal."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8") as output:
        os.dup2(2, 1)
        yield output.write


@contextmanager
def _private_temporary_folder(workspace: Workspace) -> Iterator[Path]:
    """Dagster puts its code servers' sockets in TMPDIR, and they ask for no login."""
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER
    folder = tempfile.mkdtemp(prefix="earlyward-", dir=None if is_short else "/tmp")
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    try:
        yield Path(folder)
    finally:
        if not workspace.runs_under_way():  # A run may outlast the UI, and still use the folder.
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _daemon(locations: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = ["pipelines.assets.daemon", "run", "--log-level", "warning", "-w", str(locations)]
    daemon = subprocess.Popen([sys.executable, "-m", *command], stdin=subprocess.PIPE)
    try:
        yield daemon
    finally:
        with suppress(subprocess.TimeoutExpired):
            daemon.communicate(timeout=40)
        daemon.kill()


def _watch(
    workspace: Workspace,
    loaded: bytes,
    reload: Callable[[], None],
    daemon: subprocess.Popen[bytes],
    server: uvicorn.Server,
) -> None:
    """Load the schedules again when studies.toml changes, and stop the UI if the daemon dies."""
    while daemon.poll() is None:
        with suppress(OSError):  # It is tried again.
            if (text := workspace.studies_file.read_bytes()) != loaded:
                reload()
                loaded = text
        time.sleep(1)
    server.should_exit = True
