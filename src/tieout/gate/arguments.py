"""Reading values out of a call's arguments or a record, by field path."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tieout.documents import json_text
from tieout.documents.json_values import EXACT, exact
from tieout.scoring import paths
from tieout.scoring.paths import Wildcard

ABSENT: Any = object()
_ZERO = Decimal(0)
_MOST_PLACES = 40
_SURELY_SHORT = 10**_MOST_PLACES

parse_path = lru_cache(maxsize=4096)(paths.parse)


def values_at(root: object, path: str) -> list[Any]:
    """Every value that a path leads to, with ABSENT for each branch that ends early."""
    found: list[Any] = [root]
    for step in parse_path(path):
        parents, found = found, []
        for value in parents:
            found += _children(value, step)
    return found


def _children(value: Any, step: paths.Step) -> list[Any]:
    if type(value) is dict and type(step) is str:
        return [value.get(step, ABSENT)]
    if type(value) is dict and step is Wildcard.KEY:
        return list(value.values())
    if type(value) is list and step is Wildcard.ITEM:
        return value
    return [value[step] if type(value) is list and type(step) is int and step < len(value) else ABSENT]


def identity(value: Any) -> str | None:
    """The text by which values count as the same thing: 7, 7.0 and "7" name one order."""
    if type(value) is str:
        return value
    if value is ABSENT or value is None:
        return None
    if type(value) in (int, float, Decimal):
        return f"{exact(value).normalize(EXACT):f}"
    return json_text.dumps(value, sort_keys=True).decode()


def ids_at(root: object, path: str) -> list[str]:
    """The ids at a path, where a list stands for its items."""
    return [
        name
        for value in values_at(root, path)
        for item in (value if type(value) is list else [value])
        if (name := identity(item)) is not None
    ]


def amount_at(root: object, path: str) -> Decimal | None:
    """The sum of the numbers at a path, or None if any is absent, negative or not a number."""
    total = _ZERO
    for value in values_at(root, path):
        if not (type(value) is int and 0 <= value < _SURELY_SHORT):
            if type(value) not in (int, float, Decimal) or value < 0:
                return None
            value = exact(value)
            if _is_too_long(value):
                return None  # No sum of money, and it would make the running total enormous.
        total = EXACT.add(total, value)
    return total


def _is_too_long(number: Decimal) -> bool:
    number = number.normalize(EXACT)
    return number.adjusted() > _MOST_PLACES or int(number.as_tuple().exponent) < -_MOST_PLACES


def strings(value: object, path: str, with_keys: bool = False) -> Iterator[tuple[str, str]]:
    """Every string within a value, after its path. `with_keys` adds the keys that are more than a name."""
    if type(value) is str:
        yield path, value
    elif type(value) is dict:
        for key, item in value.items():
            if with_keys and not key.isidentifier():
                yield f"a key of {path}", key
            if type(item) is str:
                yield path + paths.key_suffix(key), item
            elif type(item) in (dict, list):
                yield from strings(item, path + paths.key_suffix(key), with_keys)
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from strings(item, f"{path}[{index}]", with_keys)


def shown(value: object) -> str:
    """The start of a value, for a message."""
    return json_text.dumps(value).decode()[:200]
