"""What a request brings, read within limits."""

import asyncio
import re
from functools import cache
from typing import TypeVar, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from tieout.documents import shapes
from tieout.errors import InputError

T = TypeVar("T", bound=msgspec.Struct)

BODY_SECONDS = 120.0
_MOST_FIELDS = 50
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}")


async def body(request: Request, limit: int) -> bytes:
    """A body that says it is too large is refused before any of it is read."""
    too_large = HTTPException(413, f"the body is larger than the limit of {limit:,} bytes")
    if whole_number(request.headers.get("content-length", "0"), "Content-Length") > limit:
        raise too_large
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "the body must not be compressed")
    data = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for piece in request.stream():
                data += piece
                if len(data) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive whole") from None
    return bytes(data)


def fields(data: bytes, name: str) -> dict[str, str]:
    """The fields of a query or a form. One that is left blank counts as absent."""
    try:
        pairs = parse_qsl(data.decode(), errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError as error:
        raise InputError(f"{name}: expected up to {_MOST_FIELDS} URL-encoded fields in UTF-8") from error
    found: dict[str, str] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{name}: {key!r:.80} is repeated")
        found[key] = value
    return found


def query(request: Request, kind: type[T]) -> T:
    """An unknown parameter is refused: a misspelt filter would give a wrong list that looks right."""
    text = request.scope["query_string"]
    given: dict[str, object] = dict(fields(text, "query")) if text else {}
    for name in _numeric(kind) & given.keys():
        given[name] = whole_number(str(given[name]), f"query: {name}")
    return shapes.convert(given, kind, "query")


def whole_number(text: str, name: str) -> int:
    if not _WHOLE_NUMBER.fullmatch(text):
        raise InputError(f"{name}: {text!r:.60} is not a whole number")
    return int(text)


@cache
def _numeric(kind: type[msgspec.Struct]) -> set[str]:
    return {name for name, hint in get_type_hints(kind).items() if hint in (int, int | None)}
