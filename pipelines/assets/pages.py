"""The pages that a run links to. A link always opens that run's own, and the UI serves them."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pipelines.runtime.files import write_text
from pipelines.storage.publication import REPORT, VALIDATION_PAGE
from pipelines.storage.versions import Version
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run

_PREFIX = "/pages/"
_PAGE = re.compile(
    r"(studies/\w[\w.-]*/models/\d+(/external/\d+)?|dagster/checks/[0-9a-f-]+)"
    f"/({re.escape(REPORT)}|{re.escape(VALIDATION_PAGE)})"
)
_HEADERS = {
    "Cache-Control": "no-store",
    # A page shares the UI's login, so it may run no script.
    "Content-Security-Policy": "default-src data:; script-src 'none'; style-src 'unsafe-inline'",
}


def version_url(run: Run, version: Version, page: str) -> str:
    return _url(run.workspace, run.registry.folder(version) / page)


def keep_validation_page(run: Run, run_id: str, text: str) -> str:
    """A run that trains nothing has no version to keep its page. Gives the page's link."""
    path = _folder_of(run, run_id) / VALIDATION_PAGE
    write_text(path, text)
    return _url(run.workspace, path)


def link_report(run: Run, run_id: str, version: Version) -> None:
    """The run's validation page links to a report beside it."""
    link = _folder_of(run, run_id) / REPORT
    if link.parent.exists():
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(run.registry.folder(version) / REPORT, link.parent))


def with_pages(app: ASGIApp, workspace: Workspace) -> ASGIApp:
    """Serves these pages, and no other file of the workspace."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and scope["path"].startswith(_PREFIX)
        await (_page(workspace, scope["path"]) if is_page else app)(scope, receive, send)

    return serve


def _page(workspace: Workspace, url: str) -> Response:
    name = url.removeprefix(_PREFIX)
    if _PAGE.fullmatch(name) and (workspace.root / name).is_file():
        return HTMLResponse((workspace.root / name).read_bytes(), headers=_HEADERS)
    return PlainTextResponse("No such page: the run made none, or its version was pruned.\n", 404)


def _folder_of(run: Run, run_id: str) -> Path:
    return run.workspace.dagster_home / "checks" / run_id


def _url(workspace: Workspace, path: Path) -> str:
    """With no host or port, so it holds through an SSH tunnel, and after a move."""
    return _PREFIX + quote(path.relative_to(workspace.root).as_posix())
