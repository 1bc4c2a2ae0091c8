"""Totals of listed parts: a list or a table of amounts with a line for their total."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

import msgspec

from tieout.prose.blocks import Block
from tieout.prose.markdown import BlockKind
from tieout.prose.reader import Prose, within
from tieout.prose.sums import agrees
from tieout.values.amounts import Amount

_MOST_PARTS, _MOST_TRIED, _MOST_TIMES, _REACH = 200, 5, 12, 60
_TOTAL = re.compile(r"total\b")
_TOTAL_LABEL = re.compile(
    r"[ |]*(?:the |your |that's a |for a )?(?:grand |sub-?|new |order |overall )?total\b"
    r"(?: +(?:cost|price|amount|due|refund|charges?|paid|to pay|spent|spending|balance|value))*"
    r"(?: +(?:is|comes to|of|will be|would be))?[ :|=]*"
)
_FOR_A_TOTAL = re.compile(r"(?:for|making|giving|to) a total of +$|totall?ing +$")
#: A line with one of these is no plain part: it offers a choice, a rate or a share.
_NO_PLAIN_PART = re.compile(r"\b(?:or|option|per|each|from|up to|about|approx\w*|total)\b|[%×~/]|\d ?x|x ?\d")
_COUNT = re.compile(r"(?<![\w.,$€£:-])\d{1,2}(?![\w.,:-])")


class Total(msgspec.Struct, frozen=True):
    """`start` and `end` bound the words that give the total."""

    start: int
    end: int
    stated: Decimal
    parts: tuple[Decimal, ...]
    is_right: bool | None
    """None where the total is not the plain sum, but could follow from the parts in some other way."""


def find_totals(prose: Prose) -> Iterator[Total]:
    """Each total that stands directly after two or more parts."""
    if "total" not in prose.folded or len(prose.amounts) < 3:
        return
    others = {amount.value for amount in prose.amounts}
    for start, amount, parts in (*_listed(prose), *_in_a_sentence(prose)):
        is_one_currency = len({part.currencies for part in (*parts, amount) if part.currencies}) <= 1
        if len(parts) >= 2 and is_one_currency and not prose.is_set_apart(amount.start):
            values = tuple(part.value for part in parts)
            yield Total(start, amount.end, amount.value, values, _judge(amount.value, values, others))


def _listed(prose: Prose) -> Iterator[tuple[int, Amount, list[Amount]]]:
    sentences = dict.fromkeys(prose.sentence_at(found.start()) for found in _TOTAL.finditer(prose.folded))
    labels = {one.start: _TOTAL_LABEL.match(prose.folded, one.start, one.end) for one in sentences}
    ends = {label.end() for label in labels.values() if label}
    if not any(amount.start in ends for amount in prose.amounts):
        return
    for at, block in enumerate(prose.blocks):
        amounts = within(prose.amounts, block.start, block.end)
        label = _TOTAL_LABEL.match(prose.folded, block.start, block.end)
        if label and len(amounts) == 1 and amounts[0].start == label.end():
            above = prose.blocks[max(0, at - _MOST_PARTS) : at]
            yield block.start, amounts[0], _parts(prose, above, block, amounts[0])


def _parts(prose: Prose, above: list[Block], line: Block, total: Amount) -> list[Amount]:
    """The amounts of the list above a total, or none if any line of it leaves a doubt."""
    parts: list[Amount] = []
    for block in reversed(above):
        if block.parent is not above[-1].parent or block.kind is not above[-1].kind:
            break
        amounts = within(prose.amounts, block.start, block.end)
        if line.kind is BlockKind.ROW:
            column = line.column_at(total.start)
            amounts = [one for one in amounts if block.column_at(one.start) == column]
        if not amounts and block.kind is BlockKind.PARAGRAPH:
            break
        if len(amounts) != 1 or _NO_PLAIN_PART.search(prose.folded, block.start, block.end):
            return []
        if line.kind is BlockKind.ROW and _COUNT.search(prose.folded, block.start, block.end):
            return []  # A quantity, which may multiply the price.
        parts.append(amounts[0])
    is_nested = bool(above) and above[-1].depth > max(line.depth, 1)
    return [] if is_nested or len(parts) == _MOST_PARTS else parts[::-1]


def _in_a_sentence(prose: Prose) -> Iterator[tuple[int, Amount, Sequence[Amount]]]:
    for amount in prose.amounts:
        if label := _FOR_A_TOTAL.search(prose.folded, max(0, amount.start - _REACH), amount.start):
            start = prose.sentence_at(amount.start).start
            if amount.start - start < _MOST_PARTS * 2:
                is_plain = not _NO_PLAIN_PART.search(prose.folded, start, label.start())
                yield label.start(), amount, within(prose.amounts, start, label.start()) if is_plain else []


def _judge(stated: Decimal, parts: tuple[Decimal, ...], others: set[Decimal]) -> bool | None:
    """A part may be a discount or left out, all may count for several, or one more may stand elsewhere."""
    whole = sum(parts, Decimal(0))
    if agrees(stated, whole):
        return True
    reachable = {whole, *(whole - part for part in parts), *(whole - 2 * part for part in parts)}
    reachable |= {whole + part * extra for part in parts for extra in range(1, 4)}
    if len(parts) <= _MOST_TRIED:
        signed = {Decimal(0)}
        for part in parts:
            signed = {total + sign * part for total in signed for sign in (-1, 0, 1)}
        reachable |= signed
    reachable |= {whole * times for times in range(2, _MOST_TIMES + 1)}
    is_explained = any(agrees(stated, value) for value in reachable) or abs(stated - whole) in others
    return None if is_explained else False
