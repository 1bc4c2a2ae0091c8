"""Holds the money that a call moves against what the agent told the customer.

Any fair reading of the agent's words may clear it, but each stated payment only once. Only a clear, current
quote for this very call may accuse it. Everything between is "not checked".
"""

from decimal import Decimal

from tieout.gate.dialogue import explanations, repeats, scope
from tieout.gate.dialogue.clear_quotes import clear_quotes, reports_earlier_call
from tieout.gate.dialogue.offers import Offer, OfferedAmount, QuoteCase
from tieout.gate.dialogue.quote_results import UNREAD, QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import Write
from tieout.gate.dialogue.sums import sums_of
from tieout.gate.dialogue.withdrawn import Retractions
from tieout.prose import money_words
from tieout.prose.answers import alters
from tieout.prose.reader import read
from tieout.prose.roles import MOVES, AmountRole

#: A quote lapses once the agent has sent this many later messages.
SHELF_LIFE = 6


def check_quote(case: QuoteCase) -> QuoteResult:
    """Go back from the call to the last message that says what it will move."""
    if any(turn.is_too_long for turn in case.turns):
        return UNREAD
    search = _Search()
    places = [place for place, turn in enumerate(case.turns) if turn.by_agent]
    for age, place in enumerate(reversed(places), 1):
        search.is_current &= age <= SHELF_LIFE
        if result := search.read(Offer(case, place)):
            return result
    return search.breach or QuoteResult(QuoteOutcome.NOT_CHECKED, search.doubt)


class _Search:
    """What the later messages have shown, on the way back through the earlier ones."""

    def __init__(self) -> None:
        self.is_current = True
        self.doubt = "no amount was quoted for it"
        self.breach: QuoteResult | None = None
        """The call moves an amount that was taken back or is used up. An earlier message may yet clear it."""
        self.retractions = Retractions()
        self.extra_payments = 0

    def read(self, offer: Offer) -> QuoteResult | None:
        known = len(self.retractions.found)
        self.retractions.apply(offer)
        if offer.target and not read(offer.turn.text).money:
            return None
        if offer.figures:
            self.doubt = "none of the amounts named is a clear quote for it"
        quotes = clear_quotes(offer) if self.is_current and offer.own else []
        self._note_retraction(offer, known)
        self._leave_out_what_is_spent(offer)
        result = _verdict(offer, quotes) or self._without_a_quote(offer)
        self.is_current &= not _offers_new_prices(offer)
        return (
            self.breach if self.breach and result and result.outcome is not QuoteOutcome.MATCHED else result
        )

    def _note_retraction(self, offer: Offer, known: int) -> None:
        for each in self.retractions.found[known:] if offer.target and not self.breach else ():
            if self.is_current and offer.fits(each.mention, offer.target):
                self.breach = QuoteResult(QuoteOutcome.WRONG, "", each.turn, each.mention, Decimal(0))
                return

    def _leave_out_what_is_spent(self, offer: Offer) -> None:
        hits = [each for each in offer.named if offer.target and offer.fits(each, offer.target)]
        if not hits or not offer.case.earlier:
            return
        promised = [each for each in hits if not _is_news(offer, each)]
        used = _payments_for(offer, promised)
        stated = repeats.times_stated(offer.turn.text, promised, offer.payment.people) if promised else 0
        if len(used) < stated + self.extra_payments and promised:
            return
        self.extra_payments += any(map(repeats.is_one_more, promised[:1]))
        offer.named, offer.own = (
            [each for each in side if not offer.fits(each, offer.target)] for side in (offer.named, offer.own)
        )
        if promised and self.is_current and _is_repeat(offer, promised, used):
            times = "once" if stated == 1 else f"{stated} times"
            quote = max(promised, key=lambda each: each.role in MOVES)
            self.breach = self.breach or _result(
                offer, QuoteOutcome.WRONG, quote, f"{times}, and that is already paid"
            )

    def _without_a_quote(self, offer: Offer) -> QuoteResult | None:
        if not self.is_current or self.breach:
            return None
        if parts := offer.run_that_sums_to(offer.target, [each for each in offer.own if _may_clear(each)]):
            return _result(offer, QuoteOutcome.MATCHED, parts[-1], "in parts")
        if total := explanations.stated_difference(offer):
            return _result(offer, QuoteOutcome.MATCHED, total, "as a difference")
        if not offer.target and explanations.is_said_to_be_free(offer):
            return QuoteResult(QuoteOutcome.MATCHED, "free of charge", offer.turn)
        return None


def _verdict(offer: Offer, quotes: list[OfferedAmount]) -> QuoteResult | None:
    hits = [each for each in offer.named if offer.fits(each, offer.target) and _may_clear(each)]
    fair = list(filter(offer.goes_our_way, hits))
    against = [each for each in quotes if offer.fits(each, offer.target) and not offer.goes_our_way(each)]
    # An unsigned "difference" beside a stated direction does not take that direction back.
    if against and not (fair := [each for each in fair if each.direction]):
        return _result(offer, QuoteOutcome.WRONG, max(against, key=lambda each: each.amount.start))
    # Another subject's amount may be ours, misplaced by the layout, but not if we have our own.
    fair = [each for each in fair if offer.is_own(each) or not quotes]
    if fair and not (quotes and _contradicts(offer, quotes[-1], fair)):
        return _result(offer, QuoteOutcome.MATCHED, max(reversed(fair), key=lambda each: each.role in MOVES))
    if shared := explanations.shared_total(offer):
        return _result(offer, QuoteOutcome.MATCHED, shared, "together with other calls")
    return _against(offer, quotes[-1]) if quotes else None


