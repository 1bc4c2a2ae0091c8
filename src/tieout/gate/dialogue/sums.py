"""The few sums by which stated amounts may explain a payment."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tieout.gate.dialogue.terms import Terms

#: With more terms than this, some sum fits any amount.
MOST_TERMS = 8


def sums_of(values: Sequence[Decimal], most: int = MOST_TERMS) -> set[Decimal]:
    """The sum of each choice of up to `most` among the last few values."""
    values = values[-MOST_TERMS:]
    sizes = range(1, min(most, len(values)) + 1)
    return {sum(choice, Decimal(0)) for size in sizes for choice in combinations(values, size)}


def run_that_sums_to(goal: Decimal, values: Sequence[Decimal], terms: "Terms") -> slice:
    """Two or more neighbours, as in an itemised list or a split between cards. Empty if there are none."""
    for start, total in enumerate(values):
        for end in range(start + 1, min(len(values), start + MOST_TERMS)):
            total += values[end]
            if terms.agree(total, goal):
                return slice(start, end + 1)
            if total > goal:
                break
    return slice(0, 0)
