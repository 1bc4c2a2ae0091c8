"""A record as evidence keeps it: its JSON value, and the types that JSON alone would lose."""

import math
from decimal import Decimal
from typing import Any

import msgspec

from tieout.documents import files, json_text, pointers
from tieout.documents.json_values import MAX_DEPTH, TOO_DEEP, outermost, parse_decimal
from tieout.errors import EvidenceError, InputError
from tieout.evidence import entries
from tieout.scoring.scorer import NOTHING
from tieout.values.numbers import PER_CENT, Quantity, read_claimed

_NOT_FINITE = "not finite"
#: A table's cell with a unit, which is kept as text such as "$12.50" or "5%".
_MONEY, _PERCENTAGE = _WITH_A_UNIT = "with a currency", "with a per cent sign"


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    found: bool
    """False if the source has no such subject."""
    value: msgspec.Raw
    types: dict[str, str] = {}
    """From a JSON Pointer to the source's type, for leaves such as dates, decimals, UUIDs and NaN."""

    def restore(self) -> Any:
        """The plain value to score against."""
        if not self.found:
            return NOTHING
        holder = [entries.decode(self.value, object)]
        for pointer, kind in self.types.items():
            if kind == _NOT_FINITE:
                try:
                    parent: Any = holder
                    key = 0
                    for part in pointers.parts(pointer):
                        parent = parent[key]
                        key = pointers.step(parent, part)
                    parent[key] = float(parent[key])
                except (LookupError, TypeError, ValueError) as error:
                    raise EvidenceError(f"the record has no NaN or infinity at {pointer[:80]!r}") from error
        return self._with_units(holder[0]) if self.types else holder[0]

    def _with_units(self, value: Any) -> Any:
        """A table's row with its amounts as numbers again. In a list of rows they stay text."""
        if type(value) is not dict or not any(kind in _WITH_A_UNIT for kind in self.types.values()):
            return value
        return {
            key: _quantity(cell) if self.types.get(_pointer([key])) in _WITH_A_UNIT else cell
            for key, cell in value.items()
        }


def _quantity(cell: object) -> object:
    amount = read_claimed(cell) if isinstance(cell, str) else None
    return cell if amount is None else amount


def capture(value: object | None) -> Record:
    """Raises InputError for a value that evidence cannot hold."""
    types: dict[str, str] = {}
    try:
        data = json_text.dumps(_as_json(value, [], types))
    except ValueError as error:
        raise InputError(f"the record: {error}") from error
    files.check_size(len(data), "the record")
    return Record(value is not None, msgspec.Raw(data), types)


def _as_json(original: object, path: list[str], types: dict[str, str]) -> Any:
    if type(original) is str or original is None:
        return original
    if type(original) is Quantity:
        types[_pointer(path)] = _PERCENTAGE if original.unit == PER_CENT else _MONEY
        return original.text
    value = outermost(original)
    kind = type(value)
    if kind is dict or kind is list:
        if len(path) >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if kind is list:
            return [_as_json(item, [*path, str(index)], types) for index, item in enumerate(value)]
        return {
            key: item
            if type(item) is str or (type(item) is int and item.bit_length() < 64)
            else _as_json(item, [*path, key], types)
            for key, item in value.items()
        }
    source_type = None if kind is type(original) else type(original).__name__.lower()
    if kind is float and not math.isfinite(value):
        value, source_type = str(Decimal(value)), _NOT_FINITE
    elif kind is float:
        value = parse_decimal(repr(value))
    if source_type:
        types[_pointer(path)] = source_type
    return value


def _pointer(path: list[str]) -> str:
    return "".join(f"/{pointers.escape(part)}" for part in path)
