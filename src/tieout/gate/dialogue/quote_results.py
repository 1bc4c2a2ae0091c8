"""What comes of checking a quote. Unlike the check itself, this is quick to import."""

from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING

import msgspec

from tieout.gate.dialogue.record import Turn
from tieout.scoring.matching import Tolerance

if TYPE_CHECKING:
    from tieout.prose.mentions import Mention

#: How far a payment may be from its quote, unless the rule says otherwise.
HALF_A_CENT = Tolerance(absolute=Decimal("0.005"))


class QuoteOutcome(StrEnum):
    """Whether a payment is what the customer was told."""

    MATCHED = "matched"
    WRONG = "wrong"
    NOT_CHECKED = "not checked"


class QuoteResult(msgspec.Struct, frozen=True):
    """`quoted` is signed like a payment, and multiplied out where the price was for each of a quantity."""

    outcome: QuoteOutcome
    reason: str = ""
    turn: Turn | None = None
    mention: "Mention | None" = None
    quoted: Decimal | None = None


UNREAD = QuoteResult(QuoteOutcome.NOT_CHECKED, "a message is too long to read")
