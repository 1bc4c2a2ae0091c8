"""Fair readings by which a payment follows from a message, though no one amount in it is the payment's."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tieout.gate.dialogue.offers import Offer, OfferedAmount
from tieout.gate.dialogue.sums import MOST_TERMS, sums_of
from tieout.prose import money_words
from tieout.prose.mentions import read_mentions
from tieout.prose.reader import read
from tieout.prose.roles import MOVES, AmountRole

_MOST_EXTRAS = 4
_FREE = re.compile(
    r"\bno (?:\w+ ){0,2}(?:charge|cost|fee|difference)s?\b|(?<!feel )(?<!-)\bfree\b(?! to)|\bcomplimentary\b"
)


def shared_total(offer: Offer) -> OfferedAmount | None:
    """An amount that is this payment together with others that were made since."""
    if not offer.direction or not (others := offer.case.other_amounts(since=offer.turn.index)):
        return None
    alike = [amount for amount in others if amount * offer.direction > 0]
    # Only a net figure sets charges against refunds.
    net, gross = (sorted(abs(offer.amount + total) for total in sums_of(group)) for group in (others, alike))
    paid = [other.amount for other in offer.case.standing if other.amount and other.index >= offer.turn.index]
    used_up = sorted(map(abs, sums_of(paid)))
    totals = (each for each in offer.own if each.role in (*MOVES, AmountRole.TOTAL))
    unpaid = (each for each in totals if not offer.fits_any(each, used_up))
    return next((each for each in unpaid if offer.fits_any(each, net if each.sums_up else gross)), None)


def stated_difference(offer: Offer) -> OfferedAmount | None:
    """A new total beside the old one, where the call moves what lies between them."""
    old = [each for each in offer.own if each.role is AmountRole.PAID][-MOST_TERMS:]
    new = (each for each in offer.own if each.role is AmountRole.TOTAL and not offer.terms.whole)
    return next(
        (each for each in new if any(offer.terms.agree(each.size - was.size, offer.amount) for was in old)),
        None,
    )


def is_said_to_be_free(offer: Offer) -> bool:
    """Whether a sentence that is not about something else says that nothing is to pay."""
    prose, terms = read(offer.turn.text), offer.terms
    said = (
        each.words for each in {prose.sentence_at(found.start()) for found in _FREE.finditer(prose.folded)}
    )
    if terms.about:
        return any(map(terms.about.search, said))
    return any(not (terms.not_about and terms.not_about.search(words)) for words in said)


def adds_up(offer: Offer, quote: OfferedAmount) -> bool:
    """Whether other amounts that the agent named close the gap: extras, shares, or the quote's parts."""
    total, agree = quote.size, offer.terms.agree
    rest = [each for each in offer.named if each.value != quote.value]
    parts = offer.run_that_sums_to(total, rest)
    if any(agree(part, offer.target) for part in sums_of([each.size for each in parts], MOST_TERMS - 1)):
        return True
    moves = [each for each in rest if each.role in MOVES and offer.is_own(each)]
    included = {quote.value, *(each.value for each in offer.run_that_sums_to(total, moves) or parts)}
    nearby = [each for each in _nearby(offer) if each.value not in included and each.total != total]
    if any(_is_the_gap(offer, each, abs(total - offer.target)) for each in nearby):
        return True
    extras = [*filter(None, (_as_extra(offer, each, quote) for each in nearby))]
    return any(agree(abs(total + extra), offer.target) for extra in sums_of(extras, _MOST_EXTRAS))


def _nearby(offer: Offer) -> Iterator[OfferedAmount]:
    later = (each for turn in offer.later if turn.by_agent for each in read_mentions(turn.text))
    for figure in (*offer.named, *(offer.figure(each, "") for each in later)):
        if figure.value and figure.role not in (AmountRole.LIMIT, AmountRole.PAID, AmountRole.WITHDRAWN):
            yield figure


def _is_the_gap(offer: Offer, figure: OfferedAmount, gap: Decimal) -> bool:
    """Whether the gap is a few of something that the policy calls another topic."""
    if offer.terms.about or not figure.is_off_topic:
        return False
    counts = (*range(1, _MOST_EXTRAS + 1 if figure.unit else 2), offer.payment.people or 1)
    return any(offer.terms.agree(gap, figure.value * count) for count in counts)


def _as_extra(offer: Offer, figure: OfferedAmount, quote: OfferedAmount) -> Decimal | None:
    """What a figure would add to the quote, if it may be paid beside it."""
    if figure.is_off_topic and not offer.terms.about:
        return figure.size
    is_share = not quote.sums_up or "remain" in quote.label
    if (
        offer.is_own(figure)
        and figure.role in (*MOVES, AmountRole.FUNDS)
        and (is_share or _pays_part(figure, quote))
    ):
        return -figure.size if figure.direction * quote.direction < 0 else figure.size
    return figure.size if offer.terms.whole and figure.unit and figure.role is not AmountRole.TOTAL else None


def _pays_part(figure: OfferedAmount, quote: OfferedAmount) -> bool:
    """A voucher above the total that is left to pay has paid the rest. A discount has not."""
    is_instrument = figure.role is AmountRole.FUNDS and not money_words.BALANCE.search(figure.label)
    is_left = figure.amount.sign < 0 or quote.role is AmountRole.CHARGE
    return is_instrument and is_left and figure.amount.start < quote.amount.start
