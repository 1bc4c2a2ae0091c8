"""Finding what looks like a call in the places that no reader knows, so that it is reported and not lost."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

import msgspec

from tieout.transcripts.fields import (
    ARGUMENT_KEYS,
    NAME_KEYS,
    Item,
    decoded,
    first,
    first_text,
    inside,
    make_call,
)
from tieout.transcripts.types import ToolCall

_NAMES = (*NAME_KEYS, "function", "function_name", "tool", "action")
_ARGUMENTS = (*ARGUMENT_KEYS, "tool_input", "action_input", "tool_args", "kwargs", "params", "parameters")
_IDS = ("tool_call_id", "toolCallId", "toolUseId", "call_id", "id")
_CALL_TYPE = re.compile(r"(?:_call|tool[-_](?:use|call))$")
_CALL_KEY = re.compile(r"(?:tool|function)[-_]?(?:call|use|invocation)s?$|executed_tools", re.IGNORECASE)
_DEEPEST = 24
#: How models write a call into their text when the provider does not parse it for them. Each way comes after
#: a sign that it holds, which is far quicker to look for.
_WRITTEN_CALLS = [
    (sign, re.compile(pattern, re.MULTILINE))
    for sign, pattern in (
        ("<", r"<(?:function=|invoke name=|(?:tool_call|tool_use|tool_code|use_mcp_tool|function_call)>)"),
        ("<", r"<(?:\|python_tag\||\|tool_call|｜tool▁call▁begin)"),
        ("[TOOL_", r"\[TOOL_(?:CALLS|REQUEST)\]"),
        ("```tool_", r"```tool_(?:code|call)"),
        ("to=functions.", r"\bto=functions\."),
        ("Action", r"^[ *]*Action[ \d*]*:[ *]*(?:[\w.-]+[ *]*\n+[ *]*Action[ \d]*Input|[\w.-]+[\[(])"),
        ("{", r"""["'](?:arguments|tool_input|action_input)["']\s*:"""),
        ("{", r'\{\s*"(?:args|parameters)"\s*:\s*\{'),
        ("{", r'"(?:name|tool|tool_name|function|action)"\s*:\s*"[\w.-]+"\s*,\s*"(?:args|parameters|input)"'),
        ("{", r"""["']type["']\s*:\s*["'](?:(?:server_|mcp_)?tool_use|tool[-_]call|function_call)["']"""),
        ("{", r"""["'](?:toolUse|functionCall|function_call|tool_calls|toolCalls)["']\s*:\s*(?:\[\s*)?\{"""),
        ("=", r"\A\s*\[?[\w.]+\(\w+="),
    )
]


class Suspect(msgspec.Struct, frozen=True):
    """What looks like a call, and where it stands, as a phrase such as "the key 'x'"."""

    call: ToolCall
    place: str


def written_calls(reply: str) -> int:
    """How many calls a reply seems to spell out in its text."""
    # One call may show in two ways, as JSON inside a tag does.
    return max((len(way.findall(reply)) for sign, way in _WRITTEN_CALLS if sign in reply), default=0)


def suspects_in(value: Any, key: str, place: str) -> Iterator[Suspect]:
    """Whatever has the shape of a call anywhere in the value of a key."""
    for call in _calls_in(value, key, _DEEPEST):
        yield Suspect(call, place)


def suspects_under(item: Item, known_keys: Container[str]) -> list[Suspect]:
    """Whatever has the shape of a call in an object's other keys, singly or together."""
    others = {key: decoded(value) for key, value in item.items() if value and key not in known_keys}
    found = [Suspect(call, "a message's own keys")] if "role" in item and (call := _as_call(others)) else []
    for key, value in others.items():
        if type(value) in (dict, list):
            found += suspects_in(value, key, f"the key {key[:60]!r}")
    return found


def _calls_in(value: Any, key: str, depth: int) -> Iterator[ToolCall]:
    if type(value) is list and depth:
        for item in value:
            yield from _calls_in(item, key, depth - 1)
    elif type(value) is dict and value and depth and not _is_result(value):
        if call := _as_call(value):
            yield call
            return
        found = [call for name, item in value.items() for call in _calls_in(item, str(name), depth - 1)]
        kind = value.get("type")
        if not found and (_CALL_KEY.search(key) or (type(kind) is str and _CALL_TYPE.search(kind))):
            name = first_text(value | inside(value, "function"), *NAME_KEYS, "type") or key
            found = [
                ToolCall(first_text(value, *_IDS) or "", name.removesuffix("_call"), {}, args_missing=True)
            ]
        yield from found


def _is_result(item: Item) -> bool:
    """What a tool returned is data, whatever it looks like."""
    return item.get("role") == "tool" or item.get("type") in ("tool", "tool_result", "tool_call_response")


def _as_call(item: Item) -> ToolCall | None:
    inner = inside(item, "function") or item
    name = next((inner[key] for key in _NAMES if type(inner.get(key)) is str), None)
    given = first(inner, *_ARGUMENTS) if name else None
    is_described = "description" in inner and type(decoded(inner.get("arguments"))) is not dict
    is_definition = is_described or inside(given).get("type") in ("object", "OBJECT")
    if given is None or is_definition or item.get("type") == "constructor":
        return None
    if "arguments" not in inner and type(decoded(given)) is not dict and "tool_input" not in inner:
        return None
    return make_call(first_text(item, *_IDS), name, given)


def unexplained(suspects: Iterable[Suspect], calls: Iterable[ToolCall]) -> tuple[str, ...]:
    """A phrase for each suspect that is not a copy of one of these calls."""
    by_name: dict[str, list[ToolCall]] = {}
    ids = set()
    for call in calls:
        by_name.setdefault(call.name, []).append(call)
        ids.add(call.id)
    phrases = (
        f"what looks like a call to {suspect.call.name[:60]!r} in {suspect.place}"
        for suspect in suspects
        if not (suspect.call.id and suspect.call.id in ids and not suspect.call.has_arguments)
        and not any(_is_copy(suspect.call, call) for call in by_name.get(suspect.call.name, ()))
    )
    return tuple(dict.fromkeys(phrases))


def _is_copy(suspect: ToolCall, call: ToolCall) -> bool:
    if suspect.id and call.id and suspect.id != call.id:
        return False
    return not (suspect.has_arguments and call.has_arguments) or suspect.args == call.args