def _against(offer: Offer, quote: OfferedAmount) -> QuoteResult:
    """The call moves another amount than a clear quote."""
    if explanations.adds_up(offer, quote):
        return _result(offer, QuoteOutcome.MATCHED, quote, "in parts")
    for_each = (
        each for each in offer.own if each.role in MOVES and each.total is None and not each.is_off_topic
    )
    if any(offer.is_multiple(each.value, offer.target) for each in for_each):
        return QuoteResult(QuoteOutcome.NOT_CHECKED, "the price is for each of a number that is not known")
    extras = offer.terms.not_about if offer.terms.whole and offer.direction > 0 else None
    replies = (turn.text for turn in offer.later if not turn.by_agent)
    if quote.value not in offer.echoed and any(alters(reply, offer.turn.text, extras) for reply in replies):
        return QuoteResult(
            QuoteOutcome.NOT_CHECKED, "the customer asked for something else after the last quote"
        )
    return _result(offer, QuoteOutcome.WRONG, quote)


def _may_clear(figure: OfferedAmount) -> bool:
    """What a card holds is not a payment."""
    near = f"{figure.label[-40:]} {figure.sequel[:10]}"
    return not (figure.role is AmountRole.FUNDS and money_words.BALANCE.search(near) and "remain" not in near)


def _contradicts(offer: Offer, quote: OfferedAmount, hits: list[OfferedAmount]) -> bool:
    """Whether the right amount is only listed, and the customer is told that another one moves."""
    if all(each.is_multiplied for each in hits) and quote.unit is None and quote.sums_up:
        return not explanations.adds_up(offer, quote)
    listed = (AmountRole.PRICE, AmountRole.PAID, *(() if offer.terms.whole else (AmountRole.TOTAL,)))
    return (
        all(each.role in listed and each is not quote for each in hits)
        and not any(offer.is_multiple(each.value, quote.value) for each in hits)
        and len(offer.own) == len(offer.named)
        and not explanations.adds_up(offer, quote)
    )


def _offers_new_prices(offer: Offer) -> bool:
    """New prices mean a new proposal, which an older quote is not for. So does money that was not read."""
    prices = (each for each in offer.own if each.role in (AmountRole.PRICE, AmountRole.TOTAL, *MOVES))
    prose = read(offer.turn.text)
    return any(each.total is not None and not each.is_off_topic for each in prices) or len(prose.money) > len(
        prose.amounts
    )


def _is_news(offer: Offer, figure: OfferedAmount) -> bool:
    """Whether it tells of a payment that was made, and so promises no other."""
    made = (
        other for other in offer.case.standing if other.index < offer.turn.index and _is_alike(offer, other)
    )
    is_past = figure.role is AmountRole.PAID or reports_earlier_call(offer, figure)
    return (
        is_past
        and any(figure.subject in (None, other.subject) for other in made)
        and not repeats.is_one_more(figure)
    )


def _payments_for(offer: Offer, hits: list[OfferedAmount]) -> list[Write]:
    """The payments since the message that have had the use of these amounts."""
    subjects = {each.subject for each in hits if offer.is_own(each)} or {each.subject for each in hits}
    since = [other for other in offer.case.standing if other.index >= offer.turn.index]
    theirs = [other for other in since if subjects & {None, scope.SEVERAL, other.subject}]
    same = [other for other in theirs if _is_alike(offer, other)]
    parts = [other for other in theirs if other.amount and not _is_alike(offer, other)]
    is_paid_in_parts = any(
        offer.terms.agree(total, offer.amount)
        for total in sums_of([other.amount or Decimal(0) for other in parts])
    )
    wholes = [other for other in parts if _is_part_of(offer, hits, other.amount or Decimal(0))]
    return same + parts[:is_paid_in_parts] + wholes * len(hits)


def _is_part_of(offer: Offer, hits: list[OfferedAmount], paid: Decimal) -> bool:
    is_total = paid * offer.direction > 0 and any(
        each.sums_up and offer.fits(each, abs(paid)) for each in offer.own
    )
    return is_total and not set(hits).isdisjoint(offer.run_that_sums_to(abs(paid), offer.own))


def _is_alike(offer: Offer, other: Write) -> bool:
    return other.amount is not None and offer.terms.agree(other.amount, offer.amount)


def _is_repeat(offer: Offer, hits: list[OfferedAmount], used: list[Write]) -> bool:
    """Where the earlier payment was for something else, it is unclear which of the two was the stated one."""
    payment = offer.payment
    is_same = all((other.tool, other.subject) == (payment.tool, payment.subject) for other in used)
    return is_same and any(offer.is_own(each) and not each.is_off_topic for each in hits)


def _result(offer: Offer, outcome: QuoteOutcome, figure: OfferedAmount, reason: str = "") -> QuoteResult:
    return QuoteResult(outcome, reason, offer.turn, figure, figure.size * (figure.direction or 1))
