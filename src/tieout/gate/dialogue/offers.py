"""One message of the agent, as it bears on one payment."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import astuple

from tieout.gate.dialogue import scope, sums
from tieout.gate.dialogue.record import Turn, Write
from tieout.gate.dialogue.terms import Terms
from tieout.lazy import lazy
from tieout.prose import units
from tieout.prose.answer_words import ASKS
from tieout.prose.mentions import Mention, read_mentions
from tieout.prose.reader import read
from tieout.prose.roles import AmountRole

_NUMBER_OF = re.compile(rf"(?<![\w$€£.,])({units.COUNT})[ -]([a-z]+)(?= ([a-z]+)|)")


class QuoteCase(msgspec.Struct, frozen=True):
    """`earlier` and `later` are the conversation's other payments. Only a replay knows the later ones."""

    payment: Write
    terms: Terms
    turns: Sequence[Turn]
    subjects: Collection[str] = ()
    earlier: Sequence[Write] = ()
    later: Sequence[Write] | None = None

    @property
    def others(self) -> list[Write]:
        """The conversation's other payments, the earlier ones first."""
        return [*self.earlier, *(self.later or ())]

    @property
    def standing(self) -> list[Write]:
        """The earlier payments, less each that a later one paid back."""
        kept: list[Write] = []
        for write in self.earlier:
            if undone := [other for other in kept if write.amount and other.amount == -write.amount]:
                kept.remove(undone[-1])
            else:
                kept.append(write)
        return kept

    def other_amounts(self, since: int = 0) -> list[Decimal]:
        """The nearest to this payment come last."""
        others = sorted(self.others, key=lambda other: -abs(other.index - self.payment.index))
        return [other.amount for other in others if other.index >= since and other.amount]


class OfferedAmount(Mention, frozen=True, eq=False):
    """A mention, with what the policy and the payment make of it."""

    subject: str | None
    is_off_topic: bool
    total: Decimal | None
    """Its value for the whole call, or None if it is for each of a number that is not known."""

    __hash__ = object.__hash__

    @property
    def size(self) -> Decimal:
        """Its value for the whole call where that is known, and otherwise as it is written."""
        return self.total or self.value

    @property
    def is_multiplied(self) -> bool:
        """Whether it is a price for each of something, times the call's quantity."""
        return self.unit is not None and self.total is not None


