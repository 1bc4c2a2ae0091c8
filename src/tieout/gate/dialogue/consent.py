"""Whether the customer said yes to a write since its details were last stated."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from tieout.gate import arguments
from tieout.gate.dialogue import repeats, scope
from tieout.gate.dialogue.offers import Offer, QuoteCase
from tieout.gate.dialogue.payments import Money
from tieout.gate.dialogue.quote_results import HALF_A_CENT, QuoteOutcome
from tieout.gate.dialogue.record import Turn, Write
from tieout.gate.dialogue.sums import sums_of
from tieout.gate.dialogue.terms import terms_of
from tieout.gate.dialogue.withdrawn import Retractions
from tieout.gate.replies.tools import words_of
from tieout.lazy import lazy
from tieout.prose.answer_words import EXCEPT
from tieout.prose.answers import Answer, asks_leave, calls_off, read_answer
from tieout.prose.identifiers import LONGEST, TOKEN
from tieout.prose.mentions import Mention, read_mentions
from tieout.prose.reader import read
from tieout.prose.roles import MOVES, AmountRole
from tieout.prose.units import MOST_UNITS
from tieout.prose.verbs import FAMILIES, VERB_OF, Family

_REASONS = {Answer.NO: "the customer said no", Answer.HEDGE: "the customer has not decided"}
_SUMS = (*MOVES, AmountRole.TOTAL)
_SEVERAL = re.compile(r"\b(?:twice|two|three|four|five|both|each|another|\d+ times|\d ?[×x]|[×x] ?\d)\b")
_SHAPE = str.maketrans("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 10 + "A" * 26)
_ANY_TERMS = terms_of(Money(), HALF_A_CENT, None)
_REACH = 60


class ConsentCase(msgspec.Struct, frozen=True):
    """`earlier` are the writes that needed a yes before this one. The customer must have spoken."""

    write: Write
    args: dict[str, Any]
    turns: Sequence[Turn]
    earlier: Sequence[Write]
    subjects: Collection[str]
    quoted: Collection[QuoteOutcome]
    """What each [[quote]] that covers the call made of it."""


class Lack(msgspec.Struct, frozen=True):
    """Why a write is not confirmed, and the turn that shows it."""

    reason: str
    turn: Turn


def lack_of_consent(case: ConsentCase) -> Lack | None:
    """Go back from the call to the customer's last answer."""
    turns = case.turns
    last = next(turn for turn in reversed(turns) if not turn.by_agent)
    last_write = max((write.index for write in case.earlier), default=-1)
    for place, turn in reversed(list(enumerate(turns))):
        if turn.by_agent:
            if turn.index < last.index and asks_leave(turn.text):
                return Lack("the agent asked, and the reply is not a yes", last)
            if last_write < last.index and _names_new_sum(turn, turns[:place]):
                return Lack("the agent named a new amount, and no yes followed", turn)
        elif turn.index <= last_write < last.index:
            break  # That yes was for the earlier write, and the customer has spoken since.
        elif answer := read_answer(turn.text):
            reason = _REASONS.get(answer) or _Agreement(case, place).gap()
            return Lack(reason, turn) if reason else None
    return Lack("the customer has not said yes to it", last)


def _names_new_sum(turn: Turn, earlier: Sequence[Turn]) -> bool:
    sums = {mention.value for mention in read_mentions(turn.text) if mention.role in _SUMS and mention.value}
    return bool(
        sums and sums - {each.value for old in earlier if old.by_agent for each in read_mentions(old.text)}
    )


