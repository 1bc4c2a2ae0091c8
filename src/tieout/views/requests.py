"""Questions for the reviewers."""

from enum import StrEnum

import msgspec


class RequestKind(StrEnum):
    """What a reviewer is asked: to suspend an agent, or to let a held action through."""

    SUSPENSION = "suspension"
    ACTION = "action"


class RequestStatus(StrEnum):
    """Whether a reviewer has decided, and how."""

    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"


class Request(msgspec.Struct, frozen=True):
    """A question for a reviewer: suspend this agent, or let this action through?"""

    id: str
    kind: RequestKind
    agent: str
    status: RequestStatus
    summary: str
    time: str
    entry: int
    """The ledger entry that opened it."""
    reviewer: str | None = None
    reason: str | None = None
    decided_time: str | None = None
    decided_entry: int | None = None


class RequestDetail(Request, frozen=True, kw_only=True):
    """A request with all its evidence."""

    entries: list[int]
    """Its evidence: the entry that opened it, and each that joined it."""
