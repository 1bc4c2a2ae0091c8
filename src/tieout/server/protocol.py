"""The HTTP parser. httptools takes a fraction of h11's time, but sets no limit on the size of headers."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 65_536


class BoundedProtocol(HttpToolsProtocol):
    """Refuses a request line, headers or trailers that go on past the limit."""

    _unfinished = 0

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
