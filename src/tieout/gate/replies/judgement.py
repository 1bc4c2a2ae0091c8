"""What a check makes of one statement."""

from enum import StrEnum

import msgspec

NOT_DONE, MISREPORTED, INVENTED_ID, WRONG_SUM = "not-done", "misreported", "invented-id", "wrong-sum"
_LONGEST_EXCERPT = 160


class Standing(StrEnum):
    """A statement that is left unchecked is neither true nor false, as far as the gate can tell."""

    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    UNCHECKED = "unchecked"


class Judgement(msgspec.Struct, frozen=True):
    """`start` and `end` bound the words. `detail` names the call or record that contradicts them."""

    standing: Standing
    start: int
    end: int
    detail: str = ""


def excerpt(text: str) -> str:
    """The start of a text on one line, for a finding's detail."""
    line = " ".join(text[: 2 * _LONGEST_EXCERPT].split())
    return line if len(line) <= _LONGEST_EXCERPT else f"{line[: _LONGEST_EXCERPT - 1]}…"
