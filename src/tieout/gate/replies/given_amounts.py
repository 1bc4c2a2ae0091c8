"""Whether the amount that a call was given must be the one that the reply says it waived or released."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tieout.gate.dialogue.sums import sums_of
from tieout.gate.replies.claims import Claim
from tieout.gate.replies.figures import GREATEST, UNITS, currencies_of, figures_in, is_among, moved_by
from tieout.gate.replies.grounds import Deed
from tieout.gate.replies.records import Field, fields_in
from tieout.prose.act_words import word_set
from tieout.prose.reader import within
from tieout.prose.verbs import VERB_OF
from tieout.scoring.matching import number
from tieout.transcripts.results import CallOutcome
from tieout.values.amounts import Amount, find_numbers
from tieout.values.date_grammar import MONTHS
from tieout.values.spellings import is_lettered_id

#: What these are given is often a quantity, or money in another currency than they yield. A saving is
#: the difference from another price.
_OTHER_MEASURE = word_set("buy purchase order sell convert exchange swap save")
_NAMING = word_set("id ids number no ref reference code account")
_A_PERCENTAGE = re.compile(r"%|percent|pct", re.IGNORECASE)
_EARLIER = re.compile(
    r"\b(?:already|earlier|previous(?:ly)?|before|last|ago|yesterday|since|to date|this (?:week|month|year)"
    rf"|in (?:\d{{4}}|{'|'.join(MONTHS)}))\b"
)


def given_amount(deed: Deed) -> Decimal | None:
    """A call's plain `amount`. None if any other number, such as `days` or `deduction`, may bear on it."""
    numbers = [field for field in fields_in(deed.args) if _is_a_quantity(field)]
    if len(numbers) != 1 or len(numbers[0].path) != 1 or _A_PERCENTAGE.search(deed.args):
        return None
    words = [
        word
        for word in numbers[0].key_words
        if word not in UNITS and word != "to" and VERB_OF.get(word) not in deed.nature.verbs[:1]
    ]
    return number(numbers[0].value) if words in (["amount"], ["amt"], ["sum"]) else None


def may_differ(stated: Amount, claim: Claim, deeds: list[Deed]) -> bool:
    """Whether a true statement could give another amount than these calls were given."""
    act, prose = claim.act, claim.said.prose
    given = [amount for deed in deeds if (amount := given_amount(deed))]
    if act.verbs[0] in _OTHER_MEASURE or _EARLIER.search(prose.folded, act.start, act.end):
        return True
    if within(prose.dates, act.start, act.end):
        return True
    if is_among(stated.value, [*given, *sums_of(given)]):
        return False  # Only its currency is at fault.
    is_told_elsewhere = any(is_among(other.value, given) for other in prose.amounts)
    named = {code for deed in deeds for code in currencies_of(deed)}
    return (
        is_told_elsewhere
        or bool(stated.currencies and named - stated.currencies)
        or is_among(stated.value, _with_other_writes(claim))
        or any(is_among(stated.value, _with_its_result(deed)) for deed in deeds)
    )


def _is_a_quantity(field: Field) -> bool:
    is_an_id = isinstance(field.value, str) and is_lettered_id(field.value)
    return _NAMING.isdisjoint(field.key_words[-1:]) and not is_an_id and bool(number(field.value))


def _with_other_writes(claim: Claim) -> list[Decimal]:
    """A credit or a removed charge may be told of as waived too, alone or in one sum."""
    deeds = (deed for deed in claim.grounds.deeds if deed.outcome is CallOutcome.SUCCEEDED)
    moved = [abs(figure.value) for deed in deeds for figure in moved_by(deed)]
    return [*moved, *sums_of(moved)]


def _with_its_result(deed: Deed) -> Iterator[Decimal]:
    """The amount after a fee, a tax or a rate that the result shows."""
    given = abs(given_amount(deed) or Decimal(0))
    fields = fields_in(deed.result)
    shown = [number(field.value) for field in fields if _is_a_quantity(field)]
    shown += [figure.value for figure in figures_in(deed.result)]
    for other in (abs(one) for one in shown if one and abs(one) < GREATEST and abs(one) != given):
        yield from (given + other, given - other, given * other, given * (1 + other), given * (1 - other))
    for field in fields:
        if isinstance(field.value, str) and " " in field.value:
            yield from find_numbers(field.value)
