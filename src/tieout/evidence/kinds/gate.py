"""A `gate` entry: the gate decided on an action. `policy recompute` makes the decision again."""

from enum import StrEnum

import msgspec

from tieout.evidence.kinds.kind import EntryKind, LedgerState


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


def _follow(decided: GateEntry, state: LedgerState) -> None:
    if decided.request:
        state.held[decided.request] = decided.agent


GATE = EntryKind("gate", GateEntry, ("allow", "review", "deny"), follow=_follow)
