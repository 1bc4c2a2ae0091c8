"""The builtins that OPA's WebAssembly leaves to its host. Each is tested against `opa eval`."""

import base64
import hashlib
import hmac
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from tieout.gate.rego import patterns, times
from tieout.gate.rego.corrections import CORRECTED, PREFIX, accepted_by, network
from tieout.gate.rego.sprintf import sprintf
from tieout.gate.rego.terms import Set, UndefinedError, integer, order, text

UNDEFINED = object()
_LONGEST_RANGE = 1_000_000
_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:-({_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?")


def call(name: str, arguments: list[Any]) -> Any:
    """A builtin's result, or UNDEFINED. It raises where it cannot tell what OPA would answer."""
    try:
        return SUPPORTED[name](*arguments)
    except UndefinedError:
        return UNDEFINED


def _digest(algorithm: str, value: object) -> str:
    return hashlib.new(algorithm, text(value).encode(), usedforsecurity=False).hexdigest()


def _hmac(algorithm: str, value: object, key: object) -> str:
    return hmac.new(text(key).encode(), text(value).encode(), algorithm).hexdigest()


def _hex_decode(value: object) -> str:
    if not re.fullmatch(r"(?:[0-9a-fA-F]{2})*+", text(value)):
        raise UndefinedError
    return bytes.fromhex(text(value)).decode(errors="replace")


def _url_decode(value: object) -> str:
    if re.search(r"%(?![0-9a-fA-F]{2})", text(value)):
        raise UndefinedError
    return unquote_plus(text(value))


def _url_decode_object(value: object) -> dict[str, list[str]]:
    if ";" in text(value):
        raise UndefinedError
    fields: dict[str, list[str]] = {}
    for field in filter(None, text(value).split("&")):
        name, _, item = field.partition("=")
        fields.setdefault(_url_decode(name), []).append(_url_decode(item))
    return fields


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(text, value if isinstance(value, list) else [value]))


def _any_match(test: Callable[[str, tuple[str, ...]], bool], searched: object, ends: object) -> bool:
    wanted = _texts(ends)
    return any(test(item, wanted) for item in _texts(searched))


def _indexes(value: object, part: object) -> list[int]:
    if not text(part):
        raise UndefinedError
    whole, found = text(value), [-1]
    while (index := whole.find(text(part), found[-1] + 1)) >= 0:
        found.append(index)
    return found[1:]


def _range_step(first: object, last: object, step: object) -> list[int]:
    start, stop, stride = integer(first), integer(last), integer(step)
    if stride < 1:
        raise UndefinedError
    if abs(stop - start) // stride > _LONGEST_RANGE:
        raise NotImplementedError(f"the range has more than {_LONGEST_RANGE} numbers")
    return list(range(start, stop + 1, stride) if start <= stop else range(start, stop - 1, -stride))


def _subset(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], item) for key, item in part.items())
    if not isinstance(whole, list) or not isinstance(part, list):
        raise UndefinedError
    have, want = [order(item) for item in whole], [order(item) for item in part]
    if isinstance(part, Set):
        return all(item in have for item in want)
    if isinstance(whole, Set):
        raise UndefinedError
    return any(have[start : start + len(want)] == want for start in range(len(have) - len(want) + 1))


def _holds(whole: Any, part: Any) -> bool:
    nested = type(whole) is type(part) and isinstance(whole, dict | list)
    return _subset(whole, part) if nested else order(whole) == order(part)


def _version(value: object) -> tuple[Any, ...]:
    if not (found := _VERSION.fullmatch(text(value))):
        raise UndefinedError
    parts = found[4].split(".") if found[4] else []
    early = [(0, int(part)) if part.isdigit() else (1, part) for part in parts]
    return int(found[1]), int(found[2]), int(found[3]), not early, early


def _compare_versions(one: object, other: object) -> int:
    first, second = _version(one), _version(other)
    return (first > second) - (first < second)


def _parse_bytes(value: object) -> int:
    amount = r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?)"
    if not (found := re.fullmatch(rf"{amount}(?:([kmgtpe])(i?)b?)?", text(value).lower().replace('"', ""))):
        raise UndefinedError
    power = "kmgtpe".index(found[2]) + 1 if found[2] else 0
    return int(Decimal(found[1]) * (1024 if found[3] else 1000) ** power)


def _url_encode_object(value: object) -> str:
    if not isinstance(value, dict):
        raise UndefinedError
    fields = sorted((text(name), _texts(items)) for name, items in value.items())
    return "&".join(f"{quote_plus(name)}={quote_plus(item)}" for name, items in fields for item in items)


SUPPORTED: dict[str, Callable[..., Any]] = {
    **{PREFIX + name: function for name, function in CORRECTED.items()},
    "base64url.encode_no_pad": lambda value: (
        base64.urlsafe_b64encode(text(value).encode()).decode().strip("=")
    ),
    "crypto.hmac.equal": lambda one, other: hmac.compare_digest(text(one).encode(), text(other).encode()),
    **{f"crypto.hmac.{name}": partial(_hmac, name) for name in ("md5", "sha1", "sha256", "sha512")},
    **{f"crypto.{name}": partial(_digest, name) for name in ("md5", "sha1", "sha256")},
    "glob.quote_meta": lambda value: re.sub(r"[*?\\\[\]{}]", r"\\\g<0>", text(value)),
    "hex.decode": _hex_decode,
    "hex.encode": lambda value: text(value).encode().hex(),
    "indexof_n": _indexes,
    "net.cidr_is_valid": accepted_by(network),
    "numbers.range_step": _range_step,
    "object.subset": _subset,
    "regex.find_n": patterns.find_n,
    "regex.replace": patterns.replace,
    "regex.split": patterns.split,
    "semver.compare": _compare_versions,
    "semver.is_valid": accepted_by(_version),
    "sprintf": sprintf,
    "strings.any_prefix_match": partial(_any_match, str.startswith),
    "strings.any_suffix_match": partial(_any_match, str.endswith),
    "strings.count": lambda value, part: text(value).count(text(part)),
    "time.add_date": times.add_date,
    "time.clock": times.clock,
    "time.date": times.date,
    "time.diff": times.diff,
    "time.format": times.format_time,
    "time.parse_duration_ns": times.parse_duration_ns,
    "time.parse_ns": times.parse_ns,
    "time.parse_rfc3339_ns": times.parse_rfc3339_ns,
    "time.weekday": times.weekday,
    "trace": lambda note: isinstance(note, str) or UNDEFINED,
    "units.parse_bytes": _parse_bytes,
    "urlquery.decode": _url_decode,
    "urlquery.decode_object": _url_decode_object,
    "urlquery.encode": lambda value: quote_plus(text(value)),
    "urlquery.encode_object": _url_encode_object,
}
