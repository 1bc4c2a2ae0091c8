"""An `escalation` entry: an agent made so many faults within a time that a reviewer is asked about it.

It holds each of the faults whole, so the attestor and any auditor can count them from this entry alone.
"""

from typing import Annotated

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import entries
from tieout.evidence.entries import Entry, Statement
from tieout.evidence.kinds.kind import MOST_FAULTS, EntryKind, Erasable, Fault, FaultKind, LedgerState, Trace
from tieout.evidence.trust import Key, Trust
from tieout.values import timestamps


class FaultLimit(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A workspace's [repeat_offenders] setting."""

    faults: Annotated[int, msgspec.Meta(ge=1, le=MOST_FAULTS)]
    seconds: Annotated[float, msgspec.Meta(gt=0)]
    count: Annotated[tuple[FaultKind, ...], msgspec.Meta(min_length=1)]


class Escalation(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The body of an `escalation` entry."""

    agent: str
    request: str
    """The suspension request that it opens or joins."""
    limit: FaultLimit
    faults: tuple[Entry, ...]
    """Oldest first."""


def verified_fault(entry: Entry, trust: Trust) -> Fault | None:
    """The fault that an entry shows, if any. Raises EvidenceError if the entry does not verify."""
    # These import every kind of entry, this one included.
    from tieout.evidence import entry_check, kinds

    kind = kinds.BY_NAME.get(entry.kind)
    if kind is None or kind.fault is None:
        return None
    return kind.fault(entry_check.check_entry(entry, trust).body)


def _confirm(escalation: Escalation, statement: Statement, trust: Trust) -> list[Key]:
    """The keys of the faults are not given: they had to be in force then, and need not be any longer."""
    limit, place = escalation.limit, statement.predicate
    indexes = [entry.index for entry in escalation.faults]
    if len(indexes) != limit.faults:
        raise EvidenceError(f"it holds {len(indexes)} faults, and its limit is {limit.faults}")
    if indexes != sorted(set(indexes)) or indexes[-1] >= place.index:
        raise EvidenceError("its faults are not different, earlier entries in their order")
    for entry in escalation.faults:
        try:
            _check_fault(entry, escalation, place, trust)
        except EvidenceError as error:
            raise EvidenceError(f"entry {entry.index} inside: {error}") from error
    return []


def _check_fault(entry: Entry, escalation: Escalation, place: entries.Predicate, trust: Trust) -> None:
    fault = verified_fault(entry, trust)
    if fault is None or fault.kind not in escalation.limit.count:
        raise EvidenceError("it is no fault of a kind that the limit counts")
    if fault.agent != escalation.agent:
        raise EvidenceError("it is the fault of another agent")
    age = timestamps.parse(place.time) - timestamps.parse(entry.time)
    if age.total_seconds() > escalation.limit.seconds:
        raise EvidenceError("it is older than the limit's time")


def _attest(escalation: Escalation, statement: Statement, trust: Trust, profiles: object) -> None:
    _confirm(escalation, statement, trust)


def _follow(escalation: Escalation, state: LedgerState) -> None:
    agent = escalation.agent
    if agent in state.suspended:
        raise EvidenceError(f"{agent} was already suspended")
    uncounted = {digest for digests in state.faults.pop(agent, {}).values() for digest in digests}
    for entry in escalation.faults:
        if entry.digest not in uncounted:
            raise EvidenceError(f"entry {entry.index} inside is not this ledger's, or no longer counts")
    state.accuse(_trace(escalation))


def _trace(escalation: Escalation) -> Trace:
    return Trace(escalation.agent, escalation.request)


def _follow_trace(trace: Trace, state: LedgerState) -> None:
    state.faults.pop(trace.agent or "", None)
    state.accuse(trace)


ESCALATION = EntryKind(
    "escalation",
    Escalation,
    ("escalated",),
    _confirm,
    _follow,
    _attest,
    erasable=Erasable(_trace, _follow_trace),
)
