"""What the server sends, read only as far as the gate needs; and the proxy's own replies."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.integrations.mcp.requests import Id, is_batch

#: The code that the official SDKs give a request whose connection closed.
CONNECTION_CLOSED = -32000


class Received(msgspec.Struct):
    """One message. Its result stays unparsed, since most are of no concern to the gate."""

    id: Any = None
    method: Any = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: Any = None

    def outcome(self) -> Any:
        """The result with its numbers as written, or None if it cannot be read."""
        try:
            return _VALUE.decode(self.result)
        except (ValueError, ArithmeticError, RecursionError):
            return None


_VALUE = msgspec.json.Decoder(float_hook=Decimal)
_MESSAGES = msgspec.json.Decoder(Received | list[Received], float_hook=Decimal)


def read(data: bytes) -> list[Received]:
    """The messages in a line, body or event. There are none in what is not JSON-RPC."""
    try:
        found = _MESSAGES.decode(data)
    except (ValueError, ArithmeticError, RecursionError):
        return _envelopes(data)
    return found if isinstance(found, list) else [found]


def result_in(id: str, *bodies: bytes) -> Any:
    """The result that answers this id, or None."""
    found = (received for body in bodies for received in read(body))
    return next((received.outcome() for received in found if received.id == id), None)


def _envelopes(data: bytes) -> list[Received]:
    """Servers do write NaN and broken Unicode. Such a reply teaches nothing, yet it answers its request."""
    try:
        found = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return []
    messages = (item for item in (found if type(found) is list else [found]) if type(item) is dict)
    return [Received(item.get("id"), item.get("method"), error=item.get("error")) for item in messages]


def error(id: Id | None, code: int, cause: str) -> bytes:
    """A JSON-RPC error from the proxy."""
    return _reply(id, "error", {"code": code, "message": f"tieout: {cause}"})


def tool_error(id: Id, text: str, meta: dict[str, str]) -> bytes:
    """The result of a call that did not run, which a client shows to the model."""
    # Clients of 2026-07-28 need `resultType`, and earlier ones pass over it.
    result = {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
    return _reply(id, "result", result | {"_meta": meta})


def joined(*bodies: bytes) -> bytes:
    """One batch of these messages, and of the members of these batches."""
    parts = (body.strip()[1:-1].strip() if is_batch(body) else body for body in bodies)
    return b"[%b]" % b",".join(filter(None, parts))


def _reply(id: Id | None, key: str, value: object) -> bytes:
    if id is None:  # Unlike JSON-RPC, MCP allows no null here.
        return b'{"jsonrpc":"2.0","%b":%b}' % (key.encode(), json.dumps(value).encode())
    # The standard library escapes half of a surrogate pair, which msgspec refuses and an id may hold.
    echo = json.dumps(id).encode() if isinstance(id, str) else json_text.dumps(id)
    return b'{"jsonrpc":"2.0","id":%b,"%b":%b}' % (echo, key.encode(), json.dumps(value).encode())