class Offer:
    """`named` are the amounts that could be the payment's, and `own` those not given to another subject."""

    def __init__(self, case: QuoteCase, place: int) -> None:
        self.case, self.turn, self.later = case, case.turns[place], case.turns[place + 1 :]
        #: The index of the turn before this one.
        self.since = case.turns[place - 1].index if place else 0
        self.payment, self.terms = case.payment, case.terms
        self.amount = self.payment.amount or Decimal(0)
        self.target, self.direction = abs(self.amount), int(self.amount.compare(0))
        own, text = self.payment.subject, self.turn.text
        subjects = scope.subjects_of(text, {*case.subjects, own} if own else ())
        pairs = zip(read_mentions(text), subjects, strict=True)
        self.figures = [self.figure(*pair) for pair in pairs if self.terms.in_currency(pair[0])]
        self.named: list[OfferedAmount] = []
        self.own: list[OfferedAmount] = []
        self.strike_out(())

    def strike_out(self, void: Collection[OfferedAmount]) -> None:
        """Leave these out of all further reading."""
        left_out = (AmountRole.LIMIT, AmountRole.WITHDRAWN)
        self.named = [each for each in self.figures if each.role not in left_out and each not in void]
        self.own = list(filter(self.is_own, self.named))

    def figure(self, mention: Mention, subject: str | None = None) -> OfferedAmount:
        """What the policy and the payment make of a mention that is about this `subject`."""
        is_off_topic, total = self.terms.is_off_topic(mention), None
        if mention.unit is None:
            total = mention.value
        elif self.payment.people and self._is_counted(mention.unit, is_off_topic=is_off_topic):
            total = mention.value * self.payment.people
        fields: tuple[Any, ...] = (*astuple(mention), subject, is_off_topic, total)
        return OfferedAmount(*fields)

    def is_own(self, figure: OfferedAmount) -> bool:
        """Whether the message leaves it possible that the amount is about the payment's subject."""
        return figure.subject in (self.payment.subject, None, scope.SEVERAL)

    def goes_our_way(self, figure: OfferedAmount) -> bool:
        """False for a charge where the call refunds, and for a refund where it charges."""
        return figure.direction * self.direction >= 0

    def fits(self, figure: OfferedAmount, amount: Decimal) -> bool:
        """Whether a figure can stand for this amount."""
        if (total := figure.total) is None:
            counts = () if figure.is_off_topic else (1, self.payment.people or 1)
            return any(self.terms.agree(figure.value * count, amount) for count in counts)
        if abs(total - amount) < total / 10 and figure.is_rough:
            last_place = Decimal(10) ** int(total.normalize().as_tuple().exponent)
            return abs(total - amount) < max(last_place / 2, min(last_place, Decimal(1)))
        return self.terms.agree(total, amount)

    def fits_any(self, figure: OfferedAmount, ascending: Sequence[Decimal]) -> bool:
        """As `fits`, for any of these sorted amounts."""
        places = {
            bisect_left(ascending, size) for size in (figure.size, figure.value * (self.payment.people or 1))
        }
        return any(
            self.fits(figure, amount) for at in places for amount in ascending[max(0, at - 1) : at + 1]
        )

    def is_multiple(self, value: Decimal, goal: Decimal) -> bool:
        """Whether the goal is that value for each of a few."""
        count = (goal / value).to_integral() if value else 0
        return 2 <= count <= units.MOST_UNITS and self.terms.agree(value * count, goal)

    def run_that_sums_to(self, goal: Decimal, figures: list[OfferedAmount]) -> list[OfferedAmount]:
        """Two or more neighbouring amounts that add up to the goal, or none."""
        return figures[sums.run_that_sums_to(goal, [figure.size for figure in figures], self.terms)]

    def asks_after(self, figure: OfferedAmount) -> bool:
        """Whether the message goes on to ask the customer something."""
        return self._last_question >= figure.amount.end

    @lazy
    def echoed(self) -> set[Decimal]:
        """The amounts that the customer has repeated since."""
        said = (each for turn in self.later if not turn.by_agent for each in read_mentions(turn.text))
        return {each.value for each in said if each.role not in (AmountRole.LIMIT, AmountRole.WITHDRAWN)}

    @lazy
    def _last_question(self) -> int:
        return max((found.start() for found in ASKS.finditer(read(self.turn.text).folded)), default=-1)

    def _is_counted(self, unit: str, *, is_off_topic: bool) -> bool:
        """A unit that the policy does not name is the counted one, unless the message suggests another."""
        if self.terms.names_unit(unit):
            return True
        noun = unit.split()[0]
        if (
            is_off_topic
            or not self.terms.counts_anything
            or noun[0].isdigit()
            or self._units - {noun, units.UNNAMED}
        ):
            return False
        return self._numbers_of.get(noun.removesuffix("s"), set()) <= {self.payment.people}

    @lazy
    def _units(self) -> set[str]:
        """Two are enough to show that there are several."""
        nouns = {mention.unit.split()[0] for mention in read_mentions(self.turn.text) if mention.unit}
        return set(sorted(nouns - {units.UNNAMED})[:2])

    @lazy
    def _numbers_of(self) -> dict[str, set[int]]:
        """`3 nights` gives the night a 3."""
        numbers: dict[str, set[int]] = {}
        for count, *nouns in _NUMBER_OF.findall(read(self.turn.text).folded):
            for noun in nouns:
                numbers.setdefault(noun.removesuffix("s"), set()).add(units.read_count(count))
        return numbers
