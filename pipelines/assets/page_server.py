"""Serve each study's two pages on loopback, so that the UI can link to them, and nothing else."""

import re
import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

from pipelines.runtime.files import write_text
from pipelines.steps.run import Run
from pipelines.storage.publication import REPORT, VALIDATION_PAGE
from pipelines.storage.workspace import Workspace

LOOPBACK = "127.0.0.1"


def page_url(run: Run, page: str) -> str:
    return f"http://{LOOPBACK}:{page_port(run.workspace)}/{quote(run.name)}/{page}"


def page_port(workspace: Workspace, is_taken: bool = False) -> int:
    """The workspace's own, chosen once, since Dagster's history keeps the links."""
    record = workspace.dagster_home / "page-port"
    if is_taken or not record.exists():
        with socket.create_server((LOOPBACK, 0)) as free:
            write_text(record, str(free.getsockname()[1]))
    return int(record.read_text(encoding="utf-8"))


def page_server(workspace: Workspace) -> ThreadingHTTPServer:
    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            found = re.fullmatch(r"/(\w[\w.-]*)/([\w.]+)", unquote(self.path))
            # Another host's name means a foreign page that has pointed its own name here.
            is_local = self.headers.get("Host", "").split(":")[0] in (LOOPBACK, "localhost")
            if not (found and is_local and found[2] in (REPORT, VALIDATION_PAGE)):
                return self.send_error(HTTPStatus.NOT_FOUND)
            try:
                page = (workspace.root / "studies" / found[1] / found[2]).read_bytes()
            except OSError:
                return self.send_error(HTTPStatus.NOT_FOUND, "The study has no such page yet")
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(page)
            return None

        def log_message(self, *_: object) -> None:
            pass

    try:
        return ThreadingHTTPServer((LOOPBACK, page_port(workspace)), Pages)
    except OSError:
        return ThreadingHTTPServer((LOOPBACK, page_port(workspace, is_taken=True)), Pages)
