"""Holds the money that a call moves against what the agent told the customer.

Any fair reading of the agent's words may clear it. Only a clear, current quote for this very call may
accuse it. Everything between is "not checked".
"""

import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import combinations

import msgspec

from tieout.gate.dialogue import cues, scope
from tieout.gate.dialogue.cues import MOVES, AmountRole
from tieout.gate.dialogue.mentions import Mention, Per
from tieout.gate.dialogue.record import Turn, Write
from tieout.gate.dialogue.replies import alters
from tieout.scoring import matching
from tieout.scoring.matching import Tolerance
from tieout.values import instants

#: A quote lapses once the agent has sent this many later messages.
SHELF_LIFE = 6
_MOST_TERMS = 8  # Of a sum that may explain a gap: with more, some sum fits any amount.
_MOST_UNITS = 12
_JOINED = re.compile(r"\b(?:and|including|includes|incl|with|plus|after|then)\b|[+(]")
_ASKS = re.compile(r"\?|\b(?:confirm|proceed|reply|let me know|go ahead)\b", re.IGNORECASE)
_UTC = instants.Zone("UTC")


class QuoteOutcome(StrEnum):
    MATCHED = "matched"
    WRONG = "wrong"
    NOT_CHECKED = "not checked"


class Terms(msgspec.Struct, frozen=True):
    """How to tell the quotes for one kind of call. `whole`: it moves a whole price, not a difference."""

    tolerance: Tolerance
    whole: bool = False
    currency: str | None = None
    about: re.Pattern[str] | None = None
    not_about: re.Pattern[str] | None = None


class QuoteResult(msgspec.Struct, frozen=True):
    """`quoted` is signed like a payment, and multiplied out where the price was for each person."""

    outcome: QuoteOutcome
    reason: str = ""
    turn: Turn | None = None
    mention: Mention | None = None
    quoted: Decimal | None = None


class QuoteCase(msgspec.Struct, frozen=True):
    """`others` are the conversation's other payments; `is_over` says that no more will come."""

    payment: Write
    terms: Terms
    turns: Sequence[Turn]
    subjects: Collection[str] = ()
    others: Sequence[Write] = ()
    is_over: bool = False


def check_quote(case: QuoteCase) -> QuoteResult:
    """Go back from the call to the last message that says what it will move."""
    lapsed = "no amount was quoted for it"
    current, age = True, 0
    for place in range(len(case.turns) - 1, -1, -1):
        turn = case.turns[place]
        if not turn.by_agent:
            continue
        age += 1
        if not turn.mentions:
            continue
        reading = _Reading(case, place)
        if result := reading.verdict(may_accuse=current and age <= SHELF_LIFE):
            return result
        lapsed = "none of the amounts named is a clear quote for it"
        current = current and not reading.offers_new_prices()
    return QuoteResult(QuoteOutcome.NOT_CHECKED, lapsed)


