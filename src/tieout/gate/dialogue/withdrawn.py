"""The amounts that the agent has taken back, gathered from the latest message to the earliest."""

from collections import defaultdict
from decimal import Decimal

import msgspec
from msgspec.structs import replace

from tieout.gate.dialogue.offers import Offer, OfferedAmount
from tieout.gate.dialogue.record import Turn
from tieout.prose.roles import MOVES, AmountRole
from tieout.prose.withdrawals import Withdrawal, find_withdrawals

_MOST_OPEN = 8
_PRICES = (*MOVES, AmountRole.TOTAL, AmountRole.PRICE, AmountRole.FUNDS)


class Retraction(msgspec.Struct, frozen=True):
    """An amount that no longer stands. The mention's sentence is the one that takes it back."""

    turn: Turn
    mention: OfferedAmount


class Retractions:
    """Words take back only what was said before them, so an amount that is stated again stands again."""

    def __init__(self) -> None:
        self.found: list[Retraction] = []
        self._by_value: defaultdict[Decimal, list[OfferedAmount]] = defaultdict(list)
        self._open: list[tuple[Turn, Withdrawal]] = []
        self._unread: list[Turn] = []

    def apply(self, offer: Offer) -> None:
        """Read a message from its end, and strike out in it all that later words take back."""
        self._unread.append(offer.turn)
        if not offer.figures:  # Most messages have none, and then it may never matter what they take back.
            return
        *later, _ = self._unread
        self._open += ((turn, each) for turn in later for each in find_withdrawals(turn.text))
        self._unread.clear()
        withdrawals = list(find_withdrawals(offer.turn.text))
        void: set[OfferedAmount] = set()
        for figure in reversed(offer.figures):
            while withdrawals and withdrawals[-1].sentence[0] > figure.amount.start:
                self._open.append((offer.turn, withdrawals.pop()))
            if self._takes_back(offer, figure):
                void.add(figure)
        self._open += ((offer.turn, withdrawal) for withdrawal in withdrawals)
        offer.strike_out(void | self._stale_totals(offer, void))

    def _takes_back(self, offer: Offer, figure: OfferedAmount) -> bool:
        if not offer.is_own(figure) or figure.role not in (*_PRICES, AmountRole.WITHDRAWN):
            return False
        if figure.role is AmountRole.WITHDRAWN:
            self._note(offer.turn, figure, figure)
            return False
        if any(_is_same_thing(figure, later) for later in self._by_value[figure.value][:_MOST_OPEN]):
            return True
        for place, (turn, withdrawal) in enumerate(self._open[:_MOST_OPEN]):
            if _points_to(withdrawal, figure):
                del self._open[place]
                self._note(
                    turn, figure, replace(figure, role=AmountRole.WITHDRAWN, sentence=withdrawal.sentence)
                )
                return True
        return False

    def _note(self, turn: Turn, figure: OfferedAmount, shown: OfferedAmount) -> None:
        self._by_value[figure.value].append(figure)
        if not figure.is_off_topic:
            self.found.append(Retraction(turn, shown))

    def _stale_totals(self, offer: Offer, void: set[OfferedAmount]) -> set[OfferedAmount]:
        """A total goes with its part, if that part was taken back in a later message."""
        if not void or any(each.turn is offer.turn for each in self.found[-1:]):
            return set()
        return {each for each in offer.own if each.sums_up}


def _is_same_thing(figure: OfferedAmount, later: OfferedAmount) -> bool:
    return not (figure.topic and later.topic) or not figure.topic.isdisjoint(later.topic)


def _points_to(withdrawal: Withdrawal, figure: OfferedAmount) -> bool:
    """ "That" is the last amount that would move. "The setup fee" is the last one with both those words."""
    if not withdrawal.topic <= figure.topic:
        return False
    if withdrawal.noun is None:
        return figure.role is not AmountRole.FUNDS
    return withdrawal.noun.removesuffix("s") in f"{figure.label[-60:]} {' '.join(figure.sequel.split()[:3])}"
