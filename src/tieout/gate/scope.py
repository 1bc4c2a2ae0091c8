"""On whose behalf actions are checked."""

from typing import Any

import msgspec

from tieout.documents import shapes, values
from tieout.errors import NotPermittedError
from tieout.gate.action import Action, read_action, timed
from tieout.transcripts.messages import Message


class Scope(msgspec.Struct, frozen=True):
    """What the program that opens a conversation knows, and no action can override."""

    agent: str | None = None
    context: dict[str, Any] = {}
    trusted: bool = True
    """False where actions and results come from the agent itself."""

    @classmethod
    def of(cls, agent: str | None, context: object, trusted: bool) -> "Scope":
        given = {"agent": agent, "context": values.plain(context or {}, "context", finite=True)}
        return shapes.convert(given | {"trusted": trusted}, cls, "conversation")

    def read(self, value: object, name: str = "action") -> tuple[Action, list[Message]]:
        """An action within this scope, with its time, and the messages of its history."""
        action, messages = read_action(value, name)
        if self.agent and action.agent not in (None, self.agent):
            raise NotPermittedError(f"{name}: agent: only {self.agent!r} may act here")
        if not self.trusted and (action.context or action.now):
            raise NotPermittedError(f"{name}: an agent may not give its own 'context' or 'now'")
        if self.agent or self.context:
            context = action.context | self.context
            action = msgspec.structs.replace(action, agent=self.agent or action.agent, context=context)
        return timed(action), messages
