"""[[quote]] and [money]: what a call moves must be what the agent told the customer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, Span, WithoutText
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.findings import CONVERSATION, NO_AMOUNT, NO_QUOTE, not_checked, too_long
from tieout.gate.dialogue.quote_results import HALF_A_CENT, UNREAD, QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.rego.errors import EngineError
from tieout.gate.rules.kind import ListedRules, Rule
from tieout.gate.rules.rego import engine_error
from tieout.scoring.matching import Tolerance
from tieout.values.currencies import is_currency

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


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

    @property
    def tolerance(self) -> Tolerance:
        """How far the amount may be from the quote; half a cent by default."""
        if self.relative is not None:
            return Tolerance(relative=self.relative)
        return HALF_A_CENT if self.absolute is None else Tolerance(absolute=self.absolute)

    def without_text(self) -> WithoutText:
        return "holds its tools for review" if self.required else "not applied"


class Quotes(ListedRules[Quote]):
    """A policy's quote rules. `dialogue/quotes.py` finds what the agent said."""

    tables, options = ("quote", "money"), Quote
    listens = reads_facts = True

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self.money, document = policy.money, policy.document
        if (
            self.rules
        ):  # Its patterns take long to compile. Other policies skip that, and no call waits for it.
            import_module("tieout.gate.dialogue.quotes")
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
            if result is UNREAD:
                yield too_long(self.policy, rule)
            elif finding := self.finding(rule, payment, result):
                is_excused = finding.rule == NO_QUOTE and not rule.required
                yield replace(finding, shadow=True) if is_excused else finding

    def results(self, case: Case) -> dict[Quote, QuoteResult]:
        """Before the call. A tool whose amount shows only in its result is left to replay."""
        payment, dialogue = self.write(case), case.past.dialogue
        if payment is None or dialogue is None or not self.money[payment.tool].amount:
            return {}
        return {rule: self.compare(rule, payment, dialogue) for rule in self.covering(payment.tool)}

    def moved(self, case: Case, outcome: dict[str, Any]) -> Write:
        """What a call under [money] did move. `outcome` is empty, or has its `result`."""
        money, document, answer = self.money[case.action.tool or ""], case.document() | outcome, {}
        figure = payments.figure_of(money, document)
        if any(asked in (figure, money.count) for _, asked in money.references()):
            with suppress(EngineError):  # The amount is then unknown, which is a finding.
                answer = self.policy.run_rego(document)
        return payments.payment(0, money, document, answer)

    def _foreseen(self, case: Case) -> Write | None:
        money, dialogue = self.money.get(case.action.tool or ""), case.past.dialogue
        if money is None or dialogue is None:
            return None
        answer = case.once(self.policy.ask_rego) if any(money.references()) else {}
        return payments.payment(
            dialogue.clock, money, case.document(), answer if isinstance(answer, dict) else {}
        )

    def compare(
        self, rule: Quote, payment: Write, dialogue: Dialogue, later: Sequence[Write] | None = None
    ) -> QuoteResult:
        """`dialogue` has the turns and writes before the payment. A replay knows the `later` ones too."""
        from tieout.gate.dialogue.offers import QuoteCase
        from tieout.gate.dialogue.quotes import check_quote
        from tieout.gate.dialogue.terms import terms_of

        if payment.amount is None:
            return QuoteResult(QuoteOutcome.NOT_CHECKED, "the policy gave no amount for this call")
        terms = terms_of(self.money[payment.tool], rule.tolerance, rule.currency)
        earlier = [write for write in dialogue.writes if write.tool in self.money]
        return check_quote(QuoteCase(payment, terms, dialogue.turns, dialogue.subjects, earlier, later))

    def finding(self, rule: Quote, payment: Write, result: QuoteResult) -> Finding | None:
        """The finding for a quote that is wrong or could not be checked. None if it matched."""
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
        assert result.turn and result.mention
        start, end = result.mention.sentence
        detail = f"{_what_was_said(result, payment)}; the call {_movement(payment.amount)}"
        return replace(
            finding, detail=detail, span=Span(CONVERSATION, start, end, result.turn.text[start:end])
        )


def _what_was_said(result: QuoteResult, payment: Write) -> str:
    from tieout.prose.roles import AmountRole

    assert result.mention and result.quoted is not None
    mention, said = result.mention, _shown(result.quoted)
    if mention.role is AmountRole.WITHDRAWN:
        return f"{_shown(mention.value)} was waived or withdrawn"
    if abs(result.quoted) != mention.value:
        said += f" ({_shown(mention.value)} for each of {payment.people})"
    kind = {1: "a charge of ", -1: "a refund of ", 0: ""}[mention.direction]
    return f"quoted {kind}{said}" + (f", {result.reason}" if result.reason else "")


def _movement(amount: Decimal) -> str:
    return f"{'charges' if amount > 0 else 'refunds'} {_shown(amount)}" if amount else "moves no money"


def _shown(amount: Decimal) -> str:
    size = abs(tidy(amount))
    return f"{size:,.2f}" if size == _in_cents(size) else f"{size:,f}"


def tidy(amount: Decimal) -> Decimal:
    """Without the noise that a binary float leaves in the last places."""
    return _in_cents(amount) if 0 < abs(amount - _in_cents(amount)) < Decimal("1e-9") else amount


def _in_cents(amount: Decimal) -> Decimal:
    return Decimal(f"{amount:.2f}")  # Unlike rounding, this never runs out of precision.
