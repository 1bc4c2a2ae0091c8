"""A `review` entry: a reviewer's decision, as signed and as recorded."""

from enum import StrEnum
from typing import Literal

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import entries
from tieout.evidence.dsse import Envelope
from tieout.evidence.kinds.kind import EntryKind, Erasable, LedgerState, Trace
from tieout.evidence.trust import Key, Role, Trust

PAYLOAD_TYPE = "application/vnd.tieout.review.v1+json"


class Choice(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    REINSTATE = "reinstate"


class Ruling(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    """What a reviewer puts their name to. A request takes each choice once, so a ruling cannot be reused."""

    origin: str
    request: str
    """For a reinstatement, the request that suspended the agent."""
    agent: str
    choice: Choice
    reviewer: str
    reason: str
    seen: int | None = None
    """The newest entry of the request's evidence that the reviewer saw, if they said so."""


class Review(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The body of a `review` entry."""

    ruling: Ruling
    method: Literal["key", "token", "console"]
    """How the reviewer was authenticated: by their own signature, or by the server."""
    credential: str
    """The id of that key or token."""
    signed: Envelope | None = None


def open_signed(envelope: Envelope, trust: Trust) -> tuple[Ruling, Key]:
    payload, [key] = trust.open(envelope, PAYLOAD_TYPE, [Role.REVIEWER])
    ruling = entries.decode(payload, Ruling)
    if ruling.reviewer != key.name:
        raise EvidenceError(f"the ruling is signed by {key.name}, not by the reviewer that it names")
    return ruling, key


def _confirm(review: Review, statement: entries.Statement, trust: Trust) -> list[Key]:
    """Check who decided. Gives the reviewer's key, if they signed with one."""
    ruling = review.ruling
    if ruling.origin != trust.origin:
        raise EvidenceError("the ruling was made for another ledger")
    if not ruling.reason.strip():
        raise EvidenceError("the ruling gives no reason")
    if ruling.reviewer == ruling.agent:
        raise EvidenceError("no agent reviews itself")
    if review.method != "key":
        if not any(key.role is Role.REVIEWER and key.name == ruling.reviewer for key in trust.keys.values()):
            raise EvidenceError(f"{ruling.reviewer[:80]!r} is not a trusted reviewer")
        return []
    if review.signed is None:
        raise EvidenceError("the reviewer's signature is missing")
    signed, key = open_signed(review.signed, trust)
    if signed != ruling or key.id != review.credential:
        raise EvidenceError("the reviewer signed another ruling")
    return [key]


def _attest(review: Review, statement: entries.Statement, trust: Trust, profiles: object) -> None:
    _confirm(review, statement, trust)


def _follow(review: Review, state: LedgerState) -> None:
    ruling = review.ruling
    if not any(key.name == ruling.reviewer and key.role is Role.REVIEWER for key in state.keys.values()):
        raise EvidenceError(f"no earlier entry makes {ruling.reviewer} a reviewer")
    _follow_trace(_trace(review), state)


def _trace(review: Review) -> Trace:
    return Trace(review.ruling.agent, review.ruling.request, review.ruling.choice)


def _follow_trace(trace: Trace, state: LedgerState) -> None:
    agent, request = trace.agent or "", trace.request or ""
    if trace.choice == Choice.REINSTATE:
        if state.suspended.pop(agent, None) != request:
            raise EvidenceError(f"{agent} was not suspended by request {request}")
        state.faults.pop(agent, None)
    elif state.accused.get(agent) == request:
        del state.accused[agent]
        if trace.choice == Choice.APPROVE:
            state.suspended[agent] = request
    elif state.held.pop(request, None) != agent:
        raise EvidenceError(f"it decides request {request}, which was not pending")


REVIEW = EntryKind(
    "review",
    Review,
    ("approved", "rejected", "reinstated"),
    _confirm,
    _follow,
    _attest,
    erasable=Erasable(_trace, _follow_trace),
)
