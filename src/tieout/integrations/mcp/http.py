"""The proxy in front of a streamable HTTP server: listening, and what is refused at the door."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any

import httpx
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tieout.environment import listening
from tieout.errors import InputError
from tieout.integrations.mcp import events, headers, oauth, replies
from tieout.integrations.mcp.catalog import PATIENCE
from tieout.integrations.mcp.exchange import Arrival, Exchange, Screened
from tieout.integrations.mcp.forwarding import Forwarding, json_response
from tieout.integrations.mcp.requests import INVALID_REQUEST, LIST, MAX_BYTES, TOO_LARGE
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
            loop="asyncio",  # The same, whether or not the server's uvloop is installed.
            http="h11",  # It limits the size of headers, and httptools does not.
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
        self._client, self._resource = httpx.AsyncClient(limits=_LIMITS), oauth.Resource(endpoint)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            answer = await self._answer(Request(scope, receive))
        except _Refused as refused:
            answer = refused.response
        except ClientDisconnect:
            return
        await answer(scope, receive, send)

    async def _answer(self, request: Request) -> Response | Forwarding:
        url, path = self._target(request), request.scope["path"]
        exchange, screened = self._sessions.exchange(_single(request, headers.SESSION)), Screened()
        # At OAuth's endpoints the operator's headers would hide the client's own credentials.
        added = {} if url is not self._endpoint and path in oauth.ENDPOINTS else self._added
        sent = [pair for pair in headers.passing(request.headers.raw) if pair[0] not in added]
        sent += [*added.items(), (b"accept-encoding", b"identity")]
        if request.method == "POST" and url is self._endpoint:
            screened = await self._screen(request, exchange, sent)
            if screened.reply and screened.onward is None:
                return json_response(screened.reply, 400 if screened.malformed else 200)
        elif request.method == "POST":
            screened.onward = await _body(request)
            if not oauth.is_free_of_calls(screened.onward):
                raise _Refused(400, f"{path} takes OAuth's requests only")
        extensions = {"timeout": _TIMEOUT.as_dict()}
        onward = httpx.Request(
            request.method, url, headers=sent, content=screened.onward, extensions=extensions
        )
        origin = f"{request.url.scheme}://{request.url.netloc}"
        return Forwarding(
            self._client, onward, self._sessions, exchange, screened, self._resource, origin, path
        )

    async def _screen(
        self, request: Request, exchange: Exchange, sent: list[tuple[bytes, bytes]]
    ) -> Screened:
        if not headers.is_plain_json(request.headers):
            raise _Refused(415, "the body must be application/json, in UTF-8 and not compressed")
        loop, naming = asyncio.get_running_loop(), self._sessions.conversations.header

        def ask(id: str, body: bytes) -> Any:
            return asyncio.run_coroutine_threadsafe(self._list_tools(id, body, sent), loop).result()

        arrival = Arrival(ask, headers.routing(request.headers), _single(request, naming) if naming else None)
        # In a thread, because a check may wait for a database or a server.
        return await asyncio.to_thread(exchange.screen, await _body(request), arrival)

    async def _list_tools(self, id: str, body: bytes, sent: list[tuple[bytes, bytes]]) -> Any:
        """Ask with the credentials and session of the client whose call needs the answer."""
        try:
            async with asyncio.timeout(PATIENCE):
                reply = await self._client.post(
                    self._endpoint, content=body, headers=headers.rerouted(sent, LIST), timeout=_TIMEOUT
                )
        except (httpx.RequestError, TimeoutError):
            return None
        return replies.result_in(id, reply.content, *map(events.data_of, events.Events().feed(reply.content)))

    def _target(self, request: Request) -> httpx.URL:
        """Another path of the server, or a query, could be a way to its tools that the proxy cannot read."""
        path = request.scope["path"]
        if self._local and not headers.is_local(request.headers):
            raise _Refused(403, "the proxy listens on loopback, and the Host or Origin is another machine")
        if request.method != "POST" and request.method not in _WITHOUT_BODY:
            raise _Refused(405, f"MCP has no use for {request.method}")
        if path.rstrip("/") == self._endpoint.path.rstrip("/"):
            return self._endpoint
        if request.method == "GET" and path == self._resource.metadata_path:
            return self._resource.metadata_url
        if request.method == "GET" and _DISCOVERY.fullmatch(path):
            return self._endpoint.copy_with(path=path, query=None)
        if path in oauth.ENDPOINTS:
            query = request.scope["query_string"] if path == "/authorize" else None
            return self._endpoint.copy_with(path=path, query=query or None)
        raise _Refused(404, f"the proxy serves MCP at {self._endpoint.path}")


def _single(request: Request, header: str) -> str | None:
    if len(request.headers.getlist(header)) > 1:
        raise _Refused(400, f"the header {header.title()} is repeated")
    return request.headers.get(header)


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise _Refused(413, TOO_LARGE)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise _Refused(413, TOO_LARGE)
    return bytes(body)
