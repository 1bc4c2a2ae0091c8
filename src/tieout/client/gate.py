"""A gate that a server holds."""

import secrets
from collections.abc import Iterable

from msgspec.structs import asdict

from tieout.client import gate_wire as wire
from tieout.client.link import Link
from tieout.client.wire import Input
from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.gate.action import read_action
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision, RuleSummary
from tieout.gate.gate import Gate
from tieout.gate.scope import Scope
from tieout.transcripts.messages import read_messages


class RemoteGate(Gate):
    """Asks the server for every decision. The rules are fetched once, when it is made."""

    def __init__(self, link: Link, policy: str) -> None:
        self._link, self._policy = link, policy
        self._rules = link.call(wire.RULES, Input(), policy).rules

    @property
    def rules(self) -> list[RuleSummary]:
        return self._rules

    def check(self, action: object) -> Decision:
        """With an agent's token this is remembered too, in the token's conversation."""
        return self._link.call(wire.CHECK, _check(action, None, None), self._policy)

    def _open(self, id: str | None, scope: Scope) -> Conversation:
        which = wire.WhichConversation(_random_id() if id is None else str(id), id is None, **asdict(scope))
        return _RemoteConversation(self._link, self._policy, which)


class _RemoteConversation(Conversation):
    def __init__(self, link: Link, policy: str, which: wire.WhichConversation) -> None:
        self._link, self._policy, self._which = link, policy, which

    def add(self, messages: Iterable[object]) -> None:
        self._link.call(wire.ADD, wire.NewMessages(_read(messages), self._which, _random_id()), self._policy)

    def sync(self, messages: Iterable[object]) -> None:
        self._link.call(wire.SYNC, wire.AllMessages(_read(messages), self._which), self._policy)

    def check(self, action: object, *, call_id: str | None = None, approved: bool = False) -> Decision:
        return self._link.call(wire.CHECK, _check(action, self._which, call_id), self._policy)

    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        try:
            json_text.dumps(result := json_values.plain(result, finite=True))
        except InputError:
            result = None  # It holds no record to learn from, but the call has ended all the same.
        self._link.call(wire.RECORD, wire.Outcome(ticket, result, failed, self._which), self._policy)


def _check(given: object, conversation: wire.WhichConversation | None, call_id: str | None) -> wire.Check:
    action, history = read_action(given)
    return wire.Check(action.as_written() | {"history": _read(history)}, conversation, call_id, _random_id())


def _read(messages: Iterable[object]) -> list[wire.ReadMessage]:
    """Frameworks' own objects may not fit JSON, and hold much that the gate has no use for."""
    return [wire.ReadMessage(message) for message in read_messages(messages, "messages")]


def _random_id() -> str:
    return secrets.token_hex(16)
