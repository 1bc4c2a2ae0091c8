"""Builtins that OPA's WebAssembly build gets wrong, in ways that an agent could use to slip past a rule.

A policy that calls one is evaluated `with` a stand-in, which the host supplies under the name `tieout.NAME`.
"""

import binascii
import ipaddress
import math
import re
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

import msgspec

from tieout.documents.json_values import parse_decimal
from tieout.gate.rego import patterns
from tieout.gate.rego.terms import UndefinedError, text

PREFIX = "tieout."
#: The first release compiled these without a stand-in, so a bundle from it may get them wrong.
LATER_CORRECTIONS = frozenset({"indexof", "replace", "strings.replace_n"})

# A call of the host costs as much as a whole small policy, so plain cases stay inside the module.
_SHORTCUTS = {
    "glob.match": r"""
plain_glob(pattern, value) if { not contains(value, "\n"); not regex.match(`[()|^$\\]`, pattern) }
own_glob_match(pattern, stops, value) := glob.match(pattern, stops, value) if plain_glob(pattern, value)
else := tieout.glob.match(pattern, stops, value)""",
    "indexof": """
own_indexof(value, part) := indexof(value, part) if "" != part""",
    "replace": """
own_replace(value, old, new) := tieout.replace(value, old, new) if old == ""
else := replace(value, old, new) if "" != old""",
    "to_number": r"""
odd_text(value) if { is_string(value); not regex.match(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`, value) }
own_to_number(value) := tieout.to_number(value) if odd_text(value)
else := to_number(value) if not odd_text(value)""",
}
_GLOB_TOKEN = re.compile(r"\\.|\*\*|\[!?(?:\\.|[^\]\\])*\]|.", re.DOTALL)

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def stand_ins(called: Collection[str]) -> tuple[str, str]:
    """For a policy that calls these: the `with` clauses to evaluate it under, and the Rego that they need."""
    used = [name for name in CORRECTED | _SHORTCUTS if name in called]
    own = {name: f"own_{name.replace('.', '_')}" for name in _SHORTCUTS}
    clauses = "".join(f" with {name} as {own.get(name, PREFIX + name)}" for name in used)
    return clauses, "".join(_SHORTCUTS.get(name, "") for name in used)


def _glob_match(pattern: object, delimiters: object, value: object) -> bool:
    if delimiters is not None and type(delimiters) is not list:
        raise UndefinedError
    stops = [] if delimiters is None else [text(stop) for stop in delimiters or ["."]]
    if any(len(stop) != 1 for stop in stops):
        raise UndefinedError
    one = f"[^{re.escape(''.join(stops))}]" if stops else "."
    parts, depth = [], 0
    for token in _GLOB_TOKEN.findall(text(pattern)):
        if token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        elif token[0] == "[":
            parts.append(_class(token))
        else:
            parts.append(
                {"**": ".*", "*": f"{one}*", "?": one}.get(token) or re.escape(token.removeprefix("\\"))
            )
    return patterns.matches(f"(?s)^{''.join(parts)}{')' * depth}$", text(value))


def _class(token: str) -> str:
    negated, members = token.startswith("[!"), token[1:-1].removeprefix("!")
    if not members:
        raise UndefinedError
    if len(members) == 3 and members[1] == "-":
        return f"[{'^' * negated}{re.escape(members[0])}-{re.escape(members[2])}]"
    members = re.sub(r"(?s)\\(.)", r"\1", members)
    return f"[{'^' * negated}{re.escape(members)}]"


def network(value: object, *, or_address: bool = False) -> Network:
    """As in Go, `::ffff:10.0.0.1` is an IPv4 address."""
    if not re.fullmatch(r"[^%/]+(?:/[0-9]+)?" if or_address else r"[^%/]+/[0-9]+", text(value)):
        raise UndefinedError
    try:
        found = ipaddress.ip_network(text(value), strict=False)
    except ValueError as error:
        raise UndefinedError from error
    if isinstance(found, ipaddress.IPv6Network) and (mapped := found.network_address.ipv4_mapped):
        return ipaddress.IPv4Network((mapped, found.prefixlen - 96))
    return found


def _cidr_contains(outer: object, inner: object) -> bool:
    whole, part = network(outer), network(inner, or_address=True)
    return part.network_address in whole and part.broadcast_address in whole


def _cidr_intersects(one: object, other: object) -> bool:
    first, second = network(one), network(other)
    return first.network_address in second or second.network_address in first


def _base64(value: object) -> str:
    written = re.sub("[\r\n]", "", text(value))
    if not re.fullmatch(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", written):
        raise UndefinedError
    return binascii.a2b_base64(written).decode(errors="replace")


def _base64url(value: object) -> str:
    written = text(value)
    if "+" in written or "/" in written:
        raise UndefinedError
    padding = "" if written.endswith("=") else "=" * (-len(written) % 4)
    return _base64(written.replace("-", "+").replace("_", "/") + padding)


def _json(value: object) -> Any:
    try:
        return msgspec.json.Decoder(float_hook=parse_decimal).decode(text(value))
    except msgspec.DecodeError as error:
        raise UndefinedError from error


def _to_number(value: object) -> Decimal:
    digits = r"[0-9]+(?:_[0-9]+)*"
    if not re.fullmatch(
        rf"[-+]?(?:{digits}(?:\.(?:{digits})?)?|\.{digits})(?:[eE][-+]?[0-9]+)?", text(value)
    ):
        raise UndefinedError
    if math.isinf(float(text(value))):
        raise UndefinedError
    return Decimal(text(value))


def _replace_each(replacements: object, value: object) -> str:
    """As Go's Replacer: one pass, in which the first key in sorted order that fits a place wins it."""
    if not isinstance(replacements, dict):
        raise UndefinedError
    new = {text(old): text(item) for old, item in replacements.items()}
    between = new.pop("", "")  # The empty key fits before every byte, and takes none.
    keys = "|".join(map(re.escape, sorted(new, key=str.encode)))
    if not between:
        return re.sub(keys, lambda found: new[found[0]], text(value)) if keys else text(value)
    pieces = re.findall(f"(?s){keys}|." if keys else "(?s).", text(value))
    return between + "".join(new.get(piece, _split(piece, between)) + between for piece in pieces)


def _split(char: str, between: str) -> str:
    """Go puts `between` inside a character of several bytes too, which leaves each byte invalid."""
    return char if char.isascii() else between.join("\ufffd" * len(char.encode()))


def accepted_by(read: Callable[[object], object]) -> Callable[[object], bool]:
    """A builtin such as `json.is_valid`, which tells whether `read` is defined for a value."""

    def is_valid(value: object) -> bool:
        try:
            read(value)
        except UndefinedError:
            return False
        return True

    return is_valid


CORRECTED: dict[str, Callable[..., Any]] = {
    "base64.decode": _base64,
    "base64.is_valid": accepted_by(_base64),
    "base64url.decode": _base64url,
    "glob.match": _glob_match,
    "json.is_valid": accepted_by(_json),
    "json.unmarshal": _json,
    "net.cidr_contains": _cidr_contains,
    "net.cidr_intersects": _cidr_intersects,
    "replace": lambda value, old, new: _replace_each({text(old): new}, value),
    "strings.replace_n": _replace_each,
    "to_number": _to_number,
}
