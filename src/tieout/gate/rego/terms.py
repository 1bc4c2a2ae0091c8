"""Rego values as Python values, in the text form that the WebAssembly module reads and writes."""

import json
import re
from decimal import Decimal
from typing import Any

import msgspec

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|set\(\)|[\[\]{}:,]|[^\s\[\]{}:,]+', re.DOTALL)
_ESCAPES = dict(zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True))


class Set(list[Any]):
    """A set, with its members in Rego's order."""


def parse(text: bytes) -> Any:
    """A value that the module wrote, which is JSON except for sets and keys that are not text."""
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError:  # It holds a set, or a key that is not text.
        return _take(_TOKEN.findall(text)[::-1])


def _take(tokens: list[bytes]) -> Any:
    token = tokens.pop()
    if token == b"set()":
        return Set()
    if token not in (b"[", b"{"):
        return _DECODER.decode(token)
    items, pairs = [], {}
    while tokens[-1] not in (b"]", b"}"):
        item = _take(tokens)
        if tokens[-1] == b":":
            tokens.pop()
            pairs[item] = _take(tokens)
        else:
            items.append(item)
        if tokens[-1] == b",":
            tokens.pop()
    tokens.pop()
    return items if token == b"[" else Set(sorted(items, key=order)) if items else pairs


def encode(value: Any) -> bytes:
    """A value in the form that the module reads."""
    return _write(value, lambda text: json.dumps(text, ensure_ascii=False)).encode()


def show(value: Any) -> str:
    """A value as OPA prints it."""
    return _write(value, quote)


def _write(value: Any, string: Any) -> str:
    if isinstance(value, str):
        return str(string(value))
    if isinstance(value, dict):
        pairs = (f"{_write(key, string)}: {_write(value[key], string)}" for key in sorted(value, key=order))
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        items = ", ".join(_write(item, string) for item in value)
        return f"[{items}]" if not isinstance(value, Set) else f"{{{items}}}" if value else "set()"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value).lower()


def quote(text: str) -> str:
    """Go's strconv.Quote."""
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(char: str) -> str:
    if char in _ESCAPES:
        return f"\\{_ESCAPES[char]}"
    if char.isprintable():
        return char
    code = ord(char)
    return f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def order(value: Any) -> tuple[int, Any]:
    """A key that sorts and compares as Rego does, in which true is not 1."""
    if value is None:
        return 0, 0
    if isinstance(value, dict):
        return 5, sorted((order(key), order(item)) for key, item in value.items())
    if isinstance(value, list):
        return 6 if isinstance(value, Set) else 4, [order(item) for item in value]
    return 1 if isinstance(value, bool) else 3 if isinstance(value, str) else 2, value


class UndefinedError(Exception):
    """A builtin's arguments are wrong. As in `opa eval`, the call is then undefined."""


def text(value: object) -> str:
    """An argument that must be text."""
    if not isinstance(value, str):
        raise UndefinedError
    return value


def integer(value: object) -> int:
    """A whole number that fits 64 bits."""
    if isinstance(value, Decimal) and value.adjusted() < 19 and value == value.to_integral_value():
        value = int(value)
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise UndefinedError
    return value


def count(value: object) -> int:
    """The same where OPA refuses a point or an exponent, as in 1.0."""
    if type(value) is not int:
        raise UndefinedError
    return integer(value)
