"""One HTTP request's way to the server, and its reply's way back."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass
from http import HTTPStatus

import anyio
import httpx
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tieout.integrations.clearance import log
from tieout.integrations.mcp import events, headers, replies, requests
from tieout.integrations.mcp.exchange import Exchange, Screened
from tieout.integrations.mcp.oauth import METADATA, Resource
from tieout.integrations.mcp.sessions import Sessions

_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.LocalProtocolError)
_STOPPED = "the MCP server stopped before it answered"


def json_response(body: bytes, status: int) -> Response:
    """A response whose body is already JSON."""
    return Response(body, status, media_type="application/json")


@dataclass
class Forwarding:
    """An ASGI application that sends one request on, and relays the reply while it learns from it."""

    client: httpx.AsyncClient
    request: httpx.Request
    sessions: Sessions
    exchange: Exchange
    screened: Screened
    resource: Resource
    origin: str
    """Where the client reached the proxy."""
    path: str
    """What the client asked for."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Since 2026-07-28 a client cancels by hanging up, so the proxy must hang up in turn.
        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            group.start_soon(watch)
            if response := await self._forward(send):
                await response(scope, receive, send)
            group.cancel_scope.cancel()

    async def _forward(self, send: Send) -> Response | None:
        """The response to send, or None once a stream has been sent."""
        try:
            async with aclosing(await self.client.send(self.request, stream=True)) as reply:
                self._follow_session(reply)
                if reply.has_redirect_location and not self._is_authorization():
                    # A client that followed it would be talking to the server with no gate between.
                    log.error("the MCP server redirects to %s; give that as --url", reply.headers["location"])
                    return await self._failure("the MCP server answered with a redirect", delivered=True)
                kind = reply.headers.get("content-type", "").lower()
                if reply.is_success and kind.startswith("text/event-stream"):
                    await self._stream(reply, send)
                    return None
                return await self._whole(reply, await reply.aread())
        except _UNSENT as error:
            log.error("the MCP server cannot be reached: %s", error)
            return await self._failure("the MCP server cannot be reached", delivered=False)
        except httpx.RequestError:
            return await self._failure(_STOPPED, delivered=True)

    def _is_authorization(self) -> bool:
        """Whether this is the step of OAuth that ends in a redirect, to a log-in page or to the client."""
        return self.path == "/authorize" and not self.screened.waiting

    def _follow_session(self, reply: httpx.Response) -> None:
        session = self.request.headers.get(headers.SESSION)
        if session is None and reply.is_success and headers.SESSION in reply.headers:
            self.sessions.issue(reply.headers[headers.SESSION])
        elif session is not None and self.request.method == "DELETE" and reply.is_success:
            self.sessions.end(session)

    async def _whole(self, reply: httpx.Response, body: bytes) -> Response:
        if reply.is_server_error or reply.status_code == HTTPStatus.REQUEST_TIMEOUT:
            await self._abandon("", delivered=True)
        await self._observe(body)
        if not reply.is_success:
            # After a 401, say, the client sends the same request again under the same id.
            await self._abandon("", delivered=not reply.is_client_error)
        elif self.path.startswith(METADATA):
            body = self.resource.metadata(body, self.origin)
        elif self.screened.reply:
            answers = [body] if requests.is_batch(body) or replies.read(body) else []
            return json_response(replies.joined(self.screened.reply, *answers), 200)
        response = Response(body, reply.status_code)
        response.raw_headers += [
            (name, self.resource.challenge(value, self.origin) if name == b"www-authenticate" else value)
            for name, value in headers.passing(reply.headers.raw)
        ]
        return response

    async def _stream(self, reply: httpx.Response, send: Send) -> None:
        async def emit(data: bytes, *, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": more})

        passing = headers.passing(reply.headers.raw)
        await send({"type": "http.response.start", "status": reply.status_code, "headers": passing})
        if self.screened.reply:
            await emit(events.event_of(self.screened.reply))
        stream, resumable = events.Events(), False
        try:
            async for chunk in reply.aiter_bytes():
                for event in stream.feed(chunk):
                    resumable = resumable or events.is_numbered(event)
                    await self._observe(events.data_of(event))
                    await emit(event)
        except httpx.RequestError:
            resumable = False
        # A server may end a numbered stream early, for the client to fetch the rest with a GET.
        errors = [] if resumable else await self._abandon(_STOPPED, delivered=True)
        await emit(b"".join(map(events.event_of, errors)) or bytes(stream.rest), more=False)

    async def _observe(self, data: bytes) -> None:
        if data:
            await asyncio.to_thread(self.exchange.observe, data)

    async def _abandon(self, cause: str, *, delivered: bool) -> list[bytes]:
        if not self.exchange.unanswered(self.screened.waiting):
            return []
        return await asyncio.to_thread(
            self.exchange.abandon, cause, self.screened.waiting, delivered=delivered
        )

    async def _failure(self, cause: str, *, delivered: bool) -> Response:
        """With status 200 where a request waits: on any other, some clients do not read the error."""
        errors = await self._abandon(cause, delivered=delivered)
        if requests.is_batch(self.request.content) and (errors or self.screened.reply):
            return json_response(replies.joined(self.screened.reply or b"[]", *errors), 200)
        if errors:
            return json_response(errors[0], 200)
        return json_response(replies.error(None, replies.CONNECTION_CLOSED, cause), 502)
