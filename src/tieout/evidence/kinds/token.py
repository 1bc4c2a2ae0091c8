"""A `token` entry: one of the server's bearer tokens is added or revoked."""

from enum import StrEnum
from typing import Any

import msgspec

from tieout.evidence.kinds.kind import EntryKind


class TokenRole(StrEnum):
    AGENT = "agent"
    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    ADMIN = "admin"


class Token(msgspec.Struct, frozen=True, kw_only=True):
    """Whose a token is and what it allows. This holds no secret."""

    id: str
    name: str
    role: TokenRole
    context: dict[str, Any] = {}
    """For an agent: the `context` of its every action."""
    conversation: str | None = None
    """For an agent: the one conversation that it acts in, or None if it may open any."""
    created: str
    expires: str | None = None
    revoked: str | None = None


class TokenChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a `token` entry: the token as it stands afterwards."""

    token: Token
    reason: str | None = None


TOKEN = EntryKind("token", TokenChange)