class _Reading:
    """One message of the agent, as it bears on one payment."""

    def __init__(self, case: QuoteCase, place: int) -> None:
        self.case, self.turn, self.later = case, case.turns[place], case.turns[place + 1 :]
        self.since = case.turns[place - 1].index if place else 0
        self.payment, self.terms = case.payment, case.terms
        self.amount = self.payment.amount or Decimal(0)
        self.target, self.direction = abs(self.amount), int(self.amount.compare(0))
        own = self.payment.subject
        subjects = scope.subjects_of(self.turn, {*case.subjects, own} if own else ())
        self.subject = {id(m): subject for m, subject in zip(self.turn.mentions, subjects, strict=True)}
        self.named = [
            m for m in self.turn.mentions if m.kind is not AmountRole.LIMIT and self._in_currency(m)
        ]
        self.own = [m for m in self.named if self.subject[id(m)] in (own, None, scope.SEVERAL)]

    def verdict(self, *, may_accuse: bool) -> QuoteResult | None:
        quotes = self._clear_quotes() if may_accuse else []
        hits = [m for m in self.named if self._fits(m, self.target)]
        fair = [m for m in hits if m.direction * self.direction >= 0]
        if against := [m for m in hits if m in quotes and m not in fair]:
            # An unsigned "difference" beside a stated direction does not take that direction back.
            fair = [m for m in fair if m.direction]
            if not fair:
                return self._result(QuoteOutcome.WRONG, against[-1])
        # Another subject's amount may be ours, misplaced by the layout, but not if we have our own.
        fair = [m for m in fair if m in self.own or not quotes]
        if fair and not (quotes and self._contradicts(quotes[-1], fair)):
            return self._result(QuoteOutcome.MATCHED, max(reversed(fair), key=lambda m: m.kind in MOVES))
        if shared := next((m for m in self.own if self._covers_several_calls(m)), None):
            return self._result(QuoteOutcome.MATCHED, shared, "together with other calls")
        if not quotes:
            part = self._run_that_sums_to(self.target, self.own) if may_accuse else None
            return self._result(QuoteOutcome.MATCHED, part[-1], "in parts") if part else None
        quote = quotes[-1]
        if self._adds_up(quote):
            return self._result(QuoteOutcome.MATCHED, quote, "in parts")
        if any(self._is_multiple(m) for m in self.own if m.kind in MOVES and not self._is_off_topic(m)):
            return QuoteResult(
                QuoteOutcome.NOT_CHECKED, "the price is for each of a number that is not known"
            )
        replies = [turn.text for turn in self.later if not turn.by_agent]
        extras = self.terms.not_about if self.terms.whole and self.direction > 0 else None
        if any(alters(reply, self.turn.text, extras) for reply in replies) and not self._is_echoed(quote):
            return QuoteResult(
                QuoteOutcome.NOT_CHECKED, "the customer asked for something else after the last quote"
            )
        return self._result(QuoteOutcome.WRONG, quote)

    def offers_new_prices(self) -> bool:
        """New prices mean a new proposal, which an older quote is not for."""
        prices = (AmountRole.PRICE, AmountRole.TOTAL, *MOVES)
        return any(m.kind in prices and m.per is not Per.UNIT and not self._is_off_topic(m) for m in self.own)

    def _result(self, outcome: QuoteOutcome, mention: Mention, reason: str = "") -> QuoteResult:
        total = self._total(mention) or mention.value
        return QuoteResult(outcome, reason, self.turn, mention, total * (mention.direction or 1))

    def _clear_quotes(self) -> list[Mention]:
        """The amounts that the customer would take for this call's, the likeliest last."""
        quotes = [m for m in self.own if self._says_what_moves(m) and self._is_for_this_call(m)]
        if self.terms.whole and not any(m.kind in MOVES and m.sums_up for m in quotes):
            totals = [m for m in quotes if m.kind is AmountRole.TOTAL]
            labels = {(m.label, m.per, m.value) for m in totals}
            if len(labels) > len({label[:2] for label in labels}):  # A menu: one label, many totals.
                quotes = [m for m in quotes if m not in totals]
        return sorted(
            quotes,
            key=lambda m: (
                bool(m.value),
                m.direction * self.direction >= 0,
                not self.terms.whole and self._is_echoed(m),
                m.sums_up,
                m.per is Per.ALL,
                m.value if self.terms.whole else 0,
            ),
        )

    def _says_what_moves(self, mention: Mention) -> bool:
        if self._total(mention) is None or (not mention.value and not mention.sums_up):
            return False
        if self.terms.about:
            return mention.kind in (*MOVES, AmountRole.TOTAL) and mention.direction * self.direction >= 0
        if not self.terms.whole:
            return mention.kind in MOVES
        is_price = mention.kind is AmountRole.TOTAL or self._is_offer(mention)
        return mention.direction == self.direction or (is_price and self.direction > 0)

    def _is_offer(self, mention: Mention) -> bool:
        """A lone price that the customer was asked to accept, unless the call may hold extras or several."""
        return (
            mention.kind is AmountRole.PRICE
            and self.named == [mention]
            and not self.terms.not_about
            and bool(_ASKS.search(self.turn.text, mention.amount.end))
            and not any(turn.by_agent and _ASKS.search(turn.text) for turn in self.later)
            and not any(self._agree(mention.value * n, self.target) for n in range(2, _MOST_UNITS + 1))
        )

    def _is_for_this_call(self, mention: Mention) -> bool:
        subject = self.subject[id(mention)]
        if subject == scope.SEVERAL or cues.SEVERAL.search(mention.label + mention.sequel[:60]):
            return False
        if self._reports_last_call(mention):
            return False
        twins = [mention] if self.terms.about else [m for m in self.own if m.value == mention.value]
        twins = [twin for twin in twins if twin.direction * mention.direction >= 0]
        for twin in filter(self._is_off_topic, twins):
            # A total that includes something else can be judged once the call for that is known.
            is_mixed = not self.terms.about and _JOINED.search(twin.label + twin.sequel[:30])
            if not (
                is_mixed
                and ((self.terms.whole and self.direction > 0) or (self.case.is_over and twin.sums_up))
            ):
                return False
        for other in self.case.others:
            came_between = self.turn.index <= other.index <= self.payment.index
            if came_between and other.tool == self.payment.tool and subject in (None, other.subject):
                return False
            if came_between and other.amount is None and mention.sums_up and subject in (None, other.subject):
                return False  # The total may include that call.
        return not any(self._fits(mention, abs(total)) for total in _sums(self._other_amounts()))

    def _reports_last_call(self, mention: Mention) -> bool:
        """What follows a call and asks nothing is news of that call, unless it names another subject."""
        done = [other for other in self.case.others if self.since <= other.index < self.turn.index]
        is_theirs = any(self.subject[id(mention)] in (None, other.subject) for other in done)
        return is_theirs and bool(self.later) and not _ASKS.search(self.turn.text, mention.amount.end)

    def _is_off_topic(self, mention: Mention) -> bool:
        about, not_about = self.terms.about, self.terms.not_about
        near = f"{mention.label[-90:]} {' '.join(re.split(r'[,;(]| and ', mention.sequel)[0].split()[:7])}"
        title = mention.heading.partition(":")[0]
        heading = title if len(title) < 50 and not mention.sums_up else ""
        if not about and _JOINED.search(heading):
            heading = ""
        if about and not about.search(f"{near} {heading}"):
            return True
        if not_about and mention.label.count(" ") > 6:  # In a long sentence, only the amount's own clause.
            near = re.split(r", (?=which|so|but)|; ", near)[-1]
        return bool(not_about and not_about.search(f"{near} {heading}"))

    def _is_echoed(self, mention: Mention) -> bool:
        said = (
            other.value
            for turn in self.later
            if not turn.by_agent
            for other in turn.mentions
            if other.kind is not AmountRole.LIMIT
        )
        return mention.value in said

    def _contradicts(self, quote: Mention, hits: list[Mention]) -> bool:
        """Whether the right price is only listed, and the customer is told that another amount moves."""
        if all(m.per is Per.PERSON for m in hits) and quote.per is Per.ALL and quote.sums_up:
            return not self._adds_up(quote)
        is_listed = quote not in hits and all(m.kind in (AmountRole.PRICE, AmountRole.PAID) for m in hits)
        is_share = any(self._agree(m.value * n, quote.value) for m in hits for n in range(2, _MOST_UNITS))
        return (
            self.terms.whole
            and is_listed
            and not is_share
            and not self._adds_up(quote)
            and len(self.own) == len(self.named)
        )

    def _covers_several_calls(self, mention: Mention) -> bool:
        if mention.kind not in (*MOVES, AmountRole.TOTAL) or not self.direction:
            return False
        others = self._other_amounts(since=self.turn.index)
        if not mention.sums_up:  # Only a net figure sets charges against refunds.
            others = [amount for amount in others if amount * self.direction > 0]
        return any(self._fits(mention, abs(self.amount + total)) for total in _sums(others))

    def _adds_up(self, quote: Mention) -> bool:
        """Whether other amounts that the agent named close the gap: extras, shares, or the quote's parts."""
        total = self._total(quote) or Decimal(0)
        parts = self._run_that_sums_to(total, [m for m in self.named if m.value != quote.value]) or []
        if any(
            self._agree(part, self.target) for part in _sums([self._total(m) or m.value for m in parts], 7)
        ):
            return True
        moves = [m for m in self.own if m.kind in MOVES and m.value != quote.value]
        within = {m.value for m in self._run_that_sums_to(total, moves) or parts}  # Already in the quote.
        is_share = not quote.sums_up or "remain" in quote.label
        extras: list[Decimal] = []
        for mention in self._nearby():
            if mention.value == quote.value or self._total(mention) == total or mention.value in within:
                continue
            if self._is_off_topic(mention) and not self.terms.about:
                many = range(1, 5) if mention.per is not Per.ALL else [1]
                sizes = {mention.value * times for times in (*many, self.payment.people or 1)}
                if any(self._agree(abs(total - self.target), size) for size in sizes):
                    return True
                extras.append(self._total(mention) or mention.value)
            elif is_share and mention in self.own and mention.kind in (*MOVES, AmountRole.FUNDS):
                opposed = mention.direction * quote.direction < 0
                extras.append((self._total(mention) or mention.value) * (-1 if opposed else 1))
            elif self.terms.whole and mention.per is not Per.ALL and mention.kind is not AmountRole.TOTAL:
                extras.append(self._total(mention) or mention.value)
        return any(self._agree(abs(total + extra), self.target) for extra in _sums(extras, 4))

    def _nearby(self) -> list[Mention]:
        later = [m for turn in self.later if turn.by_agent for m in turn.mentions]
        return [
            m for m in (*self.named, *later) if m.value and m.kind not in (AmountRole.LIMIT, AmountRole.PAID)
        ]

    def _run_that_sums_to(self, goal: Decimal, mentions: list[Mention]) -> list[Mention] | None:
        """Two or more neighbours, as in an itemised list or a split between cards."""
        values = [self._total(m) or m.value for m in mentions]
        for start in range(len(values)):
            total = values[start]
            for end in range(start + 1, min(len(values), start + _MOST_TERMS)):
                total += values[end]
                if self._agree(total, goal):
                    return mentions[start : end + 1]
                if total > goal:
                    break
        return None

    def _other_amounts(self, since: int = 0) -> list[Decimal]:
        others = sorted(self.case.others, key=lambda other: -abs(other.index - self.payment.index))
        return [other.amount for other in others if other.index >= since and other.amount]

    def _total(self, mention: Mention) -> Decimal | None:
        if mention.per is Per.ALL:
            return mention.value
        return (
            mention.value * self.payment.people if mention.per is Per.PERSON and self.payment.people else None
        )

    def _fits(self, mention: Mention, amount: Decimal) -> bool:
        if (total := self._total(mention)) is None:
            counts = () if self._is_off_topic(mention) else (1, self.payment.people or 1)
            return any(self._agree(mention.value * count, amount) for count in counts)
        if abs(total - amount) < total / 10 and mention.is_rough:
            last_place = Decimal(10) ** int(total.normalize().as_tuple().exponent)
            return abs(total - amount) < max(last_place / 2, min(last_place, Decimal(1)))
        return self._agree(total, amount)

    def _is_multiple(self, mention: Mention) -> bool:
        if self._total(mention) is not None:
            return False
        return any(self._agree(mention.value * count, self.target) for count in range(2, _MOST_UNITS + 1))

    def _in_currency(self, mention: Mention) -> bool:
        currencies = mention.amount.currencies
        return not currencies or not self.terms.currency or self.terms.currency in currencies

    def _agree(self, said: Decimal, moved: Decimal) -> bool:
        return matching.mismatch(said, moved, "float", self.terms.tolerance, _UTC) is None


def _sums(values: Sequence[Decimal], most: int = _MOST_TERMS) -> Iterable[Decimal]:
    """The sum of each choice of up to `most` among the last few values."""
    values = values[-_MOST_TERMS:]
    return {sum(choice, Decimal(0)) for size in range(1, most + 1) for choice in combinations(values, size)}
