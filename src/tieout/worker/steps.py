"""The steps of a task, the same in process and on Temporal. They are numbered as in docs/worker.md.

The stored task alone says which step is next, and each step ends in one commit that names the lease. So a
worker may be killed anywhere: whoever takes the task over repeats at most the step that was cut short.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any, cast

from msgspec.structs import replace

from tieout.documents import files, json_text
from tieout.errors import InputError, TieoutError, UnavailableError
from tieout.evidence.claims import MAX_ENVELOPE_BYTES
from tieout.evidence.kinds.task import TaskStatus
from tieout.evidence.kinds.verdict import Status
from tieout.gate import decision as gate
from tieout.store import tasks
from tieout.store.tasks import Row, Task
from tieout.values import timestamps
from tieout.views.verdict import Verdict
from tieout.worker.agents import AgentFailure, AgentRunner
from tieout.workspace.gate.recorded import RecordedGate, StoredConversation
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.reconcile import reconciler
from tieout.workspace.reconcile.admission import Expected
from tieout.workspace.runtime import Runtime
from tieout.workspace.tasks import task_orders
from tieout.workspace.tasks.task_leases import Lease, LeaseLost
from tieout.workspace.tasks.transitions import hold_if_suspended, move, postpone

_STORE_AGAIN = 1.0

_log = logging.getLogger("tieout.worker")


class _SuspendedMeanwhile(Exception):
    """Undoes the rejection of an answer that is to be held instead."""


class Steps:
    """Works on one task while this worker holds its lease. `gates` opens a policy by its name."""

    def __init__(
        self, runtime: Runtime, lease: Lease, agent: AgentRunner, gates: Callable[[str], RecordedGate]
    ) -> None:
        self._runtime, self._lease, self._agent, self._gates = runtime, lease, agent, gates

    def advance(self) -> None:
        """Take the task on until it ends or must wait. Raises only if the database cannot be reached."""
        with suppress(LeaseLost):
            while not self._lease.lost.is_set():
                try:
                    self._next()
                except LeaseLost:
                    raise
                except AgentFailure as failure:
                    self._fail(f"{self._lease.agent} {failure}")
                except Exception as error:  # Whatever else went wrong is not the agent's fault.
                    expected = isinstance(error, TieoutError)
                    _log.warning("task %s: %s", self._lease.task_id, error, exc_info=not expected)
                    with self._changing() as (recording, row):
                        postpone(recording, row, str(error) if expected else repr(error))

    def _next(self) -> None:
        with self._runtime.reading() as view:
            row = self._lease.row(view.db)
        task = row.task
        if task.ended:
            with self._changing() as (recording, row):
                tasks.update(recording.db, replace(row, holder=None, due=None))
        elif view.registry.agents[task.agent].suspended_by:
            # 1. A suspended agent's task is held.
            with self._changing() as (recording, row):
                hold_if_suspended(recording, row)
        elif row.answer is not None:
            self._verify(row)
        elif task.policy and task.plan is None:
            self._plan(task.policy)
        elif task.policy and len(task.decisions) < len(task.plan or ()):
            self._gate(row, task.policy)
        elif self._agent.plan and not task.policy:
            self._fail(f"{task.agent} makes plans, and the task names no policy to gate them")
        else:
            self._run()

    def _plan(self, policy: str) -> None:
        """2. The plan is stored before it is gated, so that a reviewer approves the one that will run."""
        if self._agent.plan is None:
            raise AgentFailure(f"makes no plans, and the task gives none for the policy {policy} to gate")
        made = self._agent.plan(self._start(TaskStatus.PLANNING), self._lease.lost)
        try:
            plan = task_orders.read_plan(made, "its plan")
        except InputError as error:
            raise AgentFailure(f"returned junk: {error}") from error

        def store(recording: Recording, row: Row) -> None:
            if row.task.plan is None:
                move(recording, row, TaskStatus.QUEUED, plan=plan, attempt=0)

        self._insist(store)

    def _gate(self, row: Row, policy: str) -> None:
        """3. One action of the plan, in a conversation in which those before it have succeeded."""
        task, number = row.task, len(row.task.decisions)
        assert task.plan is not None
        opened = self._gates(policy).conversation(f"plan:{task.id}", agent=task.agent, context=task.context)
        conversation = cast(StoredConversation, opened)
        if row.ticket is not None:
            # Only now, because until its decision was stored, a repeat of that check had to count once.
            conversation.record(row.ticket)
        # The key gives a repeat the first decision, so a crash here does not use up an approval.
        call = f"plan-{number}"
        decision = conversation.check(task.plan[number], call_id=call, key=f"{call} after {task.request}")
        with self._changing() as (recording, row):
            noted = {"decision": decision.entry}
            if decision.allowed:
                if row.task.status is not TaskStatus.QUEUED:
                    row = move(recording, row, TaskStatus.QUEUED)
                task = replace(row.task, decisions=[*row.task.decisions, decision.entry], reason=None)
                tasks.update(recording.db, replace(row, task=task, ticket=decision.ticket))
            elif not hold_if_suspended(recording, row):
                status = TaskStatus.DENIED if decision.verdict is gate.GateVerdict.DENY else TaskStatus.REVIEW
                move(recording, row, status, decision.reason, noted=noted, request=decision.request)

    def _run(self) -> None:
        """4. The answer is stored before it is judged, so that nothing later runs the agent again."""
        answer = _as_answer(self._agent.run(self._start(TaskStatus.RUNNING), self._lease.lost))
        answered = timestamps.stamp(self._runtime.clock())

        def store(recording: Recording, row: Row) -> None:
            if row.answer is None:
                noted = {"answer_sha256": sha256(answer).hexdigest()}
                move(
                    recording,
                    replace(row, answer=answer, answered=answered),
                    TaskStatus.VERIFYING,
                    noted=noted,
                )

        self._insist(store)

    def _verify(self, row: Row) -> None:
        """5. The verdict and the task's end are one commit."""
        task, concluded = row.task, False
        assert row.answered is not None
        expected = Expected(
            agent=task.agent,
            profile=task.profile,
            subject=json_text.loads(json_text.dumps(task.subject), "subject"),  # Numbers as a claim has them.
            claim_id=task.id,
            received=timestamps.parse(row.answered),
        )

        def conclude(recording: Recording, verdict: Verdict) -> None:
            nonlocal concluded
            concluded = True
            _conclude(recording, self._lease.row(recording.db), verdict)

        with suppress(_SuspendedMeanwhile):
            verdict = reconciler.reconcile(self._runtime, row.answer, expected, conclude)
            if not concluded:  # The agent has sent this claim in itself, and the ledger had the verdict.
                with self._runtime.recording() as recording:
                    conclude(recording, verdict)

    def _start(self, status: TaskStatus) -> Task:
        """Count a start before it happens, so that an agent that kills its worker cannot do so for ever."""
        started = None
        with self._changing() as (recording, row):
            if row.task.attempt >= row.task.max_attempts:
                reason = f"attempt {row.task.attempt} was cut short, and max_attempts allows no other"
                move(recording, row, TaskStatus.ABANDONED, reason)
            elif not hold_if_suspended(recording, row):
                started = move(recording, row, status, attempt=row.task.attempt + 1)
        if started is None:
            raise LeaseLost
        return started.task

    def _fail(self, reason: str) -> None:
        self._insist(lambda recording, row: move(recording, row, TaskStatus.FAILED, reason))

    def _insist(self, store: Callable[[Recording, Row], object]) -> None:
        """Outlast a database that is away: to give up what the agent did would mean running it again."""
        while True:
            try:
                with self._changing() as (recording, row):
                    store(recording, row)
                return
            except UnavailableError as error:
                _log.warning("task %s: %s; trying again", self._lease.task_id, error)
                if self._lease.lost.wait(_STORE_AGAIN):
                    raise LeaseLost from error

    @contextmanager
    def _changing(self) -> Iterator[tuple[Recording, Row]]:
        with self._runtime.recording() as recording:
            yield recording, self._lease.row(recording.db)


