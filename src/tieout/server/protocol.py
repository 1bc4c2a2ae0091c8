"""The HTTP parser. httptools takes a fraction of h11's time, but sets no limit on the size of headers."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 65_536


class _JoinedWrites:
    """A transport that sends an answer's head and body at once, where uvicorn would wake the client twice."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._held:
            self._send(data)
        else:
            self._held = data
            self._loop.call_soon(self._send)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self, more: bytes = b"") -> None:
        data, self._held = self._held + more, b""
        if data and not self.is_closing():
            self._transport.write(data)


class BoundedProtocol(HttpToolsProtocol):
    """Refuses a request line, headers or trailers that go on past the limit."""

    _unfinished = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoinedWrites(transport, self.loop)))

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than the limit of {MOST_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)
