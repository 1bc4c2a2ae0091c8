"""Which worker has a task. Every write names its lease, so a worker that has lost one changes nothing."""

import datetime as dt
import os
import threading
from collections.abc import Collection

from sqlalchemy import Connection

from tieout.errors import TieoutError
from tieout.store import tasks
from tieout.store.tasks import Row
from tieout.values import timestamps
from tieout.workspace.runtime import Runtime


class LeaseLost(TieoutError):
    """The task has ended, waits, was cancelled, or is another worker's. There is nothing more to do."""


class Lease:
    """The right to work on one task, for `seconds` from its last renewal."""

    def __init__(
        self, runtime: Runtime, task_id: str, agent: str, seconds: float, holder: str | None = None
    ) -> None:
        self.task_id, self.agent, self.seconds = task_id, agent, seconds
        self.lost = threading.Event()
        self._runtime, self._holder = runtime, holder or os.urandom(16).hex()

    def take(self, *, taken_from: str | None = None) -> bool:
        """Take the task if it is ready, or if the holder `taken_from` has it."""
        with self._runtime.database.writing() as db:
            if taken_from is not None and self.write(db, taken_from):
                return True
            return tasks.is_ready(db, self.task_id, now(self._runtime)) and self.write(db)

    def renew(self) -> None:
        with self._runtime.database.writing() as db:
            if not self.write(db, self._holder):
                self.lost.set()

    def row(self, db: Connection) -> Row:
        """The task, while it is this lease's. Under the write lock, that stays so until the commit."""
        row = tasks.get(db, self.task_id)
        if row.holder != self._holder:
            raise LeaseLost
        return row

    def write(self, db: Connection, taken_from: str | None = None) -> bool:
        until = timestamps.stamp(self._runtime.clock() + dt.timedelta(seconds=self.seconds))
        return tasks.lease(db, self.task_id, self._holder, until, taken_from=taken_from)


def take_ready(
    runtime: Runtime, agent: str, most: int, seconds: float, but: Collection[str], holder: str | None = None
) -> list[Lease]:
    """Lease up to `most` of an agent's ready tasks. A worker with nothing to do takes no lock."""
    if most <= 0:
        return []
    with runtime.database.reading() as db:
        if not tasks.ready(db, agent, now(runtime), 1, but):
            return []
    with runtime.database.writing() as db:
        ids = tasks.ready(db, agent, now(runtime), most, but)
        leases = [Lease(runtime, task_id, agent, seconds, holder) for task_id in ids]
        return [lease for lease in leases if lease.write(db)]


def now(runtime: Runtime) -> str:
    return timestamps.stamp(runtime.clock())
