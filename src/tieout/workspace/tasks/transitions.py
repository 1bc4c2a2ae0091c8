"""Changing a task. Each change of status is a ledger entry, in the same commit."""

import datetime as dt
from typing import Any

from msgspec.structs import asdict, replace

from tieout.documents.digests import digest_of
from tieout.evidence.kinds.task import TASK, TaskChange, TaskStatus
from tieout.store import ledger, tasks
from tieout.store.tasks import ENDED, WAITING_FOR_A_PERSON, Row, Task
from tieout.values import timestamps
from tieout.workspace.ledger.recording import Recording

FIRST_PAUSE, LONGEST_PAUSE = 1, 900

#: The task's fields that the entry for each status holds, beside `task`, `agent`, `status` and `reason`.
_NOTED = {
    TaskStatus.QUEUED: ["plan"],
    TaskStatus.PLANNING: ["attempt"],
    TaskStatus.REVIEW: ["request"],
    TaskStatus.HELD: ["request"],
    TaskStatus.RUNNING: ["attempt", "decisions"],
    TaskStatus.DENIED: ["request"],
    **dict.fromkeys([TaskStatus.DONE, TaskStatus.FAILED, TaskStatus.ABANDONED], ("verdict", "verdict_entry")),
}
_ASKED = ["profile", "subject", "policy", "context", "timeout", "max_attempts", "retry_for"]


def begin(recording: Recording, task: Task, digest: str) -> None:
    """The input is the one part that stays out of the ledger. The entry holds only its digest."""
    asked = {name: getattr(task, name) for name in _ASKED}
    _append(recording, task, asked | {"input_sha256": digest_of(task.input)})
    tasks.insert(recording.db, Row(task, digest))


def move(
    recording: Recording,
    row: Row,
    status: TaskStatus,
    reason: str | None = None,
    *,
    noted: dict[str, Any] | None = None,
    **changes: Any,
) -> Row:
    """Give a task a new status and other `changes`. One that waits or has ended leaves its worker.

    `noted` is for the entry alone.
    """
    changes = {"request": None, "reason": reason and ledger.one_line(reason)} | changes
    task = replace(row.task, status=status, updated=recording.time, **changes)
    row = replace(row, task=task, retries=0)
    if status in ENDED:
        row = replace(row, holder=None, due=None, answer=None)
    elif status in WAITING_FOR_A_PERSON:
        row = replace(row, holder=None, due=recording.time)
    _append(recording, task, noted or {})
    tasks.update(recording.db, row)
    return row


def hold_if_suspended(recording: Recording, row: Row) -> bool:
    """Under the write lock, so that no entry after a suspension can start the agent."""
    agent = recording.registry.agents[row.task.agent]
    if agent.suspended_by:
        move(recording, row, TaskStatus.HELD, f"{agent.name} is suspended", request=agent.suspended_by)
    return agent.suspended_by is not None


def postpone(recording: Recording, row: Row, reason: str, **if_abandoned: Any) -> None:
    """Something could not be checked: try again after a pause that doubles, until `retry_for` is spent."""
    *waited, pause = (min(FIRST_PAUSE << min(retry, 32), LONGEST_PAUSE) for retry in range(row.retries + 1))
    if (left := row.task.retry_for - sum(waited)) <= 0:
        move(recording, row, TaskStatus.ABANDONED, reason, **if_abandoned)
        return
    status = TaskStatus.QUEUED if row.answer is None else TaskStatus.VERIFYING
    if row.task.status is not status:
        row = move(recording, row, status, reason)
    task = replace(row.task, reason=ledger.one_line(reason), updated=recording.time)
    due = timestamps.stamp(recording.now + dt.timedelta(seconds=min(pause, left)))
    tasks.update(recording.db, replace(row, task=task, holder=None, due=due, retries=row.retries + 1))


def _append(recording: Recording, task: Task, more: dict[str, Any]) -> None:
    fields = asdict(task)
    body: dict[str, Any] = {"task": task.id} | {
        name: fields[name] for name in ("agent", "status", "reason", *_NOTED.get(task.status, ()))
    }
    outcome = task.reason or task.verdict
    summary = f"task {task.id} {task.status}" + (f": {outcome}" if outcome else "")
    recording.append(TASK, TaskChange(**body | more), summary, agent=task.agent, status=task.status)
