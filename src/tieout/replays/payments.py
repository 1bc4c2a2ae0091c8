"""The quote check with hindsight: a log also has each call's result, and the calls that came after it."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.gate.case import Case
from tieout.gate.decision import Finding
from tieout.gate.dialogue.findings import NO_AMOUNT, NO_QUOTE
from tieout.gate.dialogue.quote_results import QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import MEMORY, Dialogue, Turn, Write
from tieout.gate.rules.quote import Quote, Quotes, tidy
from tieout.replays.result import Counts, WrongQuote
from tieout.transcripts.messages import ToolResult
from tieout.transcripts.results import CallPlace

_NEAREST_WRITES = 16


class _Payment(msgspec.Struct, frozen=True):
    """A call that moved money, with what the live gate made of its quote."""

    place: CallPlace
    foreseen: Write
    moved: Write
    live: dict[Quote, QuoteResult]


class Payments:
    """The payments of one conversation. `turns` is the caller's list, which grows as the log is read."""

    def __init__(self, quotes: Quotes, turns: list[Turn]) -> None:
        self._quotes, self._turns = quotes, turns
        self._payments: list[_Payment] = []

    def add(self, place: CallPlace, case: Case, result: ToolResult | None) -> None:
        """Note a call that did not fail, if it moves money."""
        if foreseen := self._quotes.write(case):
            is_reported = self._quotes.money[foreseen.tool].moved
            moved = self._quotes.moved(case, _outcome(result)) if is_reported else foreseen
            live = case.once(self._quotes.results)
            self._payments.append(_Payment(place, foreseen, replace(moved, index=place[0]), live))

    def rules_left_open(self, case: Case) -> set[str]:
        """The rules whose live findings on a call give way to those of `findings`."""
        return {NO_QUOTE, NO_AMOUNT, *(rule.id for rule in case.once(self._quotes.results))}

    def findings(
        self, subjects: list[str], counts: Counts
    ) -> Iterator[tuple[CallPlace, Finding, WrongQuote | None]]:
        """What the live gate found wrong stands. Otherwise the call's result and later calls count too."""
        for at, payment in enumerate(self._payments):
            for rule in self._quotes.covering(payment.moved.tool):
                live = payment.live.get(rule)
                was_stopped = live is not None and live.outcome is QuoteOutcome.WRONG
                if live and was_stopped and payment.foreseen.amount == payment.moved.amount:
                    result = live
                else:
                    result = self._quotes.compare(rule, payment.moved, *self._hindsight(at, subjects))
                counts.quotes_matched += result.outcome is QuoteOutcome.MATCHED
                counts.quotes_wrong += result.outcome is QuoteOutcome.WRONG
                counts.quotes_not_checked += result.outcome is QuoteOutcome.NOT_CHECKED
                if finding := self._quotes.finding(rule, payment.moved, result):
                    yield payment.place, finding, _quote(finding, result, payment.moved, was_stopped)

    def _hindsight(self, at: int, subjects: list[str]) -> tuple[Dialogue, list[Write]]:
        """The words and payments before a payment, and the payments after it."""
        payments = self._payments
        end = bisect_right(self._turns, payments[at].moved.index, key=lambda turn: turn.index)
        earlier = [other.moved for other in payments[max(0, at - _NEAREST_WRITES) : at]]
        later = [other.moved for other in payments[at + 1 : at + 1 + _NEAREST_WRITES]]
        turns = self._turns[max(0, end - MEMORY) : end]
        return Dialogue(turns, earlier, subjects), later


def _outcome(result: ToolResult | None) -> dict[str, Any]:
    """What a result adds to Rego's input."""
    if result is None:
        return {}
    with suppress(InputError):
        return {"result": json_text.loads(result.content, "result")}
    return {"result": result.content}


def _quote(finding: Finding, result: QuoteResult, payment: Write, preventable: bool) -> WrongQuote | None:
    if not (finding.span and result.mention and result.quoted is not None and payment.amount is not None):
        return None
    quoted = result.quoted if result.mention.direction else result.quoted.copy_sign(payment.amount)
    return WrongQuote(finding.span.text, quoted, tidy(payment.amount), preventable)