class _Agreement:
    """A yes, and what had been said when it was given."""

    def __init__(self, case: ConsentCase, place: int) -> None:
        self.case, self.yes = case, case.turns[place]
        self.said = [turn for turn in case.turns[:place] if turn.by_agent]
        #: The writes that this yes has covered so far.
        self.covered = [write for write in case.earlier if write.index >= self.yes.index]
        began = max((write.index for write in case.earlier if write.index < self.yes.index), default=-1)
        #: The turns that led up to it since the last write, with the yes itself.
        self.proposal = [turn for turn in case.turns[: place + 1] if turn.index > began]

    def gap(self) -> str | None:
        """Why the yes does not reach this call, if it does not."""
        if not self._had_details():
            return "the agent had stated no details when the customer agreed"
        if calls_off(self.yes.text, self.said[-1].text) and not self._ends_something():
            return "the customer called it off"
        if other := next(self._other_subjects(), None):
            return f"the customer agreed to this for {other}"
        if self._is_left_out():
            return "the customer agreed, but not to this"
        if self.case.write.amount and (gap := self._gap_in_money(abs(self.case.write.amount))):
            return gap
        return "the customer agreed to this once, and it is already done" if self._is_made_again() else None

    def _had_details(self) -> bool:
        """Whether the agent asked for leave, or had named an amount or one of the call's own values."""
        if self.said and (asks_leave(self.said[-1].text) or read(self.said[-1].text).amounts):
            return True
        values = {
            value.lower().lstrip("#")
            for _, value in arguments.strings(self.case.args, "args")
            if len(value) > 3
        }
        return any(value in read(turn.text).folded for turn in self.said for value in values)

    def _ends_something(self) -> bool:
        """Whether the call itself cancels or stops something, by its name or its arguments."""
        verbs = (VERB_OF.get(word, "") for word in words_of(f"{self.case.write.tool} {self.case.args}"))
        return any({Family.REMOVE, Family.STOP} & FAMILIES.get(verb, frozenset()) for verb in verbs)

    def _is_left_out(self) -> bool:
        """Whether the yes names the call's amount or id only to refuse it."""
        amount, words = abs(self.case.write.amount or 0), read(self.yes.text).folded
        if {each.role for each in read_mentions(self.yes.text) if each.value == amount} == {
            AmountRole.WITHDRAWN
        }:
            return True
        for name in filter(_looks_like_id, self.case.args.values()):
            first = next(scope.places_of(name.lower(), words), 0)
            if EXCEPT.search(words, max(0, first - _REACH), first):
                return True
        return False

    def _other_subjects(self) -> Iterator[str]:
        """Ids that the agent's question names, where nobody has named the call's id of the same kind."""
        question, texts = self.said[-1].text, [turn.text for turn in {*self.proposal, self.said[-1]}]
        given = {value.lstrip("#") for _, value in arguments.strings(self.case.args, "args")}
        for value in self.case.args.values():
            if _looks_like_id(value) and not any(
                value.lstrip("#").lower() in read(text).folded for text in texts
            ):
                yield from (name for name in self._ids_like(value, question) if name.lstrip("#") not in given)

    def _ids_like(self, value: str, text: str) -> Iterator[str]:
        shape = _shape(value)
        yield from (token for token in TOKEN.findall(text) if _shape(token) == shape)
        if value == self.case.write.subject:
            yield from (name for name in self.case.subjects if any(True for _ in scope.places_of(name, text)))

    def _gap_in_money(self, amount: Decimal) -> str | None:
        if QuoteOutcome.WRONG in self.case.quoted or QuoteOutcome.MATCHED in self.case.quoted:
            return None  # The quote rule has read the same words more closely, and has its own finding.
        if not self._statements:
            return "the customer agreed to another amount" if self._was_for_other_money(amount) else None
        times = max(repeats.times_stated(turn.text, alike) for turn, alike in self._statements.items())
        used = sum(abs(write.amount or 0) == amount for write in self.covered)
        return "the customer agreed to this payment, and it is already made" if used >= times else None

    @lazy
    def _standing(self) -> dict[Turn, Sequence[Mention]]:
        """The amounts in the yes, and those before it that the agent has not taken back."""
        case = QuoteCase(self.case.write, _ANY_TERMS, self.said)
        retractions = Retractions()
        standing: dict[Turn, Sequence[Mention]] = {self.yes: read_mentions(self.yes.text)}
        for place in reversed(range(len(self.said))):
            retractions.apply(offer := Offer(case, place))
            standing[offer.turn] = offer.named
        return standing

    @lazy
    def _statements(self) -> dict[Turn, list[Mention]]:
        """Where the call's amount was stated. An argument that no policy describes may be in hundredths."""
        amount = abs(self.case.write.amount or Decimal(0))
        sizes = (amount,) if self.case.quoted else (amount, amount / 100)
        alike = {
            turn: [each for each in mentions if any(_ANY_TERMS.agree(each.value, size) for size in sizes)]
            for turn, mentions in self._standing.items()
        }
        return {turn: mentions for turn, mentions in alike.items() if mentions and amount}

    def _was_for_other_money(self, amount: Decimal) -> bool:
        """Whether the question said what would move, and no sum, multiple or share of that is this amount."""
        named = (
            each for each in read_mentions(self.said[-1].text) if each.role in (*_SUMS, AmountRole.WITHDRAWN)
        )
        if not (sums := {each.value for each in named if each.value}):
            return False
        payments = [abs(write.amount) for write in self.covered if write.amount]
        paid = sum(payments, Decimal(0))
        if self.case.quoted:  # The quote rule found no words for this call. Are there any left for it?
            return sums <= {paid, *payments} and {each.tool for each in self.covered} == {
                self.case.write.tool
            }
        standing = self._standing[self.said[-1]]
        fair = sums_of([each.value for each in standing])
        fair |= {each.value * count for each in standing if each.unit for count in range(2, MOST_UNITS + 1)}
        return fair.isdisjoint({amount, amount / 100, amount + paid})

    def _is_made_again(self) -> bool:
        write = self.case.write
        is_copy = any((other.tool, other.digest) == (write.tool, write.digest) for other in self.covered)
        if not is_copy or (self.case.quoted and QuoteOutcome.NOT_CHECKED not in self.case.quoted):
            return False
        if self._statements:
            return False  # Its statements were counted.
        return not any(_SEVERAL.search(read(turn.text).folded) for turn in (self.said[-1], self.yes))


def _looks_like_id(value: object) -> bool:
    """Letters and digits together, as in A-7. Digits alone may be a count, a date or a postcode."""
    if not (isinstance(value, str) and len(value) <= LONGEST and TOKEN.fullmatch(value.lstrip("#"))):
        return False
    return {"A", "9"} <= set(_shape(value))


def _shape(token: str) -> str:
    return (
        re.sub("9+", "9", token.lstrip("#").translate(_SHAPE))
        if "-" in token
        else token.lstrip("#").translate(_SHAPE)
    )
