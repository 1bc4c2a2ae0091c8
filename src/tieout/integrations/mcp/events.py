"""Server-sent events, cut apart with every byte kept."""

import re

# A lone CR ends a line too, but not the CR of a CRLF.
_END = re.compile(rb"\n\r\n|\n\n|\n\r|\r\r\n|\r\r")


class Events:
    """Cuts one stream into events, however its bytes arrive."""

    def __init__(self) -> None:
        self.rest = bytearray()
        """The start of an event that has not ended yet."""

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes, each with its closing blank line."""
        searched, start, events = max(len(self.rest) - 1, 0), 0, []
        self.rest += chunk
        for end in _END.finditer(self.rest, searched):
            events.append(bytes(self.rest[start : end.end()]))
            start = end.end()
        self.rest = self.rest[start:] if start else self.rest
        return events


def data_of(event: bytes) -> bytes:
    """What an event's `data:` lines hold."""
    lines = event.removeprefix(b"\xef\xbb\xbf").splitlines()
    return b"\n".join(line[5:] for line in lines if line.startswith(b"data:"))


def event_of(message: bytes) -> bytes:
    """An event that carries one message, which must have no line end."""
    return b"event: message\ndata: %b\n\n" % message


def is_numbered(event: bytes) -> bool:
    """Whether a client could ask to resume the stream after this event."""
    return event.startswith(b"id:") or b"\nid:" in event or b"\rid:" in event
