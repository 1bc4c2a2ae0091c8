"""On whose behalf actions are checked."""

import datetime as dt
from collections.abc import Callable
from typing import Any

import msgspec

from tieout.documents import json_values, shapes
from tieout.errors import NotPermittedError
from tieout.gate.action import Action, read_action
from tieout.transcripts.messages import Message
from tieout.values import timestamps


class Scope(msgspec.Struct, frozen=True):
    """What the program that opens a conversation knows, and no action can override."""

    agent: str | None = None
    context: dict[str, Any] = {}
    trusted: bool = True
    """False where actions and results come from the agent itself."""
    observe: bool = False
    """Every call runs whatever its verdict, as in a log."""

    @classmethod
    def of(cls, agent: str | None, context: object, *, trusted: bool, observe: bool) -> "Scope":
        """A scope from a caller's own values. Raises InputError for one of the wrong type."""
        context = json_values.plain({} if context is None else context, "context", finite=True)
        given = {"agent": agent, "context": context, "trusted": trusted, "observe": observe}
        return shapes.convert(given, cls, "conversation")

    def read(
        self, value: object, clock: Callable[[], dt.datetime] = timestamps.utc_now
    ) -> tuple[Action, list[Message]]:
        """An action within this scope, and the messages of its history."""
        action, messages = read_action(value)
        if self.agent and action.agent not in (None, self.agent):
            raise NotPermittedError(f"action: agent: only {self.agent!r} may act here")
        if not self.trusted and (action.context or action.now):
            raise NotPermittedError("action: an agent may not give its own 'context' or 'now'")
        return self.complete(action, clock), messages

    def complete(self, action: Action, clock: Callable[[], dt.datetime] = timestamps.utc_now) -> Action:
        """With this scope's agent and context, and with a time. Only this reads the clock."""
        return msgspec.structs.replace(
            action,
            agent=self.agent or action.agent,
            context=action.context | self.context,
            now=action.now or timestamps.stamp(clock()),
        )
