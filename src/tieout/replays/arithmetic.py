"""Whether an amount follows from others that the agent showed. Any sum of known amounts would fit most."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate, combinations

_NEAREST = 8


def working_for(value: Decimal, before: list[Decimal], after: list[Decimal], counts: list[int]) -> str | None:
    """One sum or difference of neighbouring amounts, perhaps times one of the message's `counts`."""
    steps = list(_steps(before[-_NEAREST:], after[: _NEAREST // 2]))
    for total, terms, operator in steps:
        if total == value:
            return operator.join(map(str, terms))
    for count in counts:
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
