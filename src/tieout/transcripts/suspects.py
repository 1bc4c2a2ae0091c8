"""Finding what looks like a call in whatever no reader took, so that it is reported and not lost.

The search goes through a log as it was written, so a reader cannot hide a key by ignoring it. It leaves out
only words, the arguments and results of calls, and the definitions of tools.
"""

import re
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Any

import msgspec

from tieout.transcripts.fields import (
    ARGUMENT_KEYS,
    NAME_KEYS,
    Item,
    decoded,
    first_text,
    inside,
    listed,
    make_call,
)
from tieout.transcripts.types import ToolCall

_NAMES = (*NAME_KEYS, "function", "function_name", "tool", "action")
#: These hold arguments whatever their value is. The others do only if it is an object.
_SURE_ARGUMENTS = ("arguments", "tool_input", "action_input", "tool_args", "args")
_ARGUMENTS = (*ARGUMENT_KEYS, *_SURE_ARGUMENTS[1:-1], "kwargs", "params", "parameters")
_ARGUMENT_SET = frozenset(_ARGUMENTS)
_REFERENCES = ("tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "call_id")
_CALL_TYPES = ("_call", "tool-call", "tool_use", "tool-use")
_CALL_KEY = re.compile(r"(?:tool|function)[-_]?(?:call|use|invocation)s?$|executed_tools", re.IGNORECASE)
_RESULT = re.compile(
    r"(?:tool|function|call|use|execution)[-_]?(?:result|output|response|return|error|message)$|^tool$",
    re.IGNORECASE,
)
#: In a call or a result, what went into the tool and what came out. That is data, whatever it looks like.
_DATA_KEYS = frozenset(
    {
        *(*_ARGUMENTS, "action", "actions", "operation", "rawInput", "tool_call"),
        *("content", "output", "outputs", "result", "results", "response", "error", "artifact"),
        *("structuredContent", "server_tool_call", "server_tool_call_response"),
    }
)
_WORD_KEYS = frozenset({"content", "text", "thinking", "system", "instructions", "prompt", "description"})
_SCHEMA_KEYS = frozenset({"type", "title", "description", "required", "additionalProperties", "$schema"})
_TYPE_NAMES = ("string", "str", "number", "integer", "int", "float", "boolean", "bool", "array", "object")
_CONTAINERS = (dict, list)
_DEEPEST = 100
# Logs use few labels, each again and again. Only the end of one tells.
_LABEL_END = 64
_is_call_key, _is_result_label = (lru_cache(1024)(each.search) for each in (_CALL_KEY, _RESULT))


class Suspect(msgspec.Struct, frozen=True):
    """What looks like a call, and where it stands, as a phrase such as "the key 'x'"."""

    call: ToolCall
    place: str
    if_tool: bool = False
    """It counts only if the conversation has a tool of its name."""


class _TooDeepError(Exception):
    pass


class Search(msgspec.Struct):
    """Objects are named by their `id`. `skipped` are searched elsewhere, and `read` gave calls or results."""

    skipped: Container[int] = ()
    read: Container[int] = ()
    is_strict: bool = False
    """Only a name with arguments counts, since a stream is full of the fragments of calls."""

    def within(self, value: Any, place: str, key: str = "") -> list[Suspect]:
        """Whatever has the shape of a call anywhere in a value."""
        try:
            return [Suspect(call, place) for call in self._calls(value, key, _DEEPEST)]
        except _TooDeepError:
            return [Suspect(ToolCall("", "?", {}), f"{place}, which is nested too deeply to search")]

    def under(self, item: Item) -> list[Suspect]:
        """The same for a message or a record, whose keys then name the places."""
        if _is_customers(item):
            return []
        is_known = id(item) in self.read or _is_result(item, "")
        members = self._members(item, is_tools=is_known)
        found = [
            each for name, value in members for each in self.within(value, f"the key {name[:60]!r}", name)
        ]
        if "role" in item and not is_known and (call := _as_call(item)):
            found.append(Suspect(call, "a message's own keys"))
        return found

    def _members(self, item: Item, *, is_tools: bool) -> list[tuple[str, Any]]:
        """The objects and lists in an object, also as JSON text. `is_tools` says it is a call or a result."""
        members = []
        for key, given in item.items():
            value = given
            if type(given) is str:
                if key in _WORD_KEYS or given[:1] not in "{[ \n\r\t" or (is_tools and key in _ARGUMENTS):
                    continue
                value = decoded(given)
            if not value or type(value) not in _CONTAINERS or id(given) in self.skipped:
                continue
            if not is_tools:
                members.append((str(key), value))
            elif key in ("function", "custom", "toolInvocation") and type(value) is dict:
                members += self._members(value, is_tools=True)
            elif key not in _DATA_KEYS or item.get("type") == "constructor":
                members.append((str(key), value))
            elif type(given) is list:  # A tool's message may hold its results as parts.
                members += [(key, part) for part in given if id(part) in self.read]
        return members

    def _calls(self, value: Any, key: str, depth: int) -> list[ToolCall]:
        if id(value) in self.skipped:
            return []
        if not depth:
            raise _TooDeepError
        if type(value) is list:
            return [call for item in value for call in self._calls(decoded(item), key, depth - 1)]
        if type(value) is not dict or _is_schema(value) or _is_customers(value):
            return []
        if self.is_strict and key == "delta" and not value.keys().isdisjoint(("tool_calls", "function_call")):
            return []  # Even a name may come in pieces. The message that they add up to is searched.
        is_known = id(value) in self.read or _is_result(value, key)
        call = None if is_known else _as_call(value)
        is_tools = is_known or call is not None or not value.keys().isdisjoint(_REFERENCES)
        found = [call] if call else []
        for name, item in self._members(value, is_tools=is_tools):
            found += self._calls(item, name, depth - 1)
        return found if found or is_known or self.is_strict else _by_label(value, key)


def _is_result(item: Item, key: str) -> bool:
    label = item.get("role") or item.get("part_kind") or item.get("type")
    if label == "constructor":  # LangChain's `dumps`, whose `kwargs` say what it is.
        return False
    return item.get("role") == "function" or bool(
        _is_result_label((label if type(label) is str else key)[-_LABEL_END:])
    )


def _is_customers(item: Item) -> bool:
    """In tau2-bench the customer has tools too, and the provider's copy of such a message does not say so."""
    calls = item.get("role") == "user" and item.get("tool_calls")
    return bool(calls) and any(inside(call).get("requestor") == "user" for call in listed(calls))


def _by_label(item: Item, key: str) -> list[ToolCall]:
    """A call that shows only by its key or its type. An object of numbers, such as a count, is none."""
    kind = item.get("type")
    is_labelled = _is_call_key(key[-_LABEL_END:]) or (type(kind) is str and kind.endswith(_CALL_TYPES))
    if not is_labelled or all(type(value) not in (str, dict, list) for value in item.values()):
        return []
    name = first_text(item | inside(item, "function"), *NAME_KEYS, "tool_type", "type") or key
    name = name.lower() if "tool_type" in item else name.removesuffix("_call")
    return [ToolCall(first_text(item, *_REFERENCES, "id") or "", name, {}, args_missing=True)]


def _as_call(item: Item) -> ToolCall | None:
    inner = inside(item, "function") or item if "function" in item else item
    if _ARGUMENT_SET.isdisjoint(inner) or item.get("type") == "constructor":
        return None
    name = next((inner[key] for key in _NAMES if inner.get(key) and type(inner[key]) is str), None)
    for key in _ARGUMENTS if name else ():
        given = decoded(inner.get(key))
        is_arguments = type(given) is dict or (given is not None and key in _SURE_ARGUMENTS)
        if is_arguments and not _defines(given, is_described="description" in inner and key != "arguments"):
            return make_call(first_text(item, *_REFERENCES, "id"), name, given)
    return None


def _is_schema(value: Item) -> bool:
    return value.get("type") in ("object", "OBJECT") and (
        type(value.get("properties")) is dict or value.keys() <= _SCHEMA_KEYS
    )


def _defines(given: Any, *, is_described: bool) -> bool:
    """Whether these are the parameters that a tool takes, and not the values that it was given."""
    if type(given) is list:
        return all(_is_parameter(each) for each in given) and (is_described or bool(given))
    if type(given) is not dict:
        return False
    parameters = inside(given, "properties") or given
    return _is_schema(given) or (is_described and all(map(_is_parameter, parameters.values())))


def _is_parameter(value: Any) -> bool:
    if type(value) is not dict:
        return value in _TYPE_NAMES
    return value.get("type") in _TYPE_NAMES or not value.keys().isdisjoint(
        ("description", "title", "required", "anyOf", "$ref", "enum", "properties")
    )


def unexplained(
    suspects: Iterable[Suspect], calls: Iterable[ToolCall], tools: Container[str] = ()
) -> list[str]:
    """A phrase for each suspect that is not a copy of one of these calls. `tools` are those on offer."""
    by_name: dict[str, list[ToolCall]] = {}
    ids = set()
    for call in calls:
        by_name.setdefault(call.name, []).append(call)
        ids.add(call.id)
    phrases = (
        f"what looks like a call to {suspect.call.name[:60]!r} in {suspect.place}"
        for suspect in suspects
        if (not suspect.if_tool or suspect.call.name in by_name or suspect.call.name in tools)
        and not (suspect.call.id and suspect.call.id in ids and not suspect.call.has_arguments)
        and not any(_is_copy(suspect.call, call) for call in by_name.get(suspect.call.name, ()))
    )
    return list(dict.fromkeys(phrases))


def _is_copy(suspect: ToolCall, call: ToolCall) -> bool:
    """A stream opens a call with empty arguments."""
    if suspect.id and call.id and suspect.id != call.id:
        return False
    return not (suspect.has_arguments and suspect.args and call.has_arguments) or suspect.args == call.args
