"""A workspace's gate: its decisions are ledger entries, and its conversations are kept in the database."""

import uuid
from collections.abc import Callable, Iterable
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
from tieout.gate.state import Past
from tieout.store import answers, policies, policy_names
from tieout.transcripts.messages import Message, read_messages
from tieout.views.limits import LimitUse
from tieout.workspace.config import Config
from tieout.workspace.gate.decisions import record_decision, standing_of
from tieout.workspace.gate.draft import Address, Draft
from tieout.workspace.gate.limits import limits_in_use
from tieout.workspace.gate.spaces import space_of
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.runtime import Runtime


def open_gate(runtime: Runtime, policy: StrPath, facts: StrPath | None = None) -> "RecordedGate":
    """`policy` is a name under [policies], or else a folder or bundle. Each call loads it anew."""
    name, path = _locate(runtime.config, policy)
    evaluator = Evaluator(path, facts, runtime.connections)
    _keep(runtime, evaluator.policy)
    if name:
        _keep_name(runtime, evaluator.policy, name)
    return RecordedGate(runtime, evaluator, space_of(runtime, name, path, evaluator.policy.digest))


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


class RecordedGate(Gate):
    """Here and in its conversations, `key` is the server's: an idempotency key."""

    def __init__(self, runtime: Runtime, evaluator: Evaluator, space: str) -> None:
        super().__init__(evaluator)
        self._runtime, self._space = runtime, space

    def check(self, action: object, *, key: str | None = None) -> Decision:
        address = Address(self._space, Scope(), None)
        return _Check(self._runtime, self._evaluator, address, action).decide(None, key)

    def limits(self, name: str, agent: str | None, top: int) -> list[LimitUse]:
        """As `Workspace.limits`. `name` is what the caller calls the policy."""
        return limits_in_use(self._runtime, self._evaluator.policy, self._space, name, agent, top)

    def _open(self, id: str | None, scope: Scope) -> Conversation:
        address = Address(self._space, scope, uuid.uuid4().hex if id is None else id)
        return StoredConversation(self._runtime, self, address, id)


class StoredConversation(Conversation):
    """Holds no state of its own, so any number of them, in any processes, can stand for one conversation."""

    def __init__(self, runtime: Runtime, gate: Gate, address: Address, id: str | None) -> None:
        self._runtime, self._gate, self._address, self._id = runtime, gate, address, id

    @property
    def _evaluator(self) -> Evaluator:
        return self._gate._evaluator

    def add(self, messages: Iterable[object], *, key: str | None = None) -> None:
        read = read_messages(messages, "messages")
        key = None if key is None else digest_of([key, self._address.key, read])
        self._change(lambda history: history.add(read), key)

    def sync(self, messages: Iterable[object]) -> None:
        read = read_messages(messages, "messages")
        self._change(lambda history: history.sync(read))

    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        self._change(lambda history: history.record(ticket, result, failed=failed))

    def check(
        self, action: object, *, call_id: str | None = None, approved: bool = False, key: str | None = None
    ) -> Decision:
        return _Check(self._runtime, self._evaluator, self._address, action, call_id).decide(self._id, key)

    def _change(self, change: Callable[[History], None], key: str | None = None) -> None:
        """The work is done before the write lock is taken, and again only if others changed what it read."""

        def drafted(db: Connection) -> Draft:
            draft = Draft(self._runtime, self._evaluator.policy, self._address, db)
            change(draft.history)
            return draft

        with self._runtime.database.reading() as db:
            draft = drafted(db)
        if key is None and not draft.has_changed:
            return
        with self._runtime.database.writing() as db:
            if key is not None:
                if answers.get(db, key, now := self._runtime.clock()) is not None:
                    return
                answers.put(db, key, b"", now)
            (draft if draft.is_current(db) else drafted(db)).save(db)


class _Check:
    """One action on its way to a recorded decision.

    Sources and Rego can be slow, so they run before the workspace's one write lock is taken. Only if the
    conversation or a shared limit has moved meanwhile is the decision made again, from the same look-ups.
    """

    def __init__(
        self,
        runtime: Runtime,
        evaluator: Evaluator,
        address: Address,
        action: object,
        call_id: str | None = None,
    ) -> None:
        self._runtime, self._evaluator, self._address, self._call_id = runtime, evaluator, address, call_id
        self._action, self._messages = _read(runtime, address.scope, action)
        self._looked_up: LookedUp = {}

    def decide(self, conversation: str | None, key: str | None) -> Decision:
        """`conversation` is the id that the entry shows."""
        with self._runtime.database.reading() as db:
            draft, past = self._draft(db)
        draft.release()
        decision, case = self._evaluate(draft, past)
        with self._runtime.recording() as recording:
            if not draft.is_current(recording.db):
                draft, past = self._draft(recording.db)
                decision, case = self._evaluate(draft, past, case)
            place = self._address.space if self._address.id is None else self._address.key
            return _once(
                recording,
                key,
                place,
                self._action,
                partial(self._commit, draft, decision, case, conversation),
            )

    def _draft(self, db: Connection) -> tuple[Draft, Past]:
        draft = Draft(self._runtime, self._evaluator.policy, self._address, db)
        if self._address.id is None:
            draft.history.add_whole(self._messages, self._action)
        elif self._messages:
            draft.history.sync(self._messages, self._action)
        return draft, draft.history.past(self._action, self._call_id)

    def _evaluate(self, draft: Draft, past: Past, earlier: Case | None = None) -> tuple[Decision, Case]:
        history, looked_up = draft.history, self._looked_up
        return self._evaluator.evaluate(self._action, history, self._call_id, looked_up, past, earlier)

    def _stored_as(self) -> str:
        """Actions without a conversation belong together if their histories open alike."""
        if self._address.id is not None:
            return self._address.key
        opening = next((message.text for message in self._messages if message.is_from_user), None)
        return digest_of([self._address.space, self._action.agent, None, opening])

    def _commit(
        self, draft: Draft, decision: Decision, case: Case, conversation: str | None, recording: Recording
    ) -> Decision:
        history, observe, ticket = draft.history, self._address.scope.observe, None
        decision = record_decision(
            recording,
            history.policy,
            decision,
            case.inputs,
            conversation,
            stored_as=self._stored_as(),
            may_hold=not observe,
        )
        draft.tallies.entry = decision.entry
        if self._address.id is not None:
            ticket = history.admit(case, self._call_id, runs=decision.allowed or observe)
        elif decision.allowed:
            history.reserve(self._action)
        draft.save(recording.db)
        return replace(decision, ticket=ticket)
