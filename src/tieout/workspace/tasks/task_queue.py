"""Submitting, finding, following and cancelling tasks. None of it needs a worker."""

import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict, replace

from tieout.documents import shapes
from tieout.documents.digests import digest_of
from tieout.errors import ConflictError, InputError
from tieout.evidence.kinds.task import TaskStatus
from tieout.store import reconciliations, tasks
from tieout.store.tasks import Task
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.ledger.search import check_limit
from tieout.workspace.names import check_reason
from tieout.workspace.runtime import Runtime
from tieout.workspace.tasks import task_orders, transitions
from tieout.workspace.tasks.task_orders import Order

MAX_BATCH = 10_000
POLL = 0.25


def submit(runtime: Runtime, given: Sequence[tuple[str, object]]) -> list[Task]:
    """Store all of these, each with its name for messages, or none. A repeat gives the stored task."""
    if len(given) > MAX_BATCH:
        raise InputError(f"at most {MAX_BATCH:,} tasks are submitted at once, and these are {len(given):,}")
    orders = [(name, task_orders.read_order(value, name)) for name, value in given]
    with runtime.recording() as recording:
        for name, order in orders:
            task_orders.check_order(order, name, recording.registry, runtime.config)
        return [_store(recording, order, name) for name, order in orders]


def _store(recording: Recording, order: Order, name: str) -> Task:
    digest = digest_of(asdict(order))
    if earlier := tasks.look_up(recording.db, order.id):
        if earlier.digest != digest:
            raise ConflictError(f"{name}: id: another task already has the id {order.id}")
        return earlier.task
    # The answer takes the task's id, so a claim from before the task could otherwise pass for one.
    if (order.agent, order.id) in reconciliations.latest(recording.db, [order.id]):
        raise ConflictError(f"{name}: id: {order.agent} has already used the id {order.id} for a claim")
    task = Task(**asdict(order), entry=recording.next_index, submitted=recording.time, updated=recording.time)
    transitions.begin(recording, task, digest)
    return tasks.get(recording.db, task.id).task


def get(runtime: Runtime, task_id: str) -> Task:
    with runtime.database.reading() as db:
        return tasks.get(db, task_id).task


def find(
    runtime: Runtime, status: str | None, agent: str | None, before: int | None, limit: int
) -> list[Task]:
    wanted = None if status is None else shapes.convert(status.lower(), TaskStatus, "status")
    with runtime.reading() as view:
        agent = None if agent is None else view.registry.agent(agent).name
        return tasks.find(view.db, status=wanted, agent=agent, before=before, limit=check_limit(limit))


def follow(runtime: Runtime, ids: Iterable[str], timeout: float | None) -> Iterator[Task]:
    """Each task as it stands, and again whenever it has changed, until all have ended or the time is up."""
    started = time.monotonic()
    seen: dict[str, Task | None] = dict.fromkeys(ids)
    while True:
        looked = time.monotonic()
        with runtime.database.reading() as db:
            found = [tasks.get(db, task_id).task for task_id in seen]
        spent = time.monotonic() - looked
        yield from (task for task in found if task != seen[task.id])
        seen = {task.id: task for task in found if not task.ended}
        left = float("inf") if timeout is None else started + timeout - time.monotonic()
        if not seen or left <= 0:
            return
        time.sleep(min(left, POLL + 4 * spent))  # Following thousands must not keep the database busy.


def cancel(runtime: Runtime, task_id: str, reason: str) -> Task:
    """An answer is never thrown away, or cancelling would be a way to escape a verdict."""
    reason = check_reason(reason)
    with runtime.recording() as recording:
        row = tasks.get(recording.db, task_id)
        if row.task.ended:
            raise ConflictError(f"task {task_id} has already ended: it is {row.task.status}")
        if row.answer is not None:
            raise ConflictError(f"task {task_id} has been answered, and every answer gets its verdict")
        row = transitions.move(recording, row, TaskStatus.CANCELLED, reason, noted={"reason": reason})
        # Due once more, so that a workflow that waits for this task is woken to end.
        tasks.update(recording.db, replace(row, due=recording.time))
    return row.task
