"""Agents and stored profiles."""

from enum import StrEnum

import msgspec


class AgentStatus(StrEnum):
    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"


class Agent(msgspec.Struct, frozen=True):
    name: str
    status: AgentStatus
    watched: bool
    """A reviewer rejected a request to suspend it."""
    suspended_by: str | None
    """The approved request, while it is suspended."""


class StoredProfile(msgspec.Struct, frozen=True):
    name: str
    version: int
    text: str
    time: str
    entry: int
    warnings: list[str] = []
