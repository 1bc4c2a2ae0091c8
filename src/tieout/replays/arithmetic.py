"""Whether an amount follows from others that the agent showed. Any sum of known amounts would fit most."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate, combinations

_NEAREST = 8
_COUNT = re.compile(r"(?<![\w$.,:/-])(?:[2-9]|1[0-2])(?![\w:)/]|[.,-]\d|\. )|(?<=[×x*])\d\b")
_COUNT_WORDS = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
_COUNT_WORD = re.compile(rf"\b(?:{'|'.join(_COUNT_WORDS)})\b", re.IGNORECASE)


def working_for(value: Decimal, before: list[Decimal], after: list[Decimal], text: str) -> str | None:
    """One sum or difference of neighbouring amounts, perhaps times a count that stands in the text."""
    counts = {
        *map(int, _COUNT.findall(text)),
        *(_COUNT_WORDS[word.lower()] for word in _COUNT_WORD.findall(text)),
    }
    steps = list(_steps(before[-_NEAREST:], after[: _NEAREST // 2]))
    for total, terms, operator in steps:
        if total == value:
            return operator.join(map(str, terms))
    for count in sorted(counts):
        for total, terms, operator in steps:
            if total * count == value:
                shown = operator.join(map(str, terms))
                return f"({shown}) × {count}" if len(terms) > 1 else f"{shown} × {count}"
    return None


def _steps(before: list[Decimal], after: list[Decimal]) -> Iterator[tuple[Decimal, list[Decimal], str]]:
    near = before + after
    for start in range(len(near)):
        for size, total in enumerate(accumulate(near[start:]), 1):
            yield total, near[start : start + size], " + "
    for high, low in combinations(sorted(set(near), reverse=True), 2):
        yield high - low, [high, low], " − "
        yield high + low, [high, low], " + "
