"""Answer only someone who has the token that `earlyward ui` printed."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_REFUSAL = "The token is missing or wrong. Open the link that `earlyward ui` printed.\n"


def _secret() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True)
class Login:
    """Takes the token in the URL or in `Authorization`. The URL's also sets a browser's cookie."""

    app: ASGIApp
    token: str = field(default_factory=_secret, repr=False)
    _session: str = field(default_factory=_secret, repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        if not self._admits(request):
            is_http = scope["type"] == "http"
            refusal = PlainTextResponse(_REFUSAL, 403) if is_http else WebSocketClose(1008)
            return await refusal(scope, receive, send)

        # Dagster never sees a secret, and so cannot log one.
        parts = scope["query_string"].split(b"&")
        query = b"&".join(each for each in parts if not each.startswith(b"token="))
        headers = [
            each for each in scope["headers"] if each[0] not in (b"authorization", b"cookie")
        ]
        cleaned = {**scope, "query_string": query, "headers": headers}
        if "token" not in request.query_params:
            return await self.app(cleaned, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{_cookie(request)}={self._session}; HttpOnly; Path=/; SameSite=Strict"
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        app = self.app
        if scope.get("method") == "GET" and "text/html" in request.headers.get("accept", ""):
            # The token then stays out of the address bar and of bookmarks.
            path = b"/" + scope["raw_path"].lstrip(b"/") + b"?" * bool(query) + query
            app = RedirectResponse(path.decode("latin-1"), 303)
        return await app(cleaned, receive, send_with_cookie)

    def _admits(self, request: HTTPConnection) -> bool:
        given = request.query_params.getlist("token")
        scheme, _, value = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() in ("bearer", "token"):
            given.append(value.strip())
        if given:
            return _all_are(given, self.token)
        session = request.cookies.get(_cookie(request), "")
        return _all_are([session], self._session) and _is_from_the_ui(request)


def _all_are(given: Iterable[str], secret: str) -> bool:
    return all(secrets.compare_digest(each.encode(), secret.encode()) for each in given)


def _cookie(request: HTTPConnection) -> str:
    """A browser shares cookies between ports, so two UIs would log each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"earlyward-{port if port.isdecimal() else 80}"


def _is_from_the_ui(request: HTTPConnection) -> bool:
    """A browser sends the cookie for a page on any port of this host, which may be anyone's."""
    headers = request.headers
    if "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host"):
        return False
    return headers.get("sec-fetch-site", "none") in ("same-origin", "none")
