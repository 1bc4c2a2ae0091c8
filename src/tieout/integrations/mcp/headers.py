"""What the HTTP proxy reads in headers, and which of them pass."""

import base64
import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers

SESSION = "mcp-session-id"

_JSON = re.compile(r'application/json\s*(;\s*charset\s*=\s*"?utf-?8"?\s*)?', re.IGNORECASE)
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")
_OF_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade "
    b"host expect content-length content-encoding accept-encoding".split()
)


def passing(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """The headers that go on, in lower case. Those that concern only one connection stay behind."""
    return [(name.lower(), value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


def is_plain_json(headers: Headers) -> bool:
    """Under another type, charset or encoding, a server could find other messages in the same bytes."""
    types = headers.getlist("content-type")
    plain = all(coding.lower() == "identity" for coding in headers.getlist("content-encoding"))
    return plain and len(types) == 1 and _JSON.fullmatch(types[0]) is not None


def routing(headers: Headers) -> list[tuple[str, str]]:
    """The method and name that 2026-07-28 repeats outside the body."""
    fields = ("method", "name")
    return [(field, _decoded(value)) for field in fields for value in headers.getlist(f"mcp-{field}")]


def rerouted(headers: list[tuple[bytes, bytes]], method: str) -> list[tuple[bytes, bytes]]:
    """A call's headers, for a request of another method."""
    kept = [pair for pair in headers if not pair[0].startswith((b"mcp-method", b"mcp-name", b"mcp-param-"))]
    return [*kept, (b"mcp-method", method.encode())]


def _decoded(value: str) -> str:
    encoded = _ENCODED.fullmatch(value)
    try:
        return base64.b64decode(encoded[1], validate=True).decode() if encoded else value
    except ValueError:
        return value


def is_local(headers: Headers) -> bool:
    """False for a web page that reaches loopback from elsewhere, as by DNS rebinding.

    The server cannot make this check, because the Host that it sees is the proxy's doing.
    """
    try:
        urls = [f"//{headers.get('host', '')}", *headers.getlist("origin")]
        return all(is_loopback(urlsplit(url).hostname or "") for url in urls)
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    """Whether a host's name or address means this machine alone. No name is looked up."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
