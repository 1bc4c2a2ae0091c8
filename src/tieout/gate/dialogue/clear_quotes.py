"""The amounts in a message that the customer would take for this very call's. Only these may accuse."""

from decimal import Decimal
from itertools import filterfalse

from tieout.gate.dialogue import scope, sums
from tieout.gate.dialogue.offers import Offer, OfferedAmount
from tieout.gate.dialogue.record import Write
from tieout.gate.dialogue.terms import JOINED
from tieout.lazy import lazy
from tieout.prose.answer_words import ASKS
from tieout.prose.reader import read
from tieout.prose.roles import MOVES, AmountRole


def clear_quotes(offer: Offer) -> list[OfferedAmount]:
    """The likeliest comes last."""
    if not (quotes := [each for each in offer.own if _says_what_moves(offer, each)]):
        return []
    quotes = list(filterfalse(_Rivals(offer).may_own, quotes))
    if offer.terms.whole and _is_menu(quotes):
        quotes = [quote for quote in quotes if quote.role is not AmountRole.TOTAL]
    differ = len({quote.value for quote in quotes}) > 1  # Only then need the customer's words be read.
    return sorted(quotes, key=lambda quote: _likelihood(offer, quote, by_echo=differ))


def reports_earlier_call(offer: Offer, figure: OfferedAmount) -> bool:
    """What follows a call and asks nothing is news of that call, unless it names another subject."""
    done = (other for other in offer.case.earlier if offer.since <= other.index < offer.turn.index)
    is_theirs = any(figure.subject in (None, other.subject) for other in done)
    return is_theirs and bool(offer.later) and not offer.asks_after(figure)


def _likelihood(offer: Offer, quote: OfferedAmount, *, by_echo: bool) -> tuple[bool | Decimal, ...]:
    whole = offer.terms.whole
    return (
        bool(quote.value),
        offer.goes_our_way(quote),
        by_echo and not whole and quote.value in offer.echoed,
        quote.sums_up,
        quote.unit is None,
        whole and quote.value,
    )


def _is_menu(quotes: list[OfferedAmount]) -> bool:
    """One label with many totals, and no word on what will move."""
    if any(quote.role in MOVES and quote.sums_up for quote in quotes):
        return False
    totals = {(quote.label, quote.unit, quote.value) for quote in quotes if quote.role is AmountRole.TOTAL}
    return len(totals) > len({total[:2] for total in totals})


def _says_what_moves(offer: Offer, figure: OfferedAmount) -> bool:
    if figure.total is None or not (figure.value or figure.sums_up):
        return False
    if offer.terms.about:
        return figure.role in (*MOVES, AmountRole.TOTAL) and offer.goes_our_way(figure)
    if not offer.terms.whole:
        return figure.role in MOVES
    is_price = figure.role is AmountRole.TOTAL or _is_lone_price(offer, figure)
    return figure.direction == offer.direction or (is_price and offer.direction > 0)


def _is_lone_price(offer: Offer, figure: OfferedAmount) -> bool:
    """The one price that the customer was asked to accept, unless the call may hold extras or several."""
    return (
        figure.role is AmountRole.PRICE
        and len(offer.named) == 1
        and not offer.terms.not_about
        and offer.asks_after(figure)
        and not any(turn.by_agent and ASKS.search(read(turn.text).folded) for turn in offer.later)
        and (figure.is_multiplied or not offer.is_multiple(figure.value, offer.target))
    )


class _Rivals:
    """The other subjects, topics and calls that an amount may be for."""

    def __init__(self, offer: Offer) -> None:
        self.offer, self.terms = offer, offer.terms
        self.other_sums = sorted({abs(total) for total in sums.sums_of(offer.case.other_amounts())})
        self.between = [
            other for other in offer.case.others if offer.turn.index <= other.index <= offer.payment.index
        ]

    def may_own(self, figure: OfferedAmount) -> bool:
        return bool(
            figure.subject == scope.SEVERAL
            or self.terms.several.search(figure.label + figure.sequel[:60])
            or reports_earlier_call(self.offer, figure)
            or self._is_for_another_topic(figure)
            or any(self._may_be_for(figure, other) for other in self.between)
            or self.offer.fits_any(figure, self.other_sums)
        )

    def _may_be_for(self, figure: OfferedAmount, other: Write) -> bool:
        may_include_it = other.amount is None and figure.sums_up
        return figure.subject in (None, other.subject) and (
            other.tool == self.offer.payment.tool or may_include_it
        )

    def _is_for_another_topic(self, figure: OfferedAmount) -> bool:
        if self.terms.about:
            return figure.is_off_topic
        ways = (0, figure.direction) if figure.direction else (-1, 0, 1)
        return any((figure.value, way) in self._off_topic for way in ways)

    @lazy
    def _off_topic(self) -> set[tuple[Decimal, int]]:
        """An amount that is for something else in one sentence is so in the next too."""
        return {
            (each.value, each.direction)
            for each in self.offer.own
            if each.is_off_topic and not self._is_mixed(each)
        }

    def _is_mixed(self, figure: OfferedAmount) -> bool:
        """A total that includes something else can be judged once the call for that is known."""
        is_purchase = self.terms.whole and self.offer.direction > 0
        is_known = self.offer.case.later is not None and figure.sums_up
        return bool(JOINED.search(figure.label + figure.sequel[:30])) and (is_purchase or is_known)
