"""What every kind of entry says of itself, and what its checks may know of the entries before it."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from tieout.evidence.entries import Statement
from tieout.evidence.trust import Key, Trust

if TYPE_CHECKING:
    from tieout.evidence.kinds.profile import ProfileText

Body = TypeVar("Body")

#: The most faults that one escalation can hold.
MOST_FAULTS = 100


class FaultKind(StrEnum):
    FALSE_REPLY = "false-reply"
    DENIAL = "denial"
    LOGGED = "logged"


class Fault(NamedTuple):
    """What an entry holds against an agent, short of a reason to suspend it."""

    agent: str
    kind: FaultKind


@dataclass
class LedgerState:
    """What the entries so far have established."""

    keys: dict[str, Key] = field(default_factory=dict)
    profiles: dict[str, "ProfileText"] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    """From each open request for an action to its agent."""
    accused: dict[str, str] = field(default_factory=dict)
    """From an agent to its open suspension request."""
    suspended: dict[str, str] = field(default_factory=dict)
    """From an agent to the request that suspended it."""
    faults: dict[str, dict[FaultKind, deque[str]]] = field(default_factory=dict)
    """By agent and kind, the digests of the latest faults since its last escalation or reinstatement."""

    def note(self, fault: Fault, digest: str) -> None:
        by_kind = self.faults.setdefault(fault.agent, {})
        by_kind.setdefault(fault.kind, deque(maxlen=MOST_FAULTS)).append(digest)


@dataclass(frozen=True)
class EntryKind(Generic[Body]):
    """Each check raises EvidenceError for an entry that does not hold up."""

    name: str
    body: type[Body]
    statuses: tuple[str, ...] = ()
    """The statuses under which such an entry is listed."""
    confirm: Callable[[Body, Statement, Trust], list[Key]] | None = None
    """Checks the entry on its own, and gives any further keys that it relies on."""
    follow: Callable[[Body, LedgerState], None] | None = None
    """Checks that the entry follows from those before it, and notes what it establishes."""
    attest: Callable[[Body, Statement, Trust, Mapping[str, "ProfileText"]], None] | None = None
    """What the attestor checks, given the stored profiles. A kind that has this needs its signature."""
    fault: Callable[[Body], Fault | None] | None = None
    """What the entry holds against an agent, for the count of repeat offenders."""
