"""Knowing that an agent was started by another agent's tool, whichever frameworks the two run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import msgspec


class CallingAgent(msgspec.Struct, frozen=True):
    """The agent whose tool is running. The id of its conversation is None where the adapter has none."""

    conversation_id: str | None


_CALLER: ContextVar[CallingAgent | None] = ContextVar("tieout_caller", default=None)


def current_caller() -> CallingAgent | None:
    """None unless this code runs inside a gated tool."""
    return _CALLER.get()


@contextmanager
def running_tool(conversation_id: str | None = None) -> Iterator[None]:
    """Any agent that starts inside this block is a sub-agent."""
    outer = _CALLER.get()
    token = _CALLER.set(CallingAgent(conversation_id or (outer.conversation_id if outer else None)))
    try:
        yield
    finally:
        _CALLER.reset(token)
