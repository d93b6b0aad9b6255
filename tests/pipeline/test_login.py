"""The token in front of the UI, and the pages behind it, on a real server without Dagster."""

import socket
import threading

import pytest
import requests
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pipelines.assets.login import Login
from pipelines.assets.pages import with_pages
from pipelines.storage.workspace import Workspace

TOKEN = "0123abcd"
PAGE = "/pages/studies/a/models/1/report.html"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's address, and the requests that got through to the application."""
    workspace, reached = Workspace.open(tmp_path_factory.mktemp("workspace")), []
    version = workspace.study_folder("a") / "models/1"
    version.mkdir(parents=True)
    for name in "report.html", "patients.parquet":
        (version / name).write_text(name)

    def answer(request):
        reached.append(request.scope)
        return JSONResponse(dict(request.query_params))

    async def greet(websocket):
        reached.append(websocket.scope)
        await websocket.accept()
        await websocket.send_text("hello")

    routes = [
        WebSocketRoute("/graphql", greet),
        Route("/{_:path}", answer, methods=["GET", "POST"]),
    ]
    app = Login(with_pages(Starlette(routes=routes), workspace), TOKEN)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", reached
        server.should_exit = True
        thread.join()


@pytest.fixture
def browser(served):
    with requests.Session() as session:
        session.get(f"http://{served[0]}/?token={TOKEN}").raise_for_status()
        served[1].clear()
        yield session


@pytest.mark.parametrize("path", ["/", "/graphql", PAGE])
@pytest.mark.parametrize(
    ("query", "headers"),
    [
        ("", {}),
        ("?token=", {}),
        (f"?token={TOKEN[:-1]}", {}),
        ("?token=é", {}),
        ("", {"Authorization": "Bearer wrong"}),
        ("", {"Authorization": "Bearer"}),
        ("", {"Cookie": "earlyward-3000=old"}),
    ],
)
def test_a_missing_or_wrong_token_is_refused_and_runs_nothing(served, path, query, headers):
    address, reached = served
    reached.clear()
    for method in "GET", "POST":
        response = requests.request(method, f"http://{address}{path}{query}", headers=headers)
        assert (response.status_code, len(response.text) < 100) == (403, True)
        assert not response.cookies
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{address}{path}{query.replace('é', 'e')}", additional_headers=headers)
    assert reached == []


@pytest.mark.parametrize("scheme", ["Bearer", "token"])
def test_a_script_gives_the_token_in_a_header(served, scheme):
    headers = {"Authorization": f"{scheme} {TOKEN}"}
    assert requests.post(f"http://{served[0]}/graphql", headers=headers).ok
    with connect(f"ws://{served[0]}/graphql", additional_headers=headers) as websocket:
        assert websocket.recv() == "hello"
    assert requests.get(f"http://{served[0]}/?a=1&token={TOKEN}").json() == {"a": "1"}
    assert TOKEN not in str([(each["headers"], each["query_string"]) for each in served[1]])


def test_the_link_sets_a_cookie_and_leaves_the_address_bar(served):
    link = f"http://{served[0]}/runs?token={TOKEN}&a=1"
    response = requests.get(link, headers={"Accept": "text/html"})
    assert (response.status_code, response.url) == (200, f"http://{served[0]}/runs?a=1")
    cookie = response.history[0].headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
    assert TOKEN not in cookie


def test_the_cookie_serves_only_the_uis_own_pages(served, browser):
    url = f"http://{served[0]}/graphql"
    for headers in {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}:
        assert browser.post(url, headers=headers).status_code == 403
    assert browser.post(f"{url}?token=wrong").status_code == 403
    assert served[1] == []
    assert browser.post(url, headers={"Origin": f"http://{served[0]}"}).ok


def test_pages_are_served_and_no_other_file(served, browser):
    assert browser.get(f"http://{served[0]}{PAGE}").text == "report.html"
    for other in "patients.parquet", "", "validation.html", "..%2F..%2F..%2F..%2Fstudies.toml":
        url = f"http://{served[0]}{PAGE.replace('report.html', other)}"
        assert browser.get(url).status_code == 404
