"""Agents and stored profiles."""

from enum import StrEnum

import msgspec


class AgentStatus(StrEnum):
    """Whether an agent may act and make claims. Only a reviewer changes it."""

    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"


class Agent(msgspec.Struct, frozen=True):
    """A registered agent, as it stands now."""

    name: str
    status: AgentStatus
    watched: bool
    """A reviewer rejected a request to suspend it."""
    suspended_by: str | None
    """The approved request, while it is suspended."""


class StoredProfile(msgspec.Struct, frozen=True):
    """One version of a profile. `entry` is the ledger entry that stored it."""

    name: str
    version: int
    text: str
    time: str
    entry: int
    warnings: list[str] = []
