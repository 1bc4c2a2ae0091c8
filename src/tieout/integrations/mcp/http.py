"""The proxy in front of a streamable HTTP server: listening, and what is refused at the door."""

import asyncio
import re
from collections.abc import Callable, Mapping

import httpx
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tieout.environment import listening
from tieout.errors import InputError
from tieout.integrations.mcp import headers, replies
from tieout.integrations.mcp.exchange import Screened
from tieout.integrations.mcp.forwarding import Forwarding, json_response
from tieout.integrations.mcp.requests import INVALID_REQUEST, MAX_BYTES, TOO_LARGE
from tieout.integrations.mcp.sessions import Sessions

_DISCOVERY = re.compile(r"/\.well-known(/[\w~-][\w.~-]*)+/?", re.ASCII)
_WITHOUT_BODY = ("GET", "HEAD", "DELETE", "OPTIONS")
# A tool may take any time, and the client has a time-out of its own.
_TIMEOUT = httpx.Timeout(None, connect=10)
# Servers commonly close an idle connection after 5 s, and a call is never sent twice.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=3)


def serve(
    sessions: Sessions,
    url: str,
    added: Mapping[str, str],
    *,
    host: str,
    port: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `added` are headers for the server; `announce` gets the proxy's own URL."""
    endpoint = _endpoint(url)
    with listening.listen(host, port) as listener:
        announce(f"http://{listening.address_of(host, listener)}{endpoint.path}")
        config = uvicorn.Config(
            _Proxy(sessions, endpoint, added, local=headers.is_loopback(host)),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="warning",
            server_header=False,
            date_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _endpoint(url: str) -> httpx.URL:
    try:
        endpoint = httpx.URL(url)
    except httpx.InvalidURL:
        endpoint = httpx.URL()
    if endpoint.scheme not in ("http", "https") or not endpoint.host:
        raise InputError("--url: expected the MCP server's address, such as http://127.0.0.1:8000/mcp")
    return endpoint


class _Refused(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.response = json_response(replies.error(None, INVALID_REQUEST, cause), status)


class _Proxy:
    def __init__(
        self, sessions: Sessions, endpoint: httpx.URL, added: Mapping[str, str], *, local: bool
    ) -> None:
        self._sessions, self._endpoint, self._local = sessions, endpoint, local
        self._added = {name.lower().encode(): value.encode() for name, value in added.items()}
        self._client = httpx.AsyncClient(limits=_LIMITS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            answer = await self._answer(Request(scope, receive))
        except _Refused as refused:
            answer = refused.response
        except ClientDisconnect:
            return
        await answer(scope, receive, send)

    async def _answer(self, request: Request) -> Response | Forwarding:
        url, session = self._target(request), request.headers.get(headers.SESSION)
        exchange, screened = self._sessions.exchange(session), Screened()
        if request.method == "POST":
            body = await _body(request)
            # In a thread, because a check may wait for a database or a server.
            screened = await asyncio.to_thread(exchange.screen, body, headers.routing(request.headers))
            if screened.reply and screened.onward is None:
                return json_response(screened.reply, 400 if screened.malformed else 200)
        passing = [pair for pair in headers.passing(request.headers.raw) if pair[0] not in self._added]
        onward = httpx.Request(
            request.method,
            url,
            headers=[*passing, *self._added.items(), (b"accept-encoding", b"identity")],
            content=screened.onward,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        return Forwarding(self._client, onward, self._sessions, exchange, screened)

    def _target(self, request: Request) -> httpx.URL:
        """Another path of the server, or a query, could be a way to its tools that the proxy cannot read."""
        path = request.scope["path"]
        if self._local and not headers.is_local(request.headers):
            raise _Refused(403, "the proxy listens on loopback, and the Host or Origin is another machine")
        if len(request.headers.getlist(headers.SESSION)) > 1:
            raise _Refused(400, "the header Mcp-Session-Id is repeated")
        if request.method != "POST" and request.method not in _WITHOUT_BODY:
            raise _Refused(405, f"MCP has no use for {request.method}")
        if path.rstrip("/") == self._endpoint.path.rstrip("/"):
            return self._endpoint
        if request.method == "GET" and _DISCOVERY.fullmatch(path):
            return self._endpoint.copy_with(path=path, query=None)
        raise _Refused(404, f"the proxy serves MCP at {self._endpoint.path}")


async def _body(request: Request) -> bytes:
    if not headers.is_plain_json(request.headers):
        raise _Refused(415, "the body must be application/json, in UTF-8 and not compressed")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise _Refused(413, TOO_LARGE)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise _Refused(413, TOO_LARGE)
    return bytes(body)
