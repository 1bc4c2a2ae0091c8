"""The whole fields of a tool's result, which is JSON or YAML."""

import re
from collections.abc import Iterator
from contextlib import suppress

from tieout.documents import json_text
from tieout.documents.json_values import MAX_DEPTH
from tieout.errors import InputError
from tieout.gate import arguments

#: Several blocks of a result are joined by line ends, and each may be JSON of its own.
_NEXT_DOCUMENT = re.compile(r"(?<=[}\]])\r?\n(?=[{\[])")
_MCP_KEYS = frozenset({"content", "structuredContent", "structured_content", "isError", "is_error", "_meta"})


def fields_of(result: object) -> list[str]:
    """Each value that is no list or object, as text. The names of fields are not among them."""
    if isinstance(result, str):
        if (data := _as_json(result)) is None:
            return _yaml_fields(result)
        result = data
    return [*leaves(result), *(field for text in _block_texts(result) for field in leaves(_as_json(text)))]


def _as_json(text: str) -> object:
    with suppress(InputError):
        return json_text.loads(text, "result")
    with suppress(InputError):
        return [json_text.loads(part, "result") for part in _NEXT_DOCUMENT.split(text)]
    return None


def _block_texts(result: object) -> Iterator[str]:
    """An MCP tool's result holds its JSON as the text of its content blocks."""
    blocks = result.get("content") if isinstance(result, dict) and result.keys() <= _MCP_KEYS else result
    for block in blocks if isinstance(blocks, list) else ():
        if isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str):
            yield block["text"]


def leaves(value: object) -> Iterator[str]:
    """Each single value in JSON data, at any depth, as text. Nulls and empty texts are left out."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif text := arguments.identity(value):
        yield text


def _yaml_fields(text: str) -> list[str]:
    """From the parser's events, which build no objects and follow no aliases. Other text has no fields."""
    import yaml

    fields: list[str] = []
    #: For each open collection, whether its next node is a key; None in a list.
    at_key: list[bool | None] = [None]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                at_key.pop()
            elif isinstance(event, yaml.NodeEvent):
                if isinstance(event, yaml.ScalarEvent) and not at_key[-1]:
                    fields.append(event.value)
                at_key[-1] = None if at_key[-1] is None else not at_key[-1]
                if isinstance(event, yaml.CollectionStartEvent):
                    at_key.append(True if isinstance(event, yaml.MappingStartEvent) else None)
            if len(at_key) > MAX_DEPTH:
                return []
    except (yaml.YAMLError, UnicodeError):
        return []
    return fields
