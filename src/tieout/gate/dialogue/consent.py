"""Whether the customer said yes to a write since its details were last stated."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from tieout.gate import arguments
from tieout.gate.dialogue.cues import MOVES, AmountRole
from tieout.gate.dialogue.record import Turn
from tieout.gate.dialogue.replies import assent, plain

_ASKS_LEAVE = re.compile(
    r"\b(?:(?:like|want|wish|ready|okay|ok) (?:me )?to (?:proceed|go ahead|continue)|(?:like|want) me to"
    r"|(?:shall|should|may|can) (?:i|we)(?! help| assist)|do you (?:confirm|approve|agree)|yes/no"
    r"|(?:reply|respond|say|saying|type|confirm)\W+(?:with\W+)?(?:a\W+)?yes"
    r"|please confirm(?: (?:if|that|whether) you| (?:the|these|this) (?:details|changes?)|\W*$))\b"
)


class Lack(msgspec.Struct, frozen=True):
    """Why a write is not confirmed, and the turn that shows it."""

    reason: str
    turn: Turn


def lack_of_consent(turns: Sequence[Turn], args: dict[str, Any], last_write: int | None) -> Lack | None:
    """The customer must have spoken. `last_write` is the index of the last write that needed a yes."""
    last = next(turn for turn in reversed(turns) if not turn.by_agent)
    for place in range(len(turns) - 1, -1, -1):
        turn = turns[place]
        if turn.by_agent:
            if turn.index < last.index and _ASKS_LEAVE.search(plain(turn.text)):
                return Lack("the agent asked, and the reply is not a yes", last)
            if (last_write is None or last_write < last.index) and _names_new_sum(turn, turns[:place]):
                return Lack("the agent named a new amount, and no yes followed", turn)
        elif last_write is not None and turn.index <= last_write < last.index:
            break  # That yes was for the earlier write, and the customer has spoken since.
        elif (answer := assent(turn.text)) is not None:
            if not answer:
                return Lack("the customer said no", turn)
            if _were_stated(turns[:place], args):
                return None
            return Lack("the agent had stated no details when the customer agreed", turn)
    return Lack("the customer has not said yes to it", last)


def _names_new_sum(turn: Turn, earlier: Sequence[Turn]) -> bool:
    sums = {
        mention.value
        for mention in turn.mentions
        if mention.kind in MOVES or mention.kind is AmountRole.TOTAL
    }
    if not sums - {0}:
        return False
    return bool(sums - {0} - {mention.value for old in earlier if old.by_agent for mention in old.mentions})


def _were_stated(turns: Sequence[Turn], args: dict[str, Any]) -> bool:
    """Whether the agent asked for leave, or had named an amount or one of the call's own values."""
    said = [turn for turn in reversed(turns) if turn.by_agent]
    if said and _ASKS_LEAVE.search(plain(said[0].text)):
        return True
    details = [value.lower().lstrip("#") for _, value in arguments.strings(args, "args") if len(value) > 3]
    return any(value in turn.text.lower() for turn in said for value in details) or bool(
        said and said[0].mentions
    )
