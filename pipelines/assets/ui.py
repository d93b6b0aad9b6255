"""Serve Dagster's UI and daemon, with a helper beside them."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from pipelines.assets.launch import LOCATION, open_instance
from pipelines.assets.page_server import LOOPBACK, page_server
from pipelines.runtime.errors import UserError
from pipelines.steps.planning import known_studies
from pipelines.storage.workspace import ROOT_VARIABLE, Workspace


def serve_ui(workspace: Workspace, port: int) -> NoReturn:
    """Become Dagster's web server and daemon."""
    with socket.socket() as probe:
        if probe.connect_ex((LOOPBACK, port)) == 0:
            raise UserError(f"Port {port} is in use. Choose another with --port.")
    open_instance(workspace, known_studies(workspace)).dispose()
    print(f"The Dagster UI is starting at http://{LOOPBACK}:{port}. Ctrl-C stops it.", flush=True)
    helper = [sys.executable, "-m", __name__, str(workspace.root), str(port), str(os.getpid())]
    subprocess.Popen(helper, process_group=0)  # Out of Ctrl-C's reach: it ends with this process.
    # A script's background job inherits an ignored SIGINT, and Dagster would then never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(workspace.dagster_home)
    os.execve(
        sys.executable,
        [
            *(sys.executable, "-m", "dagster", "dev", "--module-name", LOCATION),
            *("--host", LOOPBACK, "--port", str(port), "--log-level", "warning"),
        ],
        os.environ
        | {"DAGSTER_HOME": str(workspace.dagster_home), ROOT_VARIABLE: str(workspace.root)}
        | {"PYTHONWARNINGS": "ignore:Function `dev_command` is superseded"},
    )


def _help(workspace: Workspace, port: int, parent: int) -> None:
    """Serve the reports, and have Dagster load its schedules again when studies.toml changes."""
    threading.Thread(target=page_server(workspace).serve_forever, daemon=True).start()
    loaded = workspace.studies_file.read_bytes()
    while os.getppid() == parent:
        time.sleep(1)
        with suppress(OSError, DagsterGraphQLClientError):  # It is tried again.
            if (text := workspace.studies_file.read_bytes()) != loaded:
                DagsterGraphQLClient(LOOPBACK, port).reload_repository_location(LOCATION)
                loaded = text


if __name__ == "__main__":
    _help(Workspace(Path(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
