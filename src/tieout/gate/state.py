"""What the gate remembers of a conversation. `history.py` keeps it up, and the rules read it."""

from decimal import Decimal
from enum import StrEnum
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.gate import facts
from tieout.gate.dialogue.record import Dialogue, Write


class Stage(StrEnum):
    UNCHECKED = "unchecked"
    REFUSED = "refused"
    RUNNING = "running"
    FINISHED = "finished"


class Effects(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a call does to the state."""

    takes: dict[str, Decimal] = {}
    """Added to the tallies from when it is allowed, and given back if it fails."""
    opens: list[str] = []
    """Tallies that it sets by succeeding."""
    teaches: dict[str, list[str]] = {}
    """Kinds of record that its result holds, with the ids that it asked for."""
    sets: dict[str, dict[str, Any]] = {}
    """For each of those kinds, its arguments for the fields that results may give stale."""


class TrackedCall(msgspec.Struct, omit_defaults=True):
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


class State(msgspec.Struct, omit_defaults=True):
    """Keyed by rules' ids, so it outlives a change of policy."""

    tallies: dict[str, Decimal] = {}
    recent: dict[str, str] = {}
    """For each drift rule, its window: 1 for a text that held a phrase, 0 for one that did not."""
    records: dict[str, facts.Records] = {}
    corrections: dict[str, facts.Records] = {}
    """The fields that calls have set, which outrank stale results."""
    dialogue: Dialogue = msgspec.field(default_factory=Dialogue)
    calls: list[TrackedCall] = []
    serial: int = 0
    seen: str = ""
    """The digests of the messages that `sync` has taken, in order."""
    last_text: str = ""
    """The digest of the latest text, if it is the assistant's: an action may bring the same words."""
    last_text_checked: bool = False

    def encode(self) -> bytes:
        return json_text.dumps(self)

    @classmethod
    def decode(cls, data: bytes) -> "State":
        return msgspec.json.Decoder(cls, float_hook=Decimal).decode(data)


class Past(msgspec.Struct, frozen=True, omit_defaults=True):
    """The part of the state that one decision reads."""

    tallies: dict[str, Decimal] = {}
    recent: dict[str, str] = {}
    has_text: bool = False
    """The action's text is already the latest in `recent`."""
    dialogue: Dialogue | None = None
    """Only for a call that moves money or needs a yes. It ends with the action's own text."""
