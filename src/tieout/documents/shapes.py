"""Plain values into typed structs, with errors that name the place and the nearest right spelling."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from tieout.errors import InputError

T = TypeVar("T")
Steps = tuple[str | int, ...]

_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table of names and values",
}


def suggestion(word: str, known: Iterable[str]) -> str:
    """`did you mean 'x'?`, or the choices where none is near."""
    import difflib

    choices = sorted(known)
    if near := difflib.get_close_matches(word[:100].lower(), choices, n=1):
        return f"did you mean {near[0]!r}?"
    if not choices:
        return "there are none"
    return "the choices are " + ", ".join(choices[:20]) + (" and more" if len(choices) > 20 else "")


def dotted(steps: Sequence[str | int]) -> str:
    """Keys and indexes as a place in a message, such as `budget[0].limit`."""
    path = ""
    for step in steps:
        path += f"[{step}]" if isinstance(step, int) else f".{step}"
    return path.removeprefix(".")


def convert(value: object, kind: type[T], name: str, locate: Callable[[Steps], str] | None = None) -> T:
    """Check a plain value against a type. Give structs `forbid_unknown_fields=True`.

    `locate` turns the steps to the fault into `file:line: place`, where the caller knows lines.
    """
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        steps, cause = _fault(value, kind, str(error))
        place = locate(steps) if locate else f"{name}: {dotted(steps)}" if steps else name
        raise InputError(f"{place}: {cause}") from error


def _fault(root: Any, kind: Any, message: str) -> tuple[Steps, str]:
    """Follow the path in msgspec's message through the value and its type, and reword the cause."""
    value = root
    info: Any = msgspec.inspect.type_info(kind)
    cause, _, path = message.partition(" - at `$")
    steps: list[str | int] = []
    for name, index in re.findall(r"\.([^.\[`]+)|\[(\d+|\.\.\.)\]", path):
        info = _alternative(info, value)
        if name:
            step: str | int = name
            info = next((f.type for f in getattr(info, "fields", ()) if f.encode_name == name), None)
        elif index == "...":  # msgspec does not say which entry of a mapping is at fault.
            step = _entry_at_fault(root, kind, steps, value, message)
            info = getattr(info, "value_type", None)
        else:
            step, info = int(index), getattr(info, "item_type", None)
        steps.append(step)
        try:
            value = value[step]
        except (LookupError, TypeError):
            break
    info = _alternative(info, value)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        known = [field.encode_name for field in getattr(info, "fields", ())]
        return (*steps, unknown[1][:100]), f"unknown option; {suggestion(unknown[1], known)}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", cause):
        return tuple(steps), f"{missing[1]!r} is required"
    if cause.startswith("Invalid enum value"):
        choices = getattr(info, "values", None) or [member.value for member in getattr(info, "cls", ())]
        return tuple(steps), f"{value!r:.100} is not known; {suggestion(str(value), map(str, choices))}"
    cause = re.sub(r"`([^`]*)`", _in_words, cause)
    return tuple(steps), cause[0].lower() + cause[1:]


def _in_words(types: re.Match[str]) -> str:
    return " or ".join(dict.fromkeys(_WORDS.get(word, word) for word in types[1].split(" | ")))


def _alternative(info: Any, value: object) -> Any:
    """The member of a union that a value was checked against."""
    while isinstance(info, msgspec.inspect.Metadata):
        info = info.type
    if not isinstance(info, msgspec.inspect.UnionType):
        return info
    by_shape: dict[type, tuple[str, ...]] = {dict: ("fields", "value_type"), list: ("item_type",)}
    marks = by_shape.get(type(value), ("values", "cls"))
    return next((member for member in info.types if any(hasattr(member, mark) for mark in marks)), None)


def _entry_at_fault(root: Any, kind: Any, steps: list[str | int], mapping: Any, message: str) -> str:
    """The first entry that gives the same error when it stands alone in its mapping."""
    for key, item in mapping.items():
        try:
            msgspec.convert(_replace(root, steps, {key: item}), kind)
        except msgspec.ValidationError as error:
            if str(error) == message:
                return str(key)
    return "*"


def _replace(root: Any, steps: Sequence[str | int], value: object) -> Any:
    if not steps:
        return value
    copy = root.copy()
    copy[steps[0]] = _replace(root[steps[0]], steps[1:], value)
    return copy
