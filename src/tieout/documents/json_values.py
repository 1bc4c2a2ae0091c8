"""The plain values that every check works on, and how Python's other values become them.

A plain value is None, bool, int, Decimal, float, str, a list of plain values, or a dict of them with
text keys. Decimal and float both stand for a number written with a point or an exponent; a float means
the decimal that Python prints for it.
"""

import dataclasses
import datetime as dt
import math
import numbers
import os
from collections.abc import Mapping
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, InvalidOperation
from enum import Enum
from typing import Any

import msgspec

from tieout.documents import shapes
from tieout.errors import InputError

MAX_DEPTH = 128
MAX_DIGITS = 4300  # Python's own bound on reading and printing integers.

#: Sums, differences and products in this context are never rounded. Do not divide in it.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"
TOO_LONG = f"a number has more than {MAX_DIGITS} digits or an exponent beyond that, which is the limit"

_INTEGER_BOUND = 10**MAX_DIGITS
_ONE_PLACE = Decimal("0.0")


def parse_decimal(text: str) -> Decimal:
    """A number written with a point or an exponent. Raises ValueError past the limits."""
    if len(text) > MAX_DIGITS:
        raise ValueError(TOO_LONG)
    if "e" not in text and "E" not in text:
        return Decimal(text)
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise ValueError(TOO_LONG) from None
    if abs(number.adjusted()) > MAX_DIGITS:
        raise ValueError(TOO_LONG)
    # 1e0 would print as 1, and so turn into an integer when stored.
    return EXACT.add(number, _ONE_PLACE) if number.as_tuple().exponent == 0 else number


def exact(number: int | float | Decimal) -> Decimal:
    """The decimal that a number is written as."""
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def plain(value: object, name: str = "value", *, finite: bool = False) -> Any:
    """A plain copy of dicts, dataclasses, pydantic models, dates, UUIDs and the like.

    With `finite`, NaN and infinity are refused, as they are in JSON text.
    """
    try:
        return _copy(value, finite, 0)
    except ValueError as error:
        place = "" if str(error) == TOO_DEEP else shapes.dotted(_steps_to_fault(value, finite))
        raise InputError(f"{name}: {place}: {error}" if place else f"{name}: {error}") from error


def _steps_to_fault(value: Any, finite: bool) -> list[str | int]:
    """Sought only after a failure, so that a good value does not pay for keeping paths."""
    with suppress(ValueError):
        value = outermost(value)
        children = value.items() if type(value) is dict else enumerate(value if type(value) is list else ())
        for key, item in children:
            try:
                _copy(item, finite, 0)
            except ValueError:
                return [key[:80] if isinstance(key, str) else key, *_steps_to_fault(item, finite)]
    return []


def _copy(value: Any, finite: bool, depth: int) -> Any:
    """Every action and claim passes through here, so text and ordinary integers cost no call."""
    kind = type(value)
    if kind is not dict and kind is not list:
        value = outermost(value)
        kind = type(value)
        if kind is not dict and kind is not list:
            if finite and kind is float and not math.isfinite(value):
                raise ValueError(f"{value} is not a number that JSON can hold")
            return value
    if depth >= MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    copy, is_object = value.copy(), kind is dict
    for key, item in value.items() if is_object else enumerate(value):
        if is_object and type(key) is not str:
            return _copy(_with_text_keys(copy), finite, depth)
        kind = type(item)
        if not (kind is str or item is None or (kind is int and abs(item) < _INTEGER_BOUND)):
            copy[key] = _copy(item, finite, depth + 1)
    return copy


def outermost(value: Any) -> Any:
    """Make only the outermost level plain. Raises ValueError for a value with no plain form."""
    kind = type(value)
    if kind is str or kind is float or kind is list or kind is bool or value is None:
        return value
    if kind is int:
        if abs(value) >= _INTEGER_BOUND:
            raise ValueError(TOO_LONG)
        return value
    if kind is dict:
        for key in value:
            if type(key) is not str:
                return _with_text_keys(value)
        return value
    if isinstance(value, Decimal):
        return _from_decimal(value)
    return _convert(value)


def _from_decimal(number: Decimal) -> int | float | Decimal:
    if not number.is_finite():
        return math.nan if number.is_nan() else float(number)
    text = str(number)
    if len(text) > MAX_DIGITS or abs(number.adjusted()) > MAX_DIGITS:
        raise ValueError(TOO_LONG)
    return Decimal(number) if "." in text or "E" in text else int(number)


def _convert(value: Any) -> Any:
    if isinstance(value, Enum):
        return outermost(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Integral):
        return outermost(int(value))
    if isinstance(value, float):
        return float(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return EXACT.scaleb(Decimal(value // dt.timedelta(microseconds=1)), -6)
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if isinstance(value, Mapping):
        return _with_text_keys(value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return _convert_object(value)


def _convert_object(value: Any) -> Any:
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if hasattr(value, "model_dump"):  # pydantic
            return outermost(value.model_dump())
        if hasattr(value, "tolist"):  # NumPy's arrays and scalars
            return outermost(value.tolist())
    if isinstance(value, os.PathLike) or any(
        base.__module__ in ("uuid", "ipaddress") for base in type(value).__mro__
    ):
        return str(value)
    raise ValueError(f"a value of type {type(value).__name__} has no JSON form")


def _with_text_keys(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, item in mapping.items():
        simple = outermost(key)
        if type(simple) not in (str, int):
            raise ValueError(f"the key {key!r} is not text")
        if str(simple) in result:
            raise ValueError(f"the key {str(simple)!r} is repeated")
        result[str(simple)] = item
    return result
