"""JSON, read strictly and exactly: numbers as written, no repeated key, no NaN, bounded size and depth."""

import json
import re
from array import array
from itertools import accumulate
from typing import Any

import msgspec

from tieout.documents import encodings, files
from tieout.documents.json_values import MAX_DEPTH, MAX_DIGITS, TOO_DEEP, TOO_LONG, parse_decimal
from tieout.errors import InputError

_DECODER = msgspec.json.Decoder(float_hook=parse_decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_SORTED_ENCODER = msgspec.json.Encoder(decimal_format="number", order="sorted")
_SKIMMER = json.JSONDecoder(parse_float=len, parse_int=len, object_pairs_hook=len)

#: Stands for a value that only `loads` can accept or refuse.
UNSURE: Any = object()

_ESCAPED_SURROGATE, _SURROGATE = re.compile(r"\\u[dD][89a-fA-F]"), re.compile("[\ud800-\udfff]")
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_TOKEN = r'(?P<text>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|[\[\]{}]|NaN|-?Infinity|(?P<number>-?\d[\d.eE+-]*+)'


def load(path: files.StrPath, limit: int = files.MAX_BYTES) -> Any:
    """The plain value in a JSON file."""
    return loads(files.read_bytes(path, limit), files.display_name(path), limit=limit)


def loads(data: bytes | str, name: str, *, limit: int = files.MAX_BYTES, line: int = 1) -> Any:
    """The plain value in JSON text. `name` and `line` say where the text starts, for messages."""
    files.check_size(len(data), name, limit)
    if isinstance(data, str):
        data = data.removeprefix("\ufeff").encode("utf-8", "surrogatepass")
    elif not encodings.is_plain(data[:2]):
        data = encodings.decode(data, name).encode()
    if _too_deep(data):
        raise InputError(f"{name}:{line}: {TOO_DEEP}")
    try:
        value = _DECODER.decode(data)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        _explain(encodings.decode(data, name), name, line)
        cause = str(error).removeprefix("JSON is malformed: ")
        raise InputError(f"{name}:{line}: not valid JSON: {cause}") from error
    # msgspec keeps the last of repeated keys. A dropped key takes a colon with it, so equal counts rule
    # repeats out, unless an escaped colon makes up the difference.
    if data.count(b":") != _ENCODER.encode(value).count(b":") or _ESCAPED_COLON.search(data):
        _refuse_tokens(data.decode(), name, line)
    return value


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts here, in one pass, and its end. It is UNSURE unless `loads` would give the same.

    Raises `json.JSONDecodeError` or RecursionError where no end can be found.
    """
    try:
        value, end = _STRICT.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except ValueError:
        return UNSURE, _SKIMMER.raw_decode(text, start)[1]
    has_surrogate = _ESCAPED_SURROGATE.search(text, start, end) or (
        not text.isascii() and _SURROGATE.search(text, start, end)
    )
    return UNSURE if has_surrogate or _nests_too_deep(value) else value, end


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not valid JSON")


_STRICT = json.JSONDecoder(
    parse_float=parse_decimal, parse_constant=_refuse_constant, object_pairs_hook=_without_repeats
)


def _nests_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            item
            for outer in level
            for item in (outer.values() if type(outer) is dict else outer)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True


def dumps(value: object, *, sort_keys: bool = False) -> bytes:
    """Compact UTF-8 JSON of plain values and structs. Decimals stay numbers, digit for digit.

    msgspec writes NaN and infinity as null: pass values from outside through `plain(finite=True)` first.
    """
    try:
        return (_SORTED_ENCODER if sort_keys else _ENCODER).encode(value)
    except UnicodeEncodeError as error:
        raise InputError("text holds half of a surrogate pair, which is not valid Unicode") from error


def dumps_pretty(value: object) -> bytes:
    """As `dumps`, but indented for people to read, and with a final newline."""
    return msgspec.json.format(dumps(value), indent=2) + b"\n"


def _too_deep(data: bytes) -> bool:
    if data.count(b"[") + data.count(b"{") <= MAX_DEPTH:
        return False
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_text = b"".join(data.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    return max(accumulate(array("b", outside_text.translate(_STEPS))), default=0) > MAX_DEPTH


def _explain(text: str, name: str, line: int) -> None:
    """Find the line and column of a fault; msgspec gives only a byte offset, and not always that."""
    if not text.strip():
        raise InputError(f"{name}: empty, where JSON was expected")
    try:
        json.loads(text, parse_float=len, parse_int=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        offset = min(error.pos, len(text.rstrip()))
        if offset == len(text.rstrip()):
            cause = "the text is cut off"
        elif cause == "extra data":
            cause = "more text follows the first value"
        elif (
            "trailing comma" in cause
            or (  # Python says this itself from 3.13.
                text[error.pos] in "]}" and text[: error.pos].rstrip().endswith(",")
            )
        ):
            cause = "a comma stands before the closing bracket"
        elif text[error.pos] in "/#":
            cause = "JSON has no comments"
        raise _fault(text, offset, name, line, f"not valid JSON: {cause}") from error
    except RecursionError:
        raise InputError(f"{name}:{line}: {TOO_DEEP}") from None
    _refuse_tokens(text, name, line)


def _refuse_tokens(text: str, name: str, line: int) -> None:
    """Raise for the first repeated key, NaN or oversized number in well-formed text."""
    keys: list[set[str]] = []
    for token in re.finditer(_TOKEN, text):
        word, cause = token[0], None
        if token["key"]:
            key = json.loads(token["text"]) if "\\" in word else token["text"][1:-1]
            cause = f"the key {key[:80]!r} is repeated" if key in keys[-1] else None
            keys[-1].add(key)
        elif word in ("[", "{"):
            keys.append(set())
        elif word in ("]", "}"):
            keys.pop()
        elif token["number"]:
            cause = TOO_LONG if _oversized(word) else None
        elif not token["text"]:
            cause = f"{word} is not valid JSON"
        if cause:
            raise _fault(text, token.start(), name, line, cause)


def _oversized(number: str) -> bool:
    try:
        parse_decimal(number)
    except ValueError:
        return True
    return len(number) > MAX_DIGITS


def _fault(text: str, offset: int, name: str, line: int, cause: str) -> InputError:
    row = line + text.count("\n", 0, offset)
    column = offset - text.rfind("\n", 0, offset)
    return InputError(f"{name}:{row}:{column}: {cause}")
