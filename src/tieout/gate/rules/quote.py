"""[[quote]] and [money]: what a call moves must be what the agent told the customer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, Span, WithoutText
from tieout.gate.dialogue import payments, quotes
from tieout.gate.dialogue.findings import CONVERSATION, NO_AMOUNT, NO_QUOTE, not_checked
from tieout.gate.dialogue.quotes import QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.rego.errors import EngineError
from tieout.gate.rules.kind import ListedRules, Rule
from tieout.gate.rules.rego import engine_error
from tieout.scoring.matching import Tolerance
from tieout.values.currencies import is_currency

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


_HALF_A_CENT = Decimal("0.005")


class Quote(Rule, frozen=True, kw_only=True):
    """It covers the tools under [money], unless `tools` narrows them."""

    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$")] | None = None
    absolute: Decimal | None = None
    relative: Decimal | None = None
    required: bool = False
    """A call with no clear quote is held for review."""

    def faults(self) -> Iterator[tuple[str, str]]:
        for option, limit in (("absolute", self.absolute), ("relative", self.relative)):
            if limit is not None and not (limit.is_finite() and limit >= 0):
                yield option, "must be a number, 0 or more"
        if self.absolute is not None and self.relative is not None:
            yield "relative", "a quote takes 'absolute' or 'relative', not both"
        if self.currency and not is_currency(self.currency):
            yield "currency", "is not among the currencies whose amounts can be read"

    def without_text(self) -> WithoutText:
        return "holds its tools for review" if self.required else "not applied"


class Quotes(ListedRules[Quote]):
    tables, options = ("quote", "money"), Quote
    listens = reads_facts = True

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self.money, document = policy.money, policy.document
        for steps, rule in self.listed():
            if not any(map(rule.covers, self.money)):
                raise document.error(steps, "covers no tool that has a table such as [money.refund]")
        for tool in self.money:
            if "*" in tool or not self.covering(tool):
                raise document.error(("money", tool), "must be the name of one tool that a [[quote]] covers")

    def is_write(self, tool: str) -> bool:
        return tool in self.money

    def write(self, case: Case) -> Write | None:
        return case.once(self._foreseen)

    def check(self, case: Case) -> Iterator[Finding]:
        if (payment := self.write(case)) is None:
            return
        answer = case.once(self.policy.ask_rego) if any(self.money[payment.tool].references()) else {}
        if isinstance(answer, EngineError):
            yield engine_error(self.policy, str(answer))
        for rule, result in case.once(self.results).items():
            if finding := self.finding(rule, payment, result):
                is_excused = finding.rule == NO_QUOTE and not rule.required
                yield replace(finding, shadow=True) if is_excused else finding

    def results(self, case: Case) -> dict[Quote, QuoteResult]:
        """Before the call. A tool whose amount shows only in its result is left to replay."""
        payment, dialogue = self.write(case), case.past.dialogue
        if payment is None or dialogue is None or not self.money[payment.tool].amount:
            return {}
        return {
            rule: self.compare(rule, payment, dialogue, is_over=False) for rule in self.covering(payment.tool)
        }

    def moved(self, case: Case, outcome: dict[str, Any]) -> Write:
        """What a call under [money] did move. `outcome` is empty, or has its `result`."""
        money, document, answer = self.money[case.action.tool or ""], case.document() | outcome, {}
        figure, program = payments.figure_of(money, document), self.policy.program
        if program and any(asked in (figure, money.people) for _, asked in money.references()):
            with suppress(EngineError):  # The amount is then unknown, which is a finding.
                answer = program.evaluate(json_text.dumps(document))
        return payments.payment(0, money, document, answer)

    def _foreseen(self, case: Case) -> Write | None:
        money, dialogue = self.money.get(case.action.tool or ""), case.past.dialogue
        if money is None or dialogue is None:
            return None
        answer = case.once(self.policy.ask_rego) if any(money.references()) else {}
        return payments.payment(
            dialogue.clock, money, case.document(), answer if isinstance(answer, dict) else {}
        )

    def compare(self, rule: Quote, payment: Write, dialogue: Dialogue, *, is_over: bool) -> QuoteResult:
        """`dialogue` has the turns before the payment, and the other writes. `is_over`: no more will come."""
        if payment.amount is None:
            return QuoteResult(QuoteOutcome.NOT_CHECKED, "the policy gave no amount for this call")
        money = self.money[payment.tool]
        absolute = _HALF_A_CENT if rule.absolute is None else rule.absolute
        tolerance = (
            Tolerance(absolute=absolute) if rule.relative is None else Tolerance(relative=rule.relative)
        )
        topics = _stems(money.about), _stems(money.not_about)
        terms = quotes.Terms(tolerance, not money.difference, rule.currency, *topics)
        others = [write for write in dialogue.writes if write.tool in self.money]
        return quotes.check_quote(
            quotes.QuoteCase(payment, terms, dialogue.turns, dialogue.subjects, others, is_over)
        )

    def finding(self, rule: Quote, payment: Write, result: QuoteResult) -> Finding | None:
        if result.outcome is QuoteOutcome.MATCHED:
            return None
        finding = self.policy.finding(Layer.HISTORY, rule, result.reason)
        if payment.amount is None:
            message, source = "The amount could not be worked out.", self.policy.source("money", payment.tool)
            return replace(not_checked(self.policy, finding, NO_AMOUNT, message), source=source)
        if result.outcome is QuoteOutcome.NOT_CHECKED:
            unchecked = not_checked(self.policy, finding, NO_QUOTE, "The quote was not checked.")
            detail = f"{result.reason}; the call {_movement(payment.amount)}"
            return replace(unchecked, detail=detail)
        assert result.turn and result.mention and result.quoted is not None
        mention, text = result.mention, result.turn.text
        said = _shown(result.quoted)
        if abs(result.quoted) != mention.value:
            said += f" ({_shown(mention.value)} for each of {payment.people})"
        kind = {1: "a charge of ", -1: "a refund of ", 0: ""}[mention.direction]
        span = Span(CONVERSATION, *mention.sentence, text[slice(*mention.sentence)])
        return replace(
            finding, detail=f"quoted {kind}{said}; the call {_movement(payment.amount)}", span=span
        )


@lru_cache(maxsize=1024)
def _stems(words: tuple[str, ...]) -> re.Pattern[str] | None:
    return re.compile(rf"(?<!\w)(?:{'|'.join(re.escape(word.lower()) for word in words)})") if words else None


def _movement(amount: Decimal) -> str:
    return f"{'charges' if amount > 0 else 'refunds'} {_shown(amount)}" if amount else "moves no money"


def _shown(amount: Decimal) -> str:
    size = abs(tidy(amount))
    return f"{size:,.2f}" if size == round(size, 2) else f"{size:,f}"


def tidy(amount: Decimal) -> Decimal:
    """Without the noise that a binary float leaves in the last places."""
    return round(amount, 2) if 0 < abs(amount - round(amount, 2)) < Decimal("1e-9") else amount
