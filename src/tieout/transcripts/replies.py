"""Replies that an agent wrapped in JSON, as the text that they hold."""

from collections.abc import Iterator
from typing import Any

from tieout.documents import json_text
from tieout.errors import InputError

_WRAPPERS = frozenset({"message", "response", "reply", "content", "text"})


def as_prose(reply: str) -> str:
    """`{"message": "Hi", "amount_due": 5}` gives the lines `Hi` and `amount due: 5`. Other text is kept."""
    body = reply.strip()
    if body.startswith("```") and body.endswith("```"):
        body = body[3:-3].removeprefix("json").strip()
    if not (body.startswith("{") and body.endswith("}")):
        return reply
    try:
        wrapper = json_text.loads(body, "reply")
    except InputError:
        return reply
    return "\n".join(_lines(wrapper, "")) or reply


def _lines(value: Any, indent: str) -> Iterator[str]:
    if type(value) is list:
        for item in value:
            yield from _lines(item, indent)
    elif type(value) is not dict:
        yield f"{indent}- {_scalar(value)}"
    else:
        for key, item in value.items():
            label = f"{indent}{key.replace('_', ' ')}:"
            if type(item) in (list, dict):
                yield label
                yield from _lines(item, indent + "  ")
            elif key in _WRAPPERS and not indent:
                yield _scalar(item)
            else:
                yield f"{label} {_scalar(item)}"


def _scalar(value: object) -> str:
    return value if isinstance(value, str) else json_text.dumps(value).decode()
