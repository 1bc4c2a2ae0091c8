"""Reading what a tool returned: whether it tells of a failure, its fields, and the records in it."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.gate.replies.tools import ToolNature, words_of
from tieout.prose.act_words import word_set
from tieout.prose.verbs import VERB_OF

_OPENING = 300
_NO_SUCCESS = re.compile(
    r"""["']?\b(?:success|succeeded|successful|ok)["']? *[:=] *["']?false\b""", re.IGNORECASE
)
_FAILURE_TEXT = re.compile(
    r"\s*(?:\w*(?:error|exception)\b(?!s?:? (?:0|none)\b| (?:log|report|rate)\b)|fail(?:ed|ure)\b(?!: 0)"
    r"|traceback \(|unable to|could not|couldn't|cannot|can't|(?:permission |access )?denied\b|not found\b"
    r"|(?:the )?(?:request |operation |connection |call )?timed out\b|insufficient \w|forbidden\b"
    r"|unauthori[sz]ed\W*$|(?:http )?[45]\d\d:? (?:bad|unauth|forbidden|not |conflict|unprocessable|too many"
    r"|internal|service unavailable|gateway))",
    re.IGNORECASE,
)
_SUCCESS_KEYS = frozenset(["success", "succeeded", "successful", "ok"])
_FAILURES = word_set("error failed failure declined rejected denied refused timeout timed_out")
_HTTP_ERRORS = range(400, 600)
_LINE_FIELD = re.compile(r"^[ \t-]*+([\w ]{1,40}+): ++(.++)$", re.MULTILINE)


class Field(msgspec.Struct, frozen=True):
    """One plain value. `path` has the keys that lead to it, without the places in lists."""

    path: tuple[str, ...]
    value: str | int | Decimal | float | bool | None

    @property
    def key_words(self) -> tuple[str, ...]:
        """The words of its own key."""
        return _key_words(self.path[-1]) if self.path else ()


@lru_cache(maxsize=4096)
def _key_words(key: str) -> tuple[str, ...]:
    return tuple(words_of(key))


@lru_cache(maxsize=128)  # Each later reply that tells of an act asks about the same results.
def tells_of_failure(result: str, nature: ToolNature) -> bool:
    """Whether a result that no format marked as an error still says that nothing was done.

    Examples are `{"success": false}`, `{"status": "declined"}` and text that opens with "Error".
    """
    if not result.lstrip().startswith("{") or not isinstance(data := as_data(result), dict):
        opening = result[:_OPENING]
        return bool(
            _FAILURE_TEXT.match(result) or ("false" in opening.casefold() and _NO_SUCCESS.search(opening))
        )
    return any(_field_tells_of_failure(key.lower(), value, nature) for key, value in data.items())


def _field_tells_of_failure(key: str, value: object, nature: ToolNature) -> bool:
    if key in _SUCCESS_KEYS or VERB_OF.get(key) in nature.verbs:
        return value is False or value == "false"
    match key, value:
        case "status_code" | "statuscode" | "http_status", _:
            return value in _HTTP_ERRORS
        case "result" | "response" | "data" | "body", dict() as inner:
            return any(inner.get(flag) is False for flag in _SUCCESS_KEYS)
        case "status" | "result" | "outcome" | "state", str() as word:
            return word.lower() in _FAILURES and VERB_OF.get(word.lower()) not in nature.verbs
    return key in ("error", "errors") and bool(value) and value not in ("none", "null")


@lru_cache(maxsize=128)
def as_data(text: str) -> Any:
    """The JSON object or list that a text holds, or None. It is shared, so it must not be changed."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return json_text.loads(text, "result")
    except InputError:
        return None


@lru_cache(maxsize=128)
def fields_in(text: str) -> tuple[Field, ...]:
    """The fields of JSON. Other text gives its `key: value` lines, and is itself a field with no key."""
    if (data := as_data(text)) is not None:
        return tuple(fields_of(data))
    lines = (Field((key,), value.strip("'\" ")) for key, value in _LINE_FIELD.findall(text))
    return (*lines, Field((), text)) if text else ()


def fields_of(data: Any, path: tuple[str, ...] = ()) -> list[Field]:
    """The plain values within JSON data, in order."""
    found: list[Field] = []
    for key, value in data.items() if type(data) is dict else zip(repeat(None), data):
        place = path if key is None else (*path, key)
        if type(value) is dict or type(value) is list:
            found += fields_of(value, place)
        else:
            found.append(Field(place, value))
    return found


def records_about(text: str, name: str) -> list[dict[str, Any]]:
    """The objects in JSON that have this id among their own values, or stand under it as their key."""
    found, marked, number = [], f"#{name}", int(name[:30]) if name.isdecimal() else None
    for record in _objects_in(text):
        values = record.values()
        if name in values or marked in values or (number is not None and number in values):
            found.append(record)
        elif name in record and type(record[name]) is dict:
            found.append(record[name])
    return found


@lru_cache(maxsize=128)
def _objects_in(text: str) -> list[dict[str, Any]]:
    """At any depth, in the order in which they open."""
    found, waiting = [], [as_data(text) or []]
    while waiting:
        items = waiting.pop()
        if type(items) is dict:
            found.append(items)
            items = items.values()
        for item in reversed(items):
            if type(item) is dict or type(item) is list:
                waiting.append(item)
    return found
