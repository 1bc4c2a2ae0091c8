"""Rego's `sprintf`, which is Go's fmt over integers, floats and text."""

import re
from decimal import Decimal
from typing import Any

from tieout.gate.rego import terms

_DIRECTIVE = re.compile(r"%([-+# 0]*)([0-9]*)(?:\.([0-9]*))?(.?)", re.DOTALL)
_VERBS = {int: "vdxXobc", float: "vgeEfFG", str: "vsqxX"}  # The second is what "v" stands for.
_UNSUPPORTED = {int: "qUO", float: "bxX", str: ""}
_WIDEST = 10_000


def sprintf(template: object, arguments: object) -> str:
    """The filled template. A directive that is not supported raises NotImplementedError."""
    if type(arguments) is not list:
        raise terms.UndefinedError
    pending = [_operand(argument) for argument in reversed(arguments)]

    def fill(directive: re.Match[str]) -> str:
        flags, width, precision, verb = directive.groups()
        if verb in ("", "%"):
            return verb or "%!(NOVERB)"
        if verb in "*[" or "#" in flags or max(int(width or 0), int(precision or 0)) > _WIDEST:
            raise NotImplementedError(f"the directive {directive[0]} is not supported")
        if not pending:
            return f"%!{verb}(MISSING)"
        digits = None if precision is None else int(precision or 0)
        return _formatted(pending.pop(), verb, flags, int(width or 0), digits)

    result = _DIRECTIVE.sub(fill, terms.text(template))
    extra = ", ".join(f"{_go_type(value)}={_formatted(value, 'v', '', 0, None)}" for value in pending[::-1])
    return f"{result}%!(EXTRA {extra})" if pending else result


def _operand(value: Any) -> int | float | str:
    if isinstance(value, Decimal):
        return float(value)
    return value if type(value) in (int, str) else terms.show(value)


def _go_type(value: object) -> str:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return "*big.Int"
    return {int: "int", float: "float64", str: "string"}[type(value)]


def _formatted(value: Any, verb: str, flags: str, width: int, precision: int | None) -> str:
    if verb in _UNSUPPORTED[type(value)]:
        raise NotImplementedError(f"%{verb} is not supported for a number")
    if verb == "s" and _go_type(value) == "*big.Int":
        verb = "d"
    if verb == "T":
        value, verb = _go_type(value), "s"
    if verb not in _VERBS[type(value)]:
        shown = _formatted(value, _VERBS[type(value)][1], flags, width, precision)
        return f"%!{verb}({_go_type(value).removeprefix('*')}={shown})"
    sign, zeros = "", "0" in flags
    if isinstance(value, str):
        body = _text(value, verb, precision)
    elif verb == "c":
        body = chr(value) if 0 <= value < 0xD800 or 0xE000 <= value < 0x110000 else "\ufffd"
    else:
        plus = "+" in flags and verb != "v"
        sign = "-" if repr(value)[0] == "-" else "+" if plus else " " if " " in flags else ""
        if isinstance(value, float):
            body = _float(abs(value), verb, precision)
        else:
            body = format(abs(value), verb.replace("v", "d")).zfill(precision or 0)
            zeros = zeros and precision is None
    if "-" in flags:
        return (sign + body).ljust(width)
    return sign + body.rjust(width - len(sign), "0") if zeros else (sign + body).rjust(width)


def _text(value: str, verb: str, precision: int | None) -> str:
    if verb in "xX":
        digits = value.encode()[:precision].hex()
        return digits.upper() if verb == "X" else digits
    return terms.quote(value[:precision]) if verb == "q" else value[:precision]


def _float(value: float, verb: str, precision: int | None) -> str:
    verb = verb.replace("v", "g")
    if precision is not None or verb not in "gG":
        return format(value, f".{6 if precision is None else precision}{verb}")
    shortest = Decimal(repr(value)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    return format(value, f".{len(shortest.as_tuple().digits) - 1}{'e' if verb == 'g' else 'E'}")
