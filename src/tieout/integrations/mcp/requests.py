"""What the client sends, read so that no server's parser can find another meaning in it.

The bytes that pass are the client's own. So whatever two JSON parsers could read differently is refused:
another encoding, a repeated key, a key or method that differs from the protocol's only in case.
"""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import msgspec

from tieout.documents import files, json_text
from tieout.errors import InputError

MAX_BYTES = 64 * files.MIB
TOO_LARGE = f"a message is larger than {MAX_BYTES // files.MIB} MiB, which is the limit"
PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, HEADER_MISMATCH = -32700, -32600, -32602, -32020
CALL, LIST = "tools/call", "tools/list"

Id = str | Decimal

_ENVELOPE = frozenset({"jsonrpc", "id", "method", "params"})
_CALL_PARAMS = frozenset({"name", "arguments"})
# An object comes as a tuple of pairs, which keeps repeated keys.
_PAIRS = json.JSONDecoder(object_pairs_hook=tuple, parse_int=Decimal, parse_float=Decimal)


class Sent(msgspec.Struct, frozen=True):
    """One message. A reply to the server has no `method`, and only a request has an `id`."""

    method: str | None = None
    id: Id | None = None
    params: dict[str, Any] = {}
    """Whole for a tool call; otherwise only the outermost level is of use."""


class Malformed(Exception):
    """A message that is not passed on, with the JSON-RPC error code and the id to answer."""

    def __init__(self, code: int, cause: str, id: Id | None = None) -> None:
        super().__init__(cause)
        self.code, self.id = code, id


def is_batch(data: bytes) -> bool:
    """Whether a line or body is a list of messages."""
    return data.lstrip().startswith(b"[")


def members(batch: bytes) -> list[bytes]:
    """Each message of a batch, in the client's own bytes."""
    try:
        return [bytes(member) for member in msgspec.json.decode(batch, type=list[msgspec.Raw])]
    except (ValueError, RecursionError) as error:
        raise Malformed(PARSE_ERROR, f"the batch is not valid JSON: {error}") from error


def read(data: bytes) -> Sent:
    """One message, or `Malformed` with the id to answer if there is one."""
    try:
        pairs = _PAIRS.decode(data.decode())
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Malformed(PARSE_ERROR, f"the message is not JSON in UTF-8: {error}") from error
    if type(pairs) is not tuple:
        raise Malformed(INVALID_REQUEST, "a message must be a JSON object")
    fields = dict(pairs)
    method, given, params = fields.get("method"), fields.get("id"), fields.get("params")
    id = given if isinstance(given, Id) else None
    if cause := _ambiguity((key for key, _ in pairs), _ENVELOPE):
        raise Malformed(INVALID_REQUEST, cause, id)
    if "method" not in fields:
        return Sent()
    if type(method) is not str or (method != CALL and _loosely(method) == CALL):
        raise Malformed(INVALID_REQUEST, "the method must be text, spelled as the protocol spells it", id)
    if method != CALL:
        return Sent(method, id, dict(params) if type(params) is tuple else {})
    if id is None:
        raise Malformed(INVALID_REQUEST, f"{CALL} needs an id, which is text or a number")
    return Sent(method, id, _call_params(data, id))


def _call_params(data: bytes, id: Id) -> dict[str, Any]:
    try:
        params = json_text.loads(data, CALL, limit=MAX_BYTES).get("params")
    except InputError as error:
        raise Malformed(INVALID_PARAMS, str(error), id) from error
    if type(params) is not dict or type(params.get("name")) is not str or not params["name"]:
        raise Malformed(INVALID_PARAMS, "params must be an object with the tool's 'name'", id)
    arguments = params.get("arguments")
    if arguments is not None and type(arguments) is not dict:
        raise Malformed(INVALID_PARAMS, "'arguments' must be an object", id)
    if cause := _ambiguity(params, _CALL_PARAMS) or _ambiguity(arguments or (), frozenset()):
        raise Malformed(INVALID_PARAMS, cause, id)
    return params


def _ambiguity(keys: Iterable[str], known: frozenset[str]) -> str | None:
    seen: dict[str, str] = {}
    for key in keys:
        loose = _loosely(key)
        if seen.get(loose) == key:
            return f"the key {key[:80]!r} is repeated"
        if loose in seen or (loose in known and key != loose):
            return f"a server could take the key {key[:80]!r} for {seen.get(loose, loose)[:80]!r}"
        seen[loose] = key
    return None


def _loosely(name: str) -> str:
    """As the laxest readers see a name: Go and .NET ignore its case, and C ends it at a NUL."""
    return name.partition("\0")[0].strip().upper().casefold()
