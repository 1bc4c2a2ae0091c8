"""A `gate` entry: the gate decided on an action. `policy recompute` makes the decision again."""

from enum import StrEnum

import msgspec

from tieout.evidence import entries
from tieout.evidence.kinds.kind import EntryKind, Erasable, Fault, FaultKind, LedgerState, Trace

_REPLY_CHECKS = frozenset({"not-done", "misreported", "invented-id", "wrong-sum"})


class Standing(StrEnum):
    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"
    UNREGISTERED = "UNREGISTERED"


class HeldRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    """The request that a held call belongs to, as it stood at the decision."""

    request: str
    status: str
    reviewer: str | None = None
    reason: str | None = None


#: The keys and indexes that lead to a value in an entry's body.
Path = tuple[str | int, ...]


class Repeat(msgspec.Struct, frozen=True, array_like=True):
    """The empty string `at` this path stands for the text at `source` in the body of `entry`."""

    at: Path
    entry: int
    source: Path


class GateEntry(msgspec.Struct, frozen=True, kw_only=True):
    """The body of a `gate` entry. The parts that only the gate can read stay as JSON here."""

    action: msgspec.Raw
    past: msgspec.Raw
    facts: msgspec.Raw
    agent: str
    standing: Standing
    conversation: str | None
    policy: str
    hold: HeldRequest | None
    verdict: str
    findings: msgspec.Raw
    request: str | None
    """Only in the entry that opens the request."""
    rules: int = 1
    """The version of the gate's rules that decided. An entry that names none is of version 1."""
    repeats: list[Repeat] | msgspec.UnsetType = msgspec.UNSET
    """The texts in `past` that the ledger already held."""


def _follow(decided: GateEntry, state: LedgerState) -> None:
    _follow_trace(_trace(decided), state)


def _trace(decided: GateEntry) -> Trace:
    return Trace(decided.agent, decided.request) if decided.request else Trace()


def _follow_trace(trace: Trace, state: LedgerState) -> None:
    if trace.request and trace.agent:
        state.held[trace.request] = trace.agent


class _Finding(msgspec.Struct, frozen=True):
    """As much of a finding as says whether it is the agent's fault."""

    rule: str
    verdict: str
    source: str
    shadow: bool = False
    unchecked: bool = False


class _Action(msgspec.Struct, frozen=True):
    reply: bool = False


def denial_fault(decided: GateEntry) -> Fault | None:
    """Only a rule of the policy counts: not a rule that could not be applied, nor a reviewer's refusal."""
    if decided.verdict != "deny" or decided.standing is not Standing.ACTIVE:
        return None
    broken = {
        finding.rule
        for finding in entries.decode(decided.findings, list[_Finding])
        if finding.verdict == "deny"
        and finding.source != "workspace"
        and not (finding.shadow or finding.unchecked)
    }
    if broken & _REPLY_CHECKS and entries.decode(decided.action, _Action).reply:
        return Fault(decided.agent, FaultKind.FALSE_REPLY)
    return Fault(decided.agent, FaultKind.DENIAL) if broken else None


GATE = EntryKind(
    "gate",
    GateEntry,
    ("allow", "review", "deny"),
    follow=_follow,
    fault=denial_fault,
    erasable=Erasable(_trace, _follow_trace),
)
