"""The findings of the [[quote]] and [[confirmation]] rules."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from msgspec.structs import replace

from tieout.gate.action import Action
from tieout.gate.decision import Finding, GateVerdict, Layer, Span
from tieout.gate.dialogue import consent, quotes
from tieout.gate.dialogue.quotes import QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.policy import Policy
from tieout.gate.settings import Quote
from tieout.scoring.matching import Tolerance

#: The `field` of a span that lies in an earlier message.
CONVERSATION = "conversation"
NO_QUOTE, NO_AMOUNT, NO_WORDS = "no-quote", "no-amount", "no-words"

_LONGEST_SPAN = 400
_HALF_A_CENT = Decimal("0.005")


def hold_quote(
    policy: Policy, rule: Quote, payment: Write, dialogue: Dialogue, *, is_over: bool
) -> QuoteResult:
    """`dialogue` has the turns before the payment, and the other writes. `is_over`: no more will come."""
    if payment.amount is None:
        return QuoteResult(QuoteOutcome.NOT_CHECKED, "the policy gave no amount for this call")
    money = policy.settings.money[payment.tool]
    absolute = _HALF_A_CENT if rule.absolute is None else rule.absolute
    tolerance = Tolerance(absolute=absolute) if rule.relative is None else Tolerance(relative=rule.relative)
    topics = _stems(money.about), _stems(money.not_about)
    terms = quotes.Terms(tolerance, not money.difference, rule.currency, *topics)
    others = [write for write in dialogue.writes if write.tool in policy.settings.money]
    return quotes.check_quote(
        quotes.QuoteCase(payment, terms, dialogue.turns, dialogue.subjects, others, is_over)
    )


def quote_finding(policy: Policy, rule: Quote, payment: Write, holding: QuoteResult) -> Finding | None:
    if holding.outcome is QuoteOutcome.MATCHED:
        return None
    finding = policy.finding(Layer.HISTORY, rule, holding.reason)
    if payment.amount is None:
        message, source = "The amount could not be worked out.", policy.source("money", payment.tool)
        return replace(_unchecked(policy, finding, NO_AMOUNT, message), source=source)
    if holding.outcome is QuoteOutcome.NOT_CHECKED:
        unchecked = _unchecked(policy, finding, NO_QUOTE, "The quote was not checked.")
        detail = f"{holding.reason}; the call {_movement(payment.amount)}"
        return replace(unchecked, detail=detail)
    assert holding.turn and holding.mention and holding.quoted is not None
    mention, text = holding.mention, holding.turn.text
    said = _shown(holding.quoted)
    if abs(holding.quoted) != mention.value:
        said += f" ({_shown(mention.value)} for each of {payment.people})"
    kind = {1: "a charge of ", -1: "a refund of ", 0: ""}[mention.direction]
    span = Span(CONVERSATION, *mention.sentence, text[slice(*mention.sentence)])
    return replace(finding, detail=f"quoted {kind}{said}; the call {_movement(payment.amount)}", span=span)


def quote_findings(policy: Policy, payment: Write, dialogue: Dialogue) -> Iterator[Finding]:
    """Before the call. A tool whose amount shows only in its result is left to replay."""
    for rule in policy.settings.quote if policy.settings.money[payment.tool].amount else ():
        if rule.covers(payment.tool):
            holding = hold_quote(policy, rule, payment, dialogue, is_over=False)
            if finding := quote_finding(policy, rule, payment, holding):
                is_excused = finding.rule == NO_QUOTE and not rule.required
                yield replace(finding, shadow=True) if is_excused else finding


def confirmation_findings(policy: Policy, action: Action, dialogue: Dialogue) -> Iterator[Finding]:
    for rule in policy.settings.confirmation:
        if action.tool is None or not rule.covers(action.tool):
            continue
        if dialogue.hearsay or all(turn.by_agent for turn in dialogue.turns):
            cause = "the agent is the only witness" if dialogue.turns else "the gate saw no conversation"
            finding = policy.finding(Layer.HISTORY, rule, cause)
            yield _unchecked(policy, finding, NO_WORDS, "The customer's confirmation could not be checked.")
            continue
        last = max((write.index for write in dialogue.writes if rule.covers(write.tool)), default=None)
        if lack := consent.lack_of_consent(dialogue.turns, action.args, last):
            words = lack.turn.text[:_LONGEST_SPAN]
            yield policy.finding(Layer.HISTORY, rule, lack.reason, Span(CONVERSATION, 0, len(words), words))


def _unchecked(policy: Policy, finding: Finding, name: str, message: str) -> Finding:
    """Under a name of its own, so that nobody counts it as a breach of the rule."""
    shadow = finding.shadow or policy.in_shadow(name)
    return Finding(
        Layer.HISTORY,
        name,
        GateVerdict.REVIEW,
        message,
        finding.source,
        finding.detail,
        shadow=shadow,
        unchecked=True,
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
