"""The gate without a workspace, whose conversations are kept in memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents.files import StrPath
from tieout.gate.action import Action, read_action
from tieout.gate.case import Case
from tieout.gate.clock import Reading, microseconds, this_machine
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision, GateVerdict, RuleSummary
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import LookedUp
from tieout.gate.history import History
from tieout.gate.memory import LocalMemory
from tieout.gate.policy import Policy
from tieout.gate.rules.counting_rule import shared_limits
from tieout.gate.scope import Scope
from tieout.gate.spending import Spending
from tieout.gate.state import Past, State
from tieout.gate.tallies import LocalTallies
from tieout.sources.connections import Connections
from tieout.transcripts.messages import read_messages
from tieout.values import timestamps

_ANYONE = Scope()
_MOST_KEPT = 10_000


class Gate:
    """Decides whether an agent may act. One gate serves any number of threads, and survives a fork."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._shared = _Shared(evaluator)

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
        """The policy's rules, each with its layer and the line where it is written."""
        return self._evaluator.policy.rules

    def check(self, action: object) -> Decision:
        """Decide on one action, which brings its own `history`.

        Nothing is remembered, except that an allowed call keeps its share of the limits that are `per`
        agent or `per` all.
        """
        checked, messages = read_action(action)
        evaluator, (blank, past) = self._evaluator, self._shared.blank
        is_alone = not messages and not self._shared.is_used and blank.policy is evaluator.policy
        if not is_alone or past is None or evaluator.policy.program:  # Otherwise nothing reads the time.
            checked = _ANYONE.complete(checked)
        if is_alone:
            return evaluator.evaluate(checked, blank, None, {}, past)[0]
        spending = Spending(shared=self._shared.tallies, shares_history=False, clock=_reading)
        history = History(evaluator.policy, State(), spending=spending)
        history.add_whole(messages, checked)
        with self._shared.deciding(evaluator, checked, history, None) as (decision, _):
            if decision.allowed and self._shared.is_used:
                history.reserve(checked)
        return decision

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
        `agent` and `context` hold for every action. With `trusted=False` the caller is the agent itself, so a
        failure that it reports does not give its budget back. With `observe=True` every call runs whatever
        its verdict, as in a log.
        """
        scope = Scope.of(agent, context, trusted=trusted, observe=observe)
        opened = self._open(None if id is None else str(id), scope)
        opened._rules = self.rules
        return opened

    def _take_policy_of(self, other: "Gate") -> None:
        """Decide by another gate's policy from now on, in open conversations too. What was spent stays."""
        self._shared.use(other._evaluator)
        self._evaluator = other._evaluator

    def _open(self, id: str | None, scope: Scope) -> Conversation:
        kept = _Kept()
        if id is not None:  # Each step is atomic, so there is no lock for a fork to leave held.
            kept = self._kept.setdefault(id, kept)
            with suppress(KeyError):  # Another thread has just dropped it as the oldest.
                self._kept.move_to_end(id)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        state, parts = kept.by_agent.setdefault(scope.agent, (State(), {}))
        spending = Spending(
            own=kept.tallies,
            shared=self._shared.tallies,
            agent=scope.agent,
            shares_history=scope.trusted,
            clock=_reading,
        )
        memory = LocalMemory(trusted=scope.trusted, parts=parts)
        history_under = partial(History, state=state, memory=memory, spending=spending)
        return _InMemory(self._shared, scope, history_under, kept.lock)


def _reading(now: str | None) -> Reading | None:
    time = microseconds(now or timestamps.stamp(timestamps.utc_now()))
    return None if time is None else Reading(time, machine=this_machine())


class _Kept:
    """The conversations of one id: one for each agent that it was opened for, and one for none."""

    def __init__(self) -> None:
        self.lock, self.tallies = threading.Lock(), LocalTallies()
        self.by_agent: dict[str | None, tuple[State, dict[str, dict[str, Any]]]] = {}


class _Shared:
    """The tallies that all of a gate's conversations take from."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.tallies, self.is_used = LocalTallies(), False
        self._locks: dict[int, threading.Lock] = {}  # By process, as a fork may leave its parent's held.
        self.use(evaluator)

    def use(self, evaluator: Evaluator) -> None:
        """`is_used` never goes back, because calls under the earlier policy may still give shares back."""
        self.is_used = self.is_used or bool(shared_limits(evaluator.policy))
        self.evaluator = evaluator
        policy = evaluator.policy
        depends_on_action = policy.listens or any(kind.remembers for kind in policy.rule_kinds)
        #: A history that stays empty, for the actions that bring none and take no share, and its past if
        #: that is the same for all of them.
        self.blank = History(policy, State()), None if depends_on_action else Past()

    def locked(self) -> AbstractContextManager[object]:
        return self._locks.setdefault(os.getpid(), threading.Lock()) if self.is_used else nullcontext()

    @contextmanager
    def deciding(
        self, evaluator: Evaluator, action: Action, history: History, call_id: str | None
    ) -> Iterator[tuple[Decision, Case]]:
        """A decision that stays true while the block runs. Sources are asked before others have to wait."""
        looked_up: LookedUp = {}
        with self.locked():
            past = history.past(action, call_id)
        decision, case = evaluator.evaluate(action, history, call_id, looked_up, past)
        with self.locked():
            if self.is_used and not history.is_current(case, call_id):
                decision, case = evaluator.evaluate(action, history, call_id, looked_up, earlier=case)
            yield decision, case


class _InMemory(Conversation):
    def __init__(
        self, shared: _Shared, scope: Scope, history_under: Callable[[Policy], History], lock: threading.Lock
    ) -> None:
        self._shared, self._scope, self._history_under, self._lock = shared, scope, history_under, lock
        self._evaluator = shared.evaluator
        self._history = history_under(self._evaluator.policy)

    def _follow_policy(self) -> None:
        """Under the conversation's lock, so that one step never mixes two policies."""
        if (evaluator := self._shared.evaluator) is not self._evaluator:
            self._evaluator, self._history = evaluator, self._history_under(evaluator.policy)

    def add(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        with self._lock, self._shared.locked():
            self._follow_policy()
            self._history.add(read)

    def sync(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        with self._lock, self._shared.locked():
            self._follow_policy()
            self._history.sync(read)

    def check(self, action: object, *, call_id: str | None = None, approved: bool = False) -> Decision:
        checked, messages = self._scope.read(action)
        with self._lock:
            self._follow_policy()
            if messages:
                with self._shared.locked():
                    self._history.sync(messages, checked)
            with self._shared.deciding(self._evaluator, checked, self._history, call_id) as (decision, case):
                if approved and self._scope.trusted and decision.verdict is GateVerdict.REVIEW:
                    decision = msgspec.structs.replace(decision, verdict=GateVerdict.ALLOW)
                ticket = self._history.admit(case, call_id, runs=decision.allowed or self._scope.observe)
        return msgspec.structs.replace(decision, ticket=ticket)

    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        with self._lock, self._shared.locked():
            self._follow_policy()
            self._history.record(ticket, result, failed=failed)
