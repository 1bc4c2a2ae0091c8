"""The schemas of the server's tools, as `tools/list` gives them."""

import json
import re
import uuid
from collections.abc import Callable
from typing import Any

from tieout.integrations import arguments
from tieout.integrations.mcp.requests import LIST

#: Sends a request of the proxy's own, given with its id, and returns the result. None if there was none.
Ask = Callable[[str, bytes], Any]

#: Seconds that the server has to answer such a request.
PATIENCE = 10.0

_SCALAR = re.compile(r"\s*(true|false|null|[-+]?[\d_.]+(e[-+]?\d+)?)\s*", re.IGNORECASE)
_MOST_PAGES = 100
_PROTOCOL_KEYS = "io.modelcontextprotocol/"


class Catalog:
    """One serves every client of a proxy. Each step is atomic, so it needs no lock."""

    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}
        self._has_asked = False

    def learn(self, result: Any) -> None:
        """Take one page of a list."""
        tools = result.get("tools") if type(result) is dict else None
        for tool in tools if type(tools) is list else ():
            if type(tool) is dict and type(tool.get("name")) is str and type(tool.get("inputSchema")) is dict:
                self._schemas[tool["name"]] = tool["inputSchema"]

    def forget(self) -> None:
        """The server has said that its tools have changed."""
        self._schemas, self._has_asked = {}, False

    def as_read(self, params: dict[str, Any], ask: Ask | None) -> tuple[dict[str, Any], list[str]]:
        """A call's arguments as the server will read them, and the complaints if that is in doubt."""
        name, args = params["name"], params.get("arguments") or {}
        # A client may have its list from a cache, or from before the proxy started.
        if ask and name not in self._schemas and self._is_worth_asking(args):
            self._has_asked = True
            self._look_up(name, params.get("_meta"), ask)
        return arguments.as_read(args, self._schemas.get(name))

    def _is_worth_asking(self, args: dict[str, Any]) -> bool:
        """Text that only looks like a number passes as text without a schema, so one request is enough."""
        texts = (value for value in args.values() if isinstance(value, str))
        return bool(arguments.with_json_text(args)) or (
            not self._has_asked and any(map(_SCALAR.fullmatch, texts))
        )

    def _look_up(self, name: str, meta: object, ask: Ask) -> None:
        """Since 2026-07-28 each request states its protocol version, so the call's own is repeated."""
        given = meta if type(meta) is dict else {}
        stated = {key: value for key, value in given.items() if key.startswith(_PROTOCOL_KEYS)}
        params: dict[str, Any] = {"_meta": stated} if stated else {}
        for _ in range(_MOST_PAGES):
            id = f"tieout-{uuid.uuid4().hex}"
            request = {"jsonrpc": "2.0", "id": id, "method": LIST, "params": params}
            page = ask(id, json.dumps(request, default=float).encode())
            self.learn(page)
            if name in self._schemas or type(page) is not dict or type(page.get("nextCursor")) is not str:
                return
            params["cursor"] = page["nextCursor"]
