"""The few things from a conversation that bear on one reply. They are recorded with its decision."""

from decimal import Decimal
from typing import Any

import msgspec

from tieout.gate.replies.tools import ToolNature
from tieout.transcripts.results import CallOutcome


class Deed(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call of a tool that may write, whether or not it succeeded."""

    tool: str
    nature: ToolNature
    outcome: CallOutcome
    args: str = ""
    """As JSON."""
    result: str = ""
    before: str = ""
    """The latest earlier result about the same subject."""
    is_recent: bool = False
    """It was made since the customer last wrote."""
    is_followed_by_look_up: bool = False
    told: str = ""
    """What the agent said next, if that was before this reply."""
    is_partial: bool = False
    """Its arguments or result are not all here, so nothing follows from what they lack."""


class Unsourced(msgspec.Struct, frozen=True, omit_defaults=True):
    """An id in the reply that nothing supplied."""

    name: str
    like: str = ""
    """An id of the same form that something did supply."""
    failed_call: str = ""
    """The tool of a failed call in which the agent had used it."""


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a result holds about one id, with the arguments that asked for it."""

    tool: str
    data: dict[str, Any]
    args: dict[str, Any] = {}


class Attribute(msgspec.Struct, frozen=True):
    """The values that results have for one field."""

    tool: str
    key: str
    values: list[str]


class Headcount(msgspec.Struct, frozen=True):
    """A record whose `prices` were paid once for each of the `count` entries under `key`."""

    tool: str
    key: str
    count: int
    prices: list[Decimal]


class Grounds(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one reply is held against."""

    deeds: list[Deed] = []
    """Oldest first."""
    has_every_deed: bool = True
    unused_tools: dict[str, ToolNature] = {}
    """Tools that write, which the agent was offered and has not called."""
    shown: dict[str, str] = {}
    """By the offset of a statement: the look-up or message which shows that what it says is so."""
    request: str = ""
    """The customer's latest message."""
    proposal: str = ""
    """The agent's message before that."""
    has_just_read: bool = False
    """Something was looked up since."""
    asked: list[str] | None = None
    """If tools have only read, so that the reply may be retelling that: the verbs of what was asked for."""
    has_calls: bool = False
    sourced: list[str] = []
    unsourced: list[Unsourced] = []
    records: dict[str, list[Record]] = {}
    attributes: dict[str, Attribute] = {}
    sums_held: dict[str, Attribute] = {}
    """By the offset of an amount that is given as a field's."""
    headcounts: list[Headcount] = []
    shown_amounts: list[Decimal] = []
    """With `headcounts`: the amounts in this reply and the agent's last few, the latest first."""
    known_amounts: list[str] = []
    """The reply's amounts that the customer, the instructions or a look-up gave."""
    subjects: dict[str, list[str]] = {}
    """By kind of fact: the ids that the latest calls named, for declared statements that name none."""
    is_hearsay: bool = False
    """The agent itself reported the conversation, so nothing in it confirms a statement."""
