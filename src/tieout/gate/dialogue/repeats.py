"""How many payments of one amount a message states. Each statement is good for one."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from tieout.prose import units
from tieout.prose.markdown import BlockKind
from tieout.prose.mentions import Mention, read_mentions
from tieout.prose.reader import read
from tieout.prose.roles import MOVES, AmountRole

#: The count of a price for each of something, where nothing says how many there are.
ANY_NUMBER = 10**9

_BEFORE = re.compile(rf"\b({units.COUNT})(?: ?[×x]| (?:[a-z]+ ){{0,3}}?(?:[a-z]+s (?:of|worth|at|for))?) ?$")
_PLURAL_AFTER = re.compile(r" (?:[a-z]+ )?(?!(?:is|as|was|has|this|plus|less)\b)[a-z]{3,}(?<![su])s\b")
_PLURAL_BEFORE = re.compile(r"s (?:of|worth|at|for) $|[×x] ?$")
_TIMES_AFTER = re.compile(rf" ?(?:[a-z]+ ){{0,3}}(?:[×x] ?({units.COUNT})\b|({units.COUNT}) times|(twice))")
_RECURS = re.compile(r"\b(?:each|every|monthly|weekly|daily|yearly|annually|respectively)\b")
_ONE_MORE = re.compile(r"\b(?:another|one more|(?:a|the) (?:second|third|further))\b")
_AND = re.compile(r"\b(?:and|plus) (?:an? |one )?$")


def times_stated(text: str, alike: Sequence[Mention], quantity: int | Decimal | None = None) -> int:
    """`alike` are the message's mentions of the amount. To say the same thing again is not to say two."""
    value = alike[0].value
    multiples = (each.value / value for each in read_mentions(text) if value and _is_total(each))
    in_totals = [int(count) for count in multiples if count % 1 == 0 and count <= units.MOST_UNITS]
    counts = [_count(each, quantity) for each in alike]
    if max(in_totals, default=0) > 1:  # The total shows how many there are.
        counts = [count for count in counts if count != ANY_NUMBER]
    further = sum(
        bool(_ONE_MORE.search(each.label[-60:]) or _AND.search(each.label[-12:])) for each in alike[1:]
    )
    return max(1 + further, _listed(text, alike), *counts, *in_totals)


def is_one_more(mention: Mention) -> bool:
    """Whether it is said to come on top of an earlier one."""
    return bool(_ONE_MORE.search(mention.label[-60:]))


def _is_total(mention: Mention) -> bool:
    return mention.sums_up and mention.role in (*MOVES, AmountRole.TOTAL)


def _count(mention: Mention, quantity: int | Decimal | None) -> int:
    before = _BEFORE.search(mention.label[-60:])
    if before and (_PLURAL_AFTER.match(mention.sequel) or _PLURAL_BEFORE.search(before[0])):
        return units.read_count(before[1])
    if after := _TIMES_AFTER.match(mention.sequel):
        return 2 if after[3] else units.read_count(after[1] or after[2])
    if mention.unit and quantity:
        return 1  # The call's own quantity has taken up the "each".
    is_open = (
        mention.unit
        or _RECURS.search(f"{mention.label} {mention.sequel}")
        or _PLURAL_AFTER.match(mention.sequel)
    )
    return ANY_NUMBER if is_open else 1


def _listed(text: str, alike: Sequence[Mention]) -> int:
    """Items of one list are separate things, and so are amounts that are each for something else."""
    lines = {read(text).block_at(each.amount.start): each for each in alike if not each.sums_up}
    items = Counter(
        (line.parent, each.role) if each.role in MOVES else line.parent
        for line, each in lines.items()
        if line and line.kind in (BlockKind.ITEM, BlockKind.ROW)
    )
    labels = Counter(re.sub(r"\d+", "", each.label) for each in lines.values() if each.label.endswith(": "))
    return max((*items.values(), *labels.values()), default=1)
