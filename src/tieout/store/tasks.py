"""Tasks: what was asked of an agent, how far it has come, and which worker has it."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    exists,
    func,
    select,
)

from tieout.documents import json_text
from tieout.documents.json_values import parse_decimal
from tieout.errors import NotFoundError
from tieout.evidence.keys import Signer
from tieout.evidence.kinds.task import TaskStatus
from tieout.evidence.kinds.verdict import Status
from tieout.store.ledger import one_line
from tieout.store.tables import holders, metadata, requests
from tieout.views.requests import RequestStatus

#: The `due` of a task that no worker has seen. It sorts before every time, whatever the submitter's clock.
AT_ONCE = ""

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("entry", BigInteger, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("request", Text),
    Column("holder", Text),
    Column("due", Text),
    Column("answered", Text),
    Column("ticket", BigInteger),
    Column("retries", Integer, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Column("answer", LargeBinary),
    Index("tasks_by_entry", "entry"),
    Index("tasks_by_due", "agent", "due", "entry"),
)


ENDED = {TaskStatus.DONE, TaskStatus.DENIED, TaskStatus.FAILED, TaskStatus.ABANDONED, TaskStatus.CANCELLED}
WAITING_FOR_A_PERSON = {TaskStatus.REVIEW, TaskStatus.HELD}


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """A question for one agent, as it stood when it was read."""

    id: str
    agent: str
    profile: str
    subject: dict[str, Any]
    input: Any
    policy: str | None
    context: dict[str, Any]
    plan: list[dict[str, Any]] | None
    timeout: float
    max_attempts: int
    retry_for: float

    status: TaskStatus = TaskStatus.QUEUED
    reason: str | None = None
    """Why it waits, or why it ended without a score."""
    attempt: int = 0
    """How often the agent has been started. Above 1, an earlier start was cut short at an unknown point."""
    decisions: list[int] = []
    """The gate's entries that allowed the plan, one for each of its actions."""
    request: str | None = None
    """The request that it waits on, that refused its plan, or that its verdict opened or joined."""
    verdict: Status | None = None
    score: float | None = None
    verdict_entry: int | None = None
    entry: int
    """The ledger entry that submitted it."""
    submitted: str
    updated: str

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    @property
    def passed(self) -> bool:
        return self.verdict in (Status.CERTIFIED, Status.LOGGED)

    def answer(self, state: object, signer: Signer) -> dict[str, Any]:
        """Sign `state` as the claim that answers this task: what an agent returns."""
        return signer.sign({"profile": self.profile, "subject": self.subject, "state": state}, id=self.id)


class Row(msgspec.Struct, frozen=True):
    """A task, and what only workers need to know of it."""

    task: Task
    digest: str
    """Of what was submitted, to tell a repeat from another task with the same id."""
    holder: str | None = None
    due: str | None = AT_ONCE
    """When a worker may take it, which with a holder is the end of the lease. None when nothing is left."""
    answered: str | None = None
    answer: bytes | None = None
    """What the agent returned at the time `answered`, until the task ends."""
    ticket: int | None = None
    """The gate's ticket for the last action that it allowed."""
    retries: int = 0


def _number(text: str) -> float | Decimal:
    """Agents expect floats, as from `json.loads`; a number that a float would change stays a Decimal."""
    exact = parse_decimal(text)
    return float(text) if Decimal(repr(float(text))) == exact else exact


_DECODER = msgspec.json.Decoder(Task, float_hook=_number)
_WORKING = Row.__struct_fields__[1:]
_IN_REVIEW = (tasks.c.status == TaskStatus.REVIEW.value) & exists().where(
    requests.c.id == tasks.c.request, requests.c.status == RequestStatus.PENDING.value
)
_ON_HOLD = (tasks.c.status == TaskStatus.HELD.value) & exists().where(
    holders.c.name == tasks.c.agent, holders.c.suspended_by.is_not(None)
)


def insert(db: Connection, row: Row) -> None:
    fixed = {"id": row.task.id, "entry": row.task.entry, "agent": row.task.agent}
    db.execute(tasks.insert(), fixed | _columns(row))


def update(db: Connection, row: Row) -> None:
    db.execute(tasks.update().where(tasks.c.id == row.task.id), _columns(row))


def _columns(row: Row) -> dict[str, Any]:
    task = row.task
    found_by = {"status": task.status.value, "request": task.request}
    return found_by | {"document": json_text.dumps(task)} | {name: getattr(row, name) for name in _WORKING}


def look_up(db: Connection, task_id: str) -> Row | None:
    query = select(tasks.c.document, *tasks.c[_WORKING]).where(tasks.c.id == one_line(task_id))
    found = db.execute(query).first()
    return None if found is None else Row(_DECODER.decode(found[0]), *found[1:])


def get(db: Connection, task_id: str) -> Row:
    if (row := look_up(db, task_id)) is None:
        raise NotFoundError(f"no task has the id {task_id!r:.80}; `tieout task list` shows the newest")
    return row


def find(
    db: Connection, *, status: TaskStatus | None, agent: str | None, before: int | None, limit: int
) -> list[Task]:
    """Newest first."""
    query = select(tasks.c.document).order_by(tasks.c.entry.desc()).limit(limit)
    if status is not None:
        query = query.where(tasks.c.status == status.value)
    if agent is not None:
        query = query.where(tasks.c.agent == agent)
    if before is not None:
        query = query.where(tasks.c.entry < max(0, min(before, 2**63 - 1)))
    return [_DECODER.decode(document) for document in db.scalars(query)]


def counts(db: Connection, agent: str) -> dict[str, int]:
    query = select(tasks.c.status, func.count()).where(tasks.c.agent == agent).group_by(tasks.c.status)
    found = dict(db.execute(query).all())
    return {status.value: found.get(status, 0) for status in TaskStatus}


def is_ready(db: Connection, task_id: str, now: str) -> bool:
    """Whether it has a step to take, and no worker, reviewer or pause stands in the way."""
    query = select(tasks.c.id).where(tasks.c.id == task_id, tasks.c.due <= now, ~_IN_REVIEW, ~_ON_HOLD)
    return db.execute(query).first() is not None


def ready(db: Connection, agent: str, now: str, limit: int, but: Collection[str]) -> list[str]:
    """The ids of ready tasks. Begun ones come first, because the record that an answer is about moves on."""
    query = select(tasks.c.id).where(tasks.c.agent == agent, tasks.c.id.not_in(but))
    query = query.order_by(tasks.c.due, tasks.c.entry)
    begun = query.where(tasks.c.due > AT_ONCE, tasks.c.due <= now, ~_IN_REVIEW, ~_ON_HOLD)
    ids = list(db.scalars(begun.limit(limit)))
    return ids + list(db.scalars(query.where(tasks.c.due == AT_ONCE).limit(limit - len(ids))))


def count_held_by(db: Connection, agent: str, holder: str, now: str) -> int:
    query = select(func.count()).where(tasks.c.agent == agent, tasks.c.due > now, tasks.c.holder == holder)
    return db.execute(query).scalar_one()


def lease(db: Connection, task_id: str, holder: str, until: str, *, taken_from: str | None = None) -> bool:
    """Give a task to a holder. With `taken_from`, only if that holder has it; says whether it did."""
    change = tasks.update().where(tasks.c.id == task_id).values(holder=holder, due=until)
    if taken_from is not None:
        change = change.where(tasks.c.holder == taken_from)
    return db.execute(change).rowcount == 1
