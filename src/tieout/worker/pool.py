"""The tasks that this process is working on, whichever engine gave them to it."""

import logging
import queue
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial

from tieout.errors import UnavailableError
from tieout.worker.agents import AgentRunner
from tieout.worker.steps import Steps
from tieout.workspace.gate.recorded import open_gate
from tieout.workspace.runtime import Runtime
from tieout.workspace.tasks import task_queue
from tieout.workspace.tasks.task_leases import Lease

#: A lease is renewed this many times in its length, so that a slow renewal or two does not lose it.
RENEWALS = 4

_LAST_MOMENTS = 5.0

_log = logging.getLogger("tieout.worker")


class Pool:
    """`concurrency` is for each agent, so that one that hangs cannot take the places of the others."""

    def __init__(
        self, runtime: Runtime, agents: Mapping[str, AgentRunner], concurrency: int, lease: float
    ) -> None:
        self.runtime, self.agents, self.concurrency, self.lease = runtime, agents, concurrency, lease
        self.stopping = False
        self._gates = cache(partial(open_gate, self.runtime))
        self._threads: dict[Lease, threading.Thread] = {}
        self._bell: queue.SimpleQueue[None] = (
            queue.SimpleQueue()
        )  # Unlike an Event, safe in a signal handler.

    def task_ids(self, agent: str | None = None) -> list[str]:
        """The tasks that are under way here, of one agent or of all."""
        return [lease.task_id for lease in list(self._threads) if agent in (None, lease.agent)]

    def start(self, lease: Lease) -> threading.Thread:
        """Advance a leased task in a thread of its own."""
        name = f"tieout-task-{lease.task_id}"
        thread = threading.Thread(target=self._carry, args=(lease,), name=name, daemon=True)
        self._threads[lease] = thread
        thread.start()
        return thread

    def finish(self) -> None:
        """Wait for the tasks that are under way."""
        for thread in list(self._threads.values()):
            thread.join()

    def abort(self) -> None:
        """Stop their agents, as far as they can be stopped. The tasks go on when their leases run out."""
        under_way = dict(self._threads)
        for lease in under_way:
            lease.lost.set()
        for thread in under_way.values():
            thread.join(_LAST_MOMENTS)

    def wake(self) -> None:
        """Cut a `rest` short, because there may be work or room for it."""
        if self._bell.empty():
            self._bell.put(None)

    def rest(self, seconds: float) -> None:
        """Wait so long, or until `wake` is called."""
        with suppress(queue.Empty):
            self._bell.get(timeout=seconds)

    def _carry(self, lease: Lease) -> None:
        try:
            threading.Thread(target=self._keep, args=(lease,), name="tieout-lease", daemon=True).start()
            Steps(self.runtime, lease, self.agents[lease.agent], self._gates).advance()
            if _log.isEnabledFor(logging.INFO):
                task = task_queue.get(self.runtime, lease.task_id)
                outcome = task.reason or task.verdict
                _log.info("task %s %s%s", task.id, task.status, f": {outcome}" if outcome else "")
        except UnavailableError as error:
            _log.warning("task %s goes on when its lease has run out: %s", lease.task_id, error)
        finally:
            lease.lost.set()
            del self._threads[lease]
            self.wake()

    def _keep(self, lease: Lease) -> None:
        while not lease.lost.wait(lease.seconds / RENEWALS):
            try:
                lease.renew()
            except UnavailableError as error:
                _log.warning("the lease of task %s was not renewed: %s", lease.task_id, error)
