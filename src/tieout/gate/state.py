"""What the gate keeps at hand of a conversation. `history.py` keeps it up, and the rules read it.

The state is small and bounded. Whatever grows with a conversation is in its memory or its tallies.
"""

from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

import msgspec

from tieout.documents import json_text
from tieout.gate.dialogue.record import Dialogue, Write

Speaker = Literal["system", "user", "agent"]
Per = Literal["conversation", "agent", "all"]


class Stage(StrEnum):
    """How far a call has come. One that only a message has shown so far is UNCHECKED."""

    UNCHECKED = "unchecked"
    REFUSED = "refused"
    RUNNING = "running"
    FINISHED = "finished"


class Reach(msgspec.Struct, frozen=True):
    """Which calls a rule's tally counts, if not simply all those of one conversation."""

    rule: str
    per: Per
    window: int | None
    """In microseconds."""


class Effects(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a call does to the tallies, the marks and the learned facts."""

    takes: dict[str, Decimal] = {}
    """Added to the tallies from when it is allowed, and given back if it fails."""
    opens: list[str] = []
    """Marks that it sets to its number by succeeding."""
    teaches: dict[str, list[str]] = {}
    """Kinds of record that its result holds, with the ids that it asked for."""
    sets: dict[str, dict[str, Any]] = {}
    """For each of those kinds, its arguments for the fields that results may give stale."""
    marks: list[str] = []
    """Marks that it sets to its number by starting."""
    reaches: dict[str, Reach] = {}
    """For those of `takes` that have one."""


class TallyKey(msgspec.Struct, frozen=True, array_like=True):
    """Names one tally. `agent` is the one that it counts, or the one whose conversation it belongs to."""

    per: Per
    agent: str | None
    key: str


class Share(msgspec.Struct, frozen=True, array_like=True):
    """What one call took from one tally. Only a share that is kept with its time has a number."""

    tally: TallyKey
    number: int = 0


class TrackedCall(msgspec.Struct, omit_defaults=True):
    """A recent call, kept so that its check, its message and its result count as one call."""

    tool: str
    id: str
    effects: Effects
    stage: Stage
    batch: int = 0
    """Which message made it; 0 until that message is seen."""
    ticket: int = 0
    args: str = ""
    """The digest of the arguments that were checked."""
    write: Write | None = None
    number: int = 0
    """Its place in the order of the conversation's calls."""
    time: str | None = None
    """The time of the message that made it, until it is checked."""
    args_known: bool = True
    shares: list[Share] = []
    """What it holds while it runs. Empty if that is simply `takes`, from the conversation's own tallies."""


class Call(msgspec.Struct, frozen=True):
    """A call, as the kinds of rule are told of it."""

    number: int
    tool: str
    args: dict[str, Any]
    args_known: bool = True
    """False if its arguments were not recorded, or were not an object. `args` is then empty."""
    refused: bool = False


class State(msgspec.Struct, omit_defaults=True):
    """Keyed by rules' ids, so it outlives a change of policy."""

    recent: dict[str, str] = {}
    """For each drift rule, its window: 1 for a text that held a phrase, 0 for one that did not."""
    dialogue: Dialogue = msgspec.field(default_factory=Dialogue)
    """With the latest turn alone. The turns before it are in the memory."""
    calls: list[TrackedCall] = []
    has_shelved: bool = False
    """Some running calls have been moved from `calls` to the memory."""
    serial: int = 0
    numbered: int = 0
    """The latest number that a call was given."""
    last_text: str = ""
    """The digest of the latest text, if it is the assistant's: an action may bring the same words."""
    last_text_checked: bool = False
    agent: str | None = None
    """Who acted last, in a conversation that was opened for no agent."""
    gap: str | None = None
    """The first part of a message that may be a call and could not be read."""
    blind: dict[str, int] = {}
    """By tool, how many calls with unknown arguments have run and not failed."""

    def encode(self) -> bytes:
        """The JSON that a workspace stores."""
        return json_text.dumps(self)

    @classmethod
    def decode(cls, data: bytes) -> "State":
        """The state in what `encode` gave, in this release or an earlier one."""
        return _DECODER.decode(data)


_DECODER = msgspec.json.Decoder(State, float_hook=Decimal)


class Past(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that one decision reads of what came before it."""

    tallies: dict[str, Decimal] = {}
    """The tallies and the marks that the rules asked for, without those that were never set."""
    recent: dict[str, str] = {}
    has_text: bool = False
    """The action's text is already the latest in `recent`."""
    dialogue: Dialogue | None = None
    """Only for a call that moves money or needs a yes. It ends with the action's own text."""
    recalled: dict[str, Any] = {}
    """What each kind of rule recalled from its memory, under the name by which it remembers."""
    gap: str | None = None
    """A part of the history that may be a call and could not be read."""
    blind: list[str] = []
    """The tools of earlier calls whose arguments are not known."""
