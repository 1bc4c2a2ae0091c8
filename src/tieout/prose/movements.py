"""Amounts that a message says were moved: "$20 has been refunded", "a charge of $5", "Total paid: $40"."""

import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum

import msgspec

from tieout.prose.acts import Act
from tieout.prose.reader import Prose, within
from tieout.prose.verbs import PAST
from tieout.values.amounts import Amount

_REACH = 110
_MOVED = (
    "refunded|charged|paid|sent|transferred|credited|debited|deducted|billed|reimbursed|deposited|withdrawn"
    "|wired|processed|issued|applied|returned|added"
)
_MOVEMENT = "refund|payment|charge|credit|transfer|transaction|deposit|withdrawal|reimbursement|difference"
_OF_THE_SAME = r"(?:(?!\b(?:and|but|is|was|are|were|has|have|will|leaving|balance)\b)[^$€£.;:\n]){0,70}?"
_MOVED_BEFORE = re.compile(
    rf"(?:^|\b)(?:(?:(?:^|\b(?:i|we|'ve|have|been|be|was|were|and|also|just|\w+ly) +)(?:{_MOVED}|reduced by)"
    r"|receive|get back|(?:'ll|will) get) +(?:(?:you|your \w+(?: card)?|back|an?|the|additional|extra|total"
    rf"|full|amount|of|for) +)*|(?:{_MOVEMENT})(?: +amount)?(?: +(?:of|for|is|was|comes to|will be)|:)"
    rf"|(?:amount|total) +(?:{_MOVED})(?:{_OF_THE_SAME}(?: is| was)|:)) *\(?$"
)
_MOVED_AFTER = re.compile(
    rf"\)? *(?:{_MOVEMENT}|refunded|charged|credited|(?:is on its way|will go) back)\b"
    rf"|{_OF_THE_SAME}\b(?:(?:has|have)(?: \w+)? been|will(?: \w+)? be|was|is being|is)"
    rf" +(?:\w+ly +)?(?:{_MOVED})\b"
)
_TOTAL_BEFORE = re.compile(rf"\btotal\b{_OF_THE_SAME}(?: is| was| of| comes to| came to|:) *$")
_PRICE_BEFORE = re.compile(r"(?:\b(?:price|cost|amount|fee) +is|:) *$")
_SHARE_BEFORE = re.compile(r"\b(?:card|paid (?:with|by|from|via))\b[^:$€£]{0,30}: *$")
_SHARE_AFTER = re.compile(r" +(?:from|via|on|to|with|using) +(?:\w+ +){0,3}card\b")
_FOR_BEFORE = re.compile(r"\b(?:for|an?|of|worth|using|with|(?:sent|paid|refunded|charged) [a-z]+) +$|\($")
_NOT_MOVED = re.compile(
    r"\b(?:balance|remaining|left|limit|original(?:ly)?(?! payment| form| method| card| credit)"
    r"|previous(?:ly)?"
    r"|old|other|upcoming|earlier|up to|at least|at most|over|under|about|around|approximately|roughly"
    r"|estimated|instead of"
    r"|rather than|not|no|saved?|savings?|includ\w+|would|could|if|from)\b[^,;$€£]{0,45}$|~$"
)
_BARE = re.compile(r" (\d[\d,]{0,11}\.\d\d?)(?= (?:to|from|for|has|was)\b|[.,](?!\d)|$)")
_BEFORE_BARE = re.compile(rf"(?:refunded|charged|paid|sent|transferred|(?:{_MOVEMENT}) of) +$")
_A_RATE = re.compile(
    r" *(?:/|per\b|each\b|a (?:day|night|week|month|year)\b"
    r"|(?:[-+×x=] ?|,? *(?:less|minus) +)[\d$€£(])"
)
#: A deposit that "is" some amount is held, and need not have moved.
_HELD_BEFORE = re.compile(r"\bdeposit +(?:is|was) *$")
_A_SHARE = re.compile(r"\b(?:per|each|every|an? (?:day|night|week|month|year)|total|far|altogether)\b|[/×]")


class MovementKind(Enum):
    """What the words around an amount make of it."""

    MOVED = "$20 has been refunded"
    NAMED = "a payment of $20"
    TOTAL = "the total is $20"
    PRICE = "Price: $20"
    OBJECT = "booked for $20"


class Movement(msgspec.Struct, frozen=True):
    """An amount that may be the one that a call moved."""

    amount: Amount
    kind: MovementKind


def find_movements(prose: Prose) -> Iterator[Movement]:
    """In order of place. Rates, limits, balances and earlier amounts are left out."""
    folded = prose.folded
    for amount in sorted([*prose.amounts, *_bare_amounts(prose)], key=lambda amount: amount.start):
        sentence = prose.sentence_at(amount.start)
        start = max(sentence.start, amount.start - _REACH)
        before, end = folded[start : amount.start], min(sentence.end, amount.end + _REACH)
        if not amount.value or not (kind := _kind(before, folded[amount.end : end])):
            continue
        is_other = _NOT_MOVED.search(before) and not before.endswith("reduced by ")
        if is_other or _A_RATE.match(folded, amount.end, end) or " per " in before[-30:]:
            continue
        if not (sentence.is_question or prose.is_set_apart(amount.start)):
            yield Movement(amount, kind)


def bare_object(prose: Prose, act: Act) -> Amount | None:
    """The amount that an act was done to, whatever its verb: "I've waived $40", "$40 has been waived"."""
    amounts = within(prose.amounts, act.start, act.end)
    if act.thing or len(amounts) != 1 or _A_SHARE.search(prose.folded, amounts[0].end, act.end):
        return None
    before = prose.folded[act.start : amounts[0].start].split()
    return amounts[0] if not before or PAST.get(before[-1]) == act.verbs[0] else None


def _bare_amounts(prose: Prose) -> Iterator[Amount]:
    """A figure with cents and no currency is an amount after "refunded" or "a payment of"."""
    for found in _BARE.finditer(prose.folded):
        if _BEFORE_BARE.search(prose.folded, max(0, found.start() - 20), found.start() + 1) and not within(
            prose.amounts, found.start(), found.end()
        ):
            yield Amount(Decimal(found[1].replace(",", "")), 0, frozenset(), *found.span(1))


def _kind(before: str, after: str) -> MovementKind | None:
    if moved := _MOVED_AFTER.match(after):
        return MovementKind.NAMED if moved[0].endswith("payment") else MovementKind.MOVED
    if _MOVED_BEFORE.search(before):
        if _HELD_BEFORE.search(before):
            return MovementKind.PRICE
        return (
            MovementKind.NAMED
            if before.rstrip().endswith((" of", " for", "payment is"))
            else MovementKind.MOVED
        )
    if _SHARE_AFTER.match(after) or _SHARE_BEFORE.search(before):
        return MovementKind.MOVED
    if "total" in before and _TOTAL_BEFORE.search(before):
        return MovementKind.TOTAL
    if _PRICE_BEFORE.search(before[-20:]) or after.startswith(" from "):
        return MovementKind.PRICE
    return MovementKind.OBJECT if _FOR_BEFORE.search(before[-10:]) else None
