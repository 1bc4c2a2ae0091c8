"""A call's arguments as an MCP server will read them.

Clients often send an object or a number as JSON text, and servers parse or convert such text to fit the
tool's schema. A rule about `payment.amount` would find nothing in the text, so the gate gets the value.
"""

import json
from collections.abc import Iterator
from typing import Any

from tieout.documents import json_text, pointers
from tieout.errors import InputError

_ANY = frozenset({"string", "number", "integer", "boolean", "null", "object", "array"})
_CONTAINERS = frozenset({"object", "array"})
_MOST_BRANCHES = 256


def as_read(args: dict[str, Any], schema: dict[str, Any] | None) -> tuple[dict[str, Any], list[str]]:
    """The arguments with such text parsed, and a complaint about each text whose reading is in doubt."""
    if schema is None:
        cause = "holds JSON text, and the server has not said what type it takes; send it as a JSON value"
        return args, [f"the argument {name[:80]!r} {cause}" for name in with_json_text(args)]
    reader = _Reader(schema)
    return reader.read(args, [schema], ()), reader.doubts


def with_json_text(args: dict[str, Any]) -> list[str]:
    """The names of the arguments that are text which a server could parse into an object or a list."""
    return [name for name, value in args.items() if isinstance(value, str) and _is_container(value)]


def _is_container(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, parse_int=str)  # The laxest parser in common use: it takes NaN and repeated keys.
    except ValueError:
        return False
    except RecursionError:
        pass
    return True


class _Reader:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self.doubts: list[str] = []

    def read(self, value: Any, schemas: list[Any], path: tuple[str, ...]) -> Any:
        """`schemas` are those that the value may fit. With none, the server leaves the value as it is."""
        branches = list(self._branches(schemas)) if isinstance(value, str | dict | list) else []
        if branches and isinstance(value, str):
            value = self._parsed(value, frozenset().union(*map(_types, branches)), path)
        if branches and isinstance(value, dict):
            return {key: self.read(item, _of_key(branches, key), (*path, key)) for key, item in value.items()}
        if branches and isinstance(value, list):
            return [
                self.read(item, _of_item(branches, at), (*path, str(at))) for at, item in enumerate(value)
            ]
        return value

    def _parsed(self, text: str, types: frozenset[str], path: tuple[str, ...]) -> Any:
        name = ".".join(path)[:80]
        if "string" in types:
            # Some servers parse such an argument and others do not. None parses text deeper inside one.
            if len(path) == 1 and types & _CONTAINERS and _is_container(text):
                self.doubts.append(
                    f"the argument {name!r} could be read as text or as JSON; send a JSON value"
                )
            return text
        try:
            value = json_text.loads(text, name)
        except InputError:
            value = text
        if isinstance(value, str):
            self.doubts.append(f"the argument {name!r} is text, but must be {' or '.join(sorted(types))}")
            return text
        return value

    def _branches(self, schemas: list[Any]) -> Iterator[dict[str, Any]]:
        """The schemas with references followed and alternatives spelt out. An empty one takes anything."""
        pending = list(schemas)
        seen: set[int] = set()
        while pending and len(seen) < _MOST_BRANCHES:
            schema = pending.pop()
            if not isinstance(schema, dict):
                yield {}
            elif id(schema) not in seen:
                seen.add(id(schema))
                inner = [each for key in ("anyOf", "oneOf", "allOf") for each in _list(schema.get(key))]
                inner += [self._target(schema["$ref"])] if "$ref" in schema else []
                pending += inner
                if not inner or "type" in schema or "properties" in schema:
                    yield schema
        if pending:
            yield {}

    def _target(self, reference: object) -> object:
        """What a reference inside the schema points to. Nothing is fetched."""
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        found: object = self._root
        for step in pointers.parts(reference):
            found = found.get(step) if isinstance(found, dict) else None
        return found


def _types(schema: dict[str, Any]) -> frozenset[str]:
    named = schema.get("type")
    if named is not None:
        return frozenset(map(str, named if isinstance(named, list) else [named]))
    if choices := _list(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
        return frozenset({"string"}) if any(isinstance(each, str) for each in choices) else _ANY - {"string"}
    return _ANY


def _of_key(branches: list[dict[str, Any]], key: str) -> list[Any]:
    found = []
    for branch in branches:
        properties, others = branch.get("properties"), branch.get("additionalProperties")
        if isinstance(properties, dict) and key in properties:
            found.append(properties[key])
        elif isinstance(others, dict):
            found.append(others)
    return found


def _of_item(branches: list[dict[str, Any]], index: int) -> list[Any]:
    found = []
    for branch in branches:
        leading = _list(branch.get("prefixItems"))
        if index < len(leading):
            found.append(leading[index])
        elif isinstance(branch.get("items"), dict):
            found.append(branch["items"])
    return found


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
