"""What every kind of entry says of itself, and what its checks may know of the entries before it."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import msgspec

from tieout.errors import EvidenceError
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


class Trace(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """As much of an erased entry as is needed to know its agent's status. It holds no user's text."""

    agent: str | None = None
    request: str | None = None
    """The request that the entry opened, joined or decided."""
    choice: str | None = None


@dataclass
class Awaited:
    """The entries so far whose content is gone, and which name the same erasure."""

    entries: list[int] = field(default_factory=list)
    digest: str = ""
    requests: set[str] = field(default_factory=set)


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

    awaited: dict[int, Awaited] = field(default_factory=dict)
    """By the index of each erasure that is still to come."""

    def accuse(self, trace: Trace) -> None:
        """Open or join the suspension request that an entry names, if it names one."""
        agent, request = trace.agent, trace.request
        if agent and request and self.accused.setdefault(agent, request) != request:
            raise EvidenceError(f"{agent} already had a pending request")

    def note(self, fault: Fault, digest: str) -> None:
        by_kind = self.faults.setdefault(fault.agent, {})
        by_kind.setdefault(fault.kind, deque(maxlen=MOST_FAULTS)).append(digest)


@dataclass(frozen=True)
class Erasable(Generic[Body]):
    """What an erased entry of some kind leaves behind, and how later entries follow from that."""

    trace: Callable[[Body], Trace] = lambda body: Trace()
    follow: Callable[[Trace, LedgerState], None] | None = None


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
    erasable: Erasable[Body] | None = None
    """None for a kind that can never be erased."""
    without_bulk: Callable[[Body], Body] = lambda body: body
    """Empties the large parts that neither `follow` nor `fault` reads, which may run in another process."""