def _as_answer(result: Any) -> bytes:
    """A JSON object. Whether it is a signed claim is for the reconciler to say."""
    try:
        if isinstance(result, str):
            result = json_text.loads(result, "its answer", limit=MAX_ENVELOPE_BYTES)
        answer = json_text.dumps(result)
        files.check_size(len(answer), "its answer", MAX_ENVELOPE_BYTES)
    except InputError as error:
        raise AgentFailure(f"returned junk: {error}") from error
    if not isinstance(result, dict):
        shown = answer[:60].decode(errors="ignore")
        raise AgentFailure(
            f"returned junk: {shown}, where a signed claim was due, as task.answer() makes one"
        )
    return answer


def _conclude(recording: Recording, row: Row, verdict: Verdict) -> None:
    result: dict[str, Any] = {"verdict": verdict.status, "verdict_entry": verdict.entry}
    if verdict.status is Status.UNVERIFIED:
        postpone(recording, row, verdict.reason or "", **result)
    elif verdict.status is not Status.REJECTED:
        move(recording, row, TaskStatus.DONE, score=verdict.score, request=verdict.request, **result)
    elif recording.registry.agents[row.task.agent].suspended_by:
        raise _SuspendedMeanwhile
    else:
        move(recording, row, TaskStatus.FAILED, verdict.reason, **result)
