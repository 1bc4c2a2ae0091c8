"""What OAuth needs from the proxy. Tokens pass through it, and it neither reads nor keeps them.

A client refuses metadata that describes another address than the one it called (RFC 9728, section 3.3). So
the server's challenge is pointed at the proxy, and the proxy serves the metadata under its own address.
"""

import json
import re

import httpx

from tieout.integrations.clearance import log
from tieout.integrations.mcp import requests

METADATA = "/.well-known/oauth-protected-resource"

#: Where the official servers put their own authorization server, and where clients look without metadata.
ENDPOINTS = frozenset({"/authorize", "/token", "/register", "/revoke"})

_CHALLENGE = re.compile(rb'(resource_metadata\s*=\s*)(?:"([^"]*)"|([^\s,"]+))', re.IGNORECASE)
_FORM = re.compile(rb"[^{\[\x00-\x1f]*")


class Resource:
    """The server as an OAuth resource, seen through the proxy."""

    def __init__(self, endpoint: httpx.URL) -> None:
        self._endpoint = endpoint
        self.metadata_path = METADATA + endpoint.path.rstrip("/")
        self.metadata_url = endpoint.copy_with(path=self.metadata_path, query=None)
        """Where the server keeps its metadata: the usual place, until a challenge names another."""

    def challenge(self, value: bytes, origin: str) -> bytes:
        """A WWW-Authenticate header for a client that reached the proxy at this origin."""

        def repoint(found: re.Match[bytes]) -> bytes:
            try:
                named = httpx.URL((found[2] or found[3] or b"").decode())
            except (httpx.InvalidURL, ValueError):
                return found[0]
            # The proxy talks to one server only. Metadata kept elsewhere is for the client to fetch.
            if (named.scheme, named.netloc) != (self._endpoint.scheme, self._endpoint.netloc):
                return found[0]
            if named.path.rstrip("/") != self._endpoint.path.rstrip("/"):
                self.metadata_url = named
            return b'%b"%b"' % (found[1], (origin + self.metadata_path).encode())

        return _CHALLENGE.sub(repoint, value)

    def metadata(self, body: bytes, origin: str) -> bytes:
        """The server's metadata, with the proxy as the resource where it named the server's own address."""
        try:
            document = json.loads(body)
            named = httpx.URL(document["resource"])
        except (ValueError, LookupError, TypeError, RecursionError, httpx.InvalidURL):
            return body
        if (named.scheme, named.netloc) != (self._endpoint.scheme, self._endpoint.netloc):
            return body
        log.info(
            "clients will ask for tokens for %s, so the server must accept those",
            origin + self._endpoint.path,
        )
        document.pop("signed_metadata", None)  # It would outrank the plain value.
        return json.dumps(document | {"resource": origin + self._endpoint.path}).encode()


def is_free_of_calls(body: bytes) -> bool:
    """Whether a body is a form or a registration. Some servers take an MCP request at any path."""
    if _FORM.fullmatch(body):
        return True
    try:
        return requests.read(body).method is None
    except requests.Malformed:
        return False
