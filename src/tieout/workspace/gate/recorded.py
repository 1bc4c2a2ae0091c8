"""A workspace's gate: its decisions are ledger entries, and its conversations are kept in the database."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from tieout.documents import json_text, shapes
from tieout.documents.digests import digest_of
from tieout.documents.files import StrPath
from tieout.errors import InputError, NotFoundError
from tieout.evidence.kinds.gate import Standing
from tieout.gate.action import Action
from tieout.gate.bundle import PolicyBundle
from tieout.gate.case import Case
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import LookedUp
from tieout.gate.gate import Gate
from tieout.gate.history import History
from tieout.gate.policy import Policy
from tieout.gate.scope import Scope
from tieout.gate.state import State
from tieout.store import answers, conversations, policies, policy_names
from tieout.transcripts.messages import Message, read_messages
from tieout.workspace.config import Config
from tieout.workspace.gate.decisions import record_decision, standing_of
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.runtime import Runtime

_FRESH = State().encode()


def open_gate(runtime: Runtime, policy: StrPath, facts: StrPath | None = None) -> "RecordedGate":
    """`policy` is a name under [policies], or else a folder or bundle. Each call loads it anew."""
    name, path = _locate(runtime.config, policy)
    evaluator = Evaluator(path, facts, runtime.connections)
    _keep(runtime, evaluator.policy)
    if name:
        _keep_name(runtime, evaluator.policy, name)
    return RecordedGate(runtime, evaluator, name)


def _locate(config: Config, policy: StrPath) -> tuple[str, Path]:
    """The policy's name, which is empty if it has none, and its path."""
    listed = {
        name: config.folder / Path(path).expanduser() for name, path in config.settings.policies.items()
    }
    if isinstance(policy, str) and policy in listed:
        return policy, listed[policy]
    path = Path(policy)
    if not path.exists():
        advice = f"; {shapes.suggestion(str(policy), listed)}" if listed else ""
        raise NotFoundError(f"{policy}: no such folder or bundle, nor a name under [policies]{advice}")
    return next((name for name, known in listed.items() if known.resolve() == path.resolve()), ""), path


def _keep(runtime: Runtime, policy: Policy) -> None:
    with runtime.database.reading() as db:
        if policies.has(db, policy.digest):
            return
    packed = PolicyBundle.of(policy.contents, policy.rego, {}).pack()
    with runtime.database.writing() as db:
        policies.put(db, policy.digest, packed)


def _keep_name(runtime: Runtime, policy: Policy, name: str) -> None:
    with runtime.database.reading() as db:
        if policy_names.has(db, policy.digest, name):
            return
    with runtime.database.writing() as db:
        policy_names.put(db, policy.digest, name)


def _read(runtime: Runtime, scope: Scope, given: object) -> tuple[Action, list[Message]]:
    action, messages = scope.read(given, runtime.clock)
    if not action.agent:
        raise InputError("action: with a workspace, an action or its conversation must name the 'agent'")
    return action, messages


def _once(
    recording: Recording, key: str | None, place: str, action: Action, decide: Callable[[Recording], Decision]
) -> Decision:
    """The same idempotency key for the same action gets the first answer, while the agent stays active."""
    if key is None or standing_of(recording, action) is not Standing.ACTIVE:
        return decide(recording)
    key = digest_of([key, place, replace(action, now=None)])
    if (kept := answers.get(recording.db, key, recording.now)) is not None:
        return msgspec.json.decode(kept, type=Decision)
    decision = decide(recording)
    answers.put(recording.db, key, json_text.dumps(decision), recording.now)
    return decision


class _Evaluated(msgspec.Struct, frozen=True):
    """A decision, and the stored state that it was made from."""

    state: bytes
    history: History
    decision: Decision
    case: Case


class RecordedGate(Gate):
    """Here and in its conversations, `key` is the server's: an idempotency key."""

    def __init__(self, runtime: Runtime, evaluator: Evaluator, name: str) -> None:
        super().__init__(evaluator)
        self._runtime, self._name = runtime, name

    def check(self, action: object, *, key: str | None = None) -> Decision:
        checked, messages = _read(self._runtime, Scope(), action)
        decision, case = self._evaluate_alone(checked, messages)
        record = partial(
            record_decision,
            policy=self._evaluator.policy,
            decision=decision,
            inputs=case.inputs,
            conversation=None,
        )
        with self._runtime.recording() as recording:
            return _once(recording, key, self._name, checked, record)

    def _open(self, id: str | None, scope: Scope) -> Conversation:
        row = digest_of([self._name, scope.agent, uuid.uuid4().hex if id is None else id])
        return StoredConversation(self._runtime, self._evaluator, scope, id, row)


class StoredConversation(Conversation):
    """Holds no state of its own, so any number of them, in any processes, can stand for one conversation."""

    def __init__(
        self, runtime: Runtime, evaluator: Evaluator, scope: Scope, id: str | None, row: str
    ) -> None:
        self._runtime, self._evaluator, self._scope, self._id, self._row = runtime, evaluator, scope, id, row

    def add(self, messages: Iterable[object], *, key: str | None = None) -> None:
        read, now = read_messages(messages, "messages"), self._runtime.clock()
        with self._runtime.database.writing() as db:
            if key is not None:
                key = digest_of([key, self._row, read])
                if answers.get(db, key, now) is not None:
                    return
                answers.put(db, key, b"", now)
            with self._changing(db) as history:
                history.add(read)

    def sync(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        with self._runtime.database.writing() as db, self._changing(db) as history:
            history.sync(read)

    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        with self._runtime.database.writing() as db, self._changing(db) as history:
            history.record(ticket, result, failed=failed)

    def check(
        self, action: object, *, call_id: str | None = None, approved: bool = False, key: str | None = None
    ) -> Decision:
        checked, messages = _read(self._runtime, self._scope, action)
        evaluate = partial(self._evaluate, checked, messages, call_id, {})
        # Sources and Rego can be slow, so they run before the workspace's one write lock is taken. Only
        # if the conversation has moved meanwhile is the decision made again, from the same look-ups.
        with self._runtime.database.reading() as db:
            state = self._state(db)
        evaluated = evaluate(state)
        with self._runtime.recording() as recording:
            if (state := self._state(recording.db)) != evaluated.state:
                evaluated = evaluate(state)
            return _once(recording, key, self._row, checked, partial(self._commit, evaluated, call_id))

    def _evaluate(
        self, action: Action, messages: list[Message], call_id: str | None, looked_up: LookedUp, state: bytes
    ) -> _Evaluated:
        history = self._history(state)
        if messages:
            history.sync(messages)
        return _Evaluated(state, history, *self._evaluator.evaluate(action, history, call_id, looked_up))

    def _commit(self, evaluated: _Evaluated, call_id: str | None, recording: Recording) -> Decision:
        history, case, observe = evaluated.history, evaluated.case, self._scope.observe
        decision = record_decision(
            recording, history.policy, evaluated.decision, case.inputs, self._id, may_hold=not observe
        )
        ticket = history.admit(case, call_id, runs=decision.allowed or observe)
        conversations.put(recording.db, self._row, history.state.encode())
        return replace(decision, ticket=ticket)

    def _state(self, db: Connection) -> bytes:
        return conversations.get(db, self._row) or _FRESH

    def _history(self, state: bytes) -> History:
        return History(self._evaluator.policy, State.decode(state), trusted=self._scope.trusted)

    @contextmanager
    def _changing(self, db: Connection) -> Iterator[History]:
        before = self._state(db)
        history = self._history(before)
        yield history
        if (after := history.state.encode()) != before:
            conversations.put(db, self._row, after)
