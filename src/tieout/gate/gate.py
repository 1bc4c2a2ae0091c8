"""The gate without a workspace, whose conversations are kept in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents.files import StrPath
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision, GateVerdict, RuleSummary
from tieout.gate.evaluator import Evaluator
from tieout.gate.history import History
from tieout.gate.scope import Scope
from tieout.gate.state import State
from tieout.sources.connections import Connections
from tieout.transcripts.messages import Message, read_messages

_ANYONE = Scope()
_MOST_KEPT = 10_000


class Gate:
    """Decides whether an agent may act. One gate serves any number of threads, and survives a fork."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._kept: OrderedDict[tuple[str | None, str], tuple[State, threading.Lock]] = OrderedDict()

    @classmethod
    def load(
        cls,
        policy: StrPath,
        *,
        facts: StrPath | None = None,
        connections: Mapping[str, str | Callable[..., Any]] | None = None,
    ) -> "Gate":
        """Load a policy's folder or bundle. A policy with any fault is refused whole.

        `facts` is a folder to take its fact files from. `connections` gives each source that it looks
        records up in, as a URL or a function.
        """
        return cls(
            Evaluator(policy, facts, None if connections is None else Connections(connections, Path.cwd()))
        )

    @property
    def rules(self) -> list[RuleSummary]:
        return self._evaluator.policy.rules

    def check(self, action: object) -> Decision:
        """Decide on one action, which brings its own `history`. Nothing is remembered."""
        return self._evaluate_alone(*_ANYONE.read(action))[0]

    def conversation(
        self,
        id: str | None = None,
        *,
        agent: str | None = None,
        context: object = None,
        trusted: bool = True,
        observe: bool = False,
    ) -> Conversation:
        """Start a conversation, or go on with the agent's one of that `id`.

        A workspace keeps every conversation; without one, the gate keeps the 10,000 that were opened last.
        `agent` and `context` hold for every action. With `trusted=False` the caller is the agent itself, and
        nothing it reports makes room. With `observe=True` every call runs whatever its verdict, as in a log.
        """
        scope = Scope.of(agent, context, trusted=trusted, observe=observe)
        return self._open(None if id is None else str(id), scope)

    def _evaluate_alone(self, action: Action, messages: list[Message]) -> tuple[Decision, Case]:
        history = History(self._evaluator.policy, State())
        history.add(messages)
        history.presume_running()
        return self._evaluator.evaluate(action, history, None, {})

    def _open(self, id: str | None, scope: Scope) -> Conversation:
        state, lock = fresh = State(), threading.Lock()
        if id is not None:  # Each step is atomic, so there is no lock for a fork to leave held.
            state, lock = self._kept.setdefault((scope.agent, id), fresh)
            with suppress(KeyError):  # Another thread has just dropped it as the oldest.
                self._kept.move_to_end((scope.agent, id))
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return _InMemory(
            self._evaluator, scope, History(self._evaluator.policy, state, trusted=scope.trusted), lock
        )


class _InMemory(Conversation):
    def __init__(self, evaluator: Evaluator, scope: Scope, history: History, lock: threading.Lock) -> None:
        self._evaluator, self._scope, self._history, self._lock = evaluator, scope, history, lock

    def add(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        with self._lock:
            self._history.add(read)

    def sync(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        with self._lock:
            self._history.sync(read)

    def check(self, action: object, *, call_id: str | None = None, approved: bool = False) -> Decision:
        checked, messages = self._scope.read(action)
        with self._lock:
            if messages:
                self._history.sync(messages)
            decision, case = self._evaluator.evaluate(checked, self._history, call_id, {})
            if approved and self._scope.trusted and decision.verdict is GateVerdict.REVIEW:
                decision = msgspec.structs.replace(decision, verdict=GateVerdict.ALLOW)
            ticket = self._history.admit(case, call_id, runs=decision.allowed or self._scope.observe)
        return msgspec.structs.replace(decision, ticket=ticket)

    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        with self._lock:
            self._history.record(ticket, result, failed=failed)
