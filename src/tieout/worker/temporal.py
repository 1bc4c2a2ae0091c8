"""A worker in a fleet: it hands ready tasks to Temporal, and advances those that Temporal gives it.

The database is the one queue. Submitters and reviewers never speak to Temporal, so no task can be stored
there and be missing here, or the other way round.
"""

import asyncio
import datetime as dt
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self, TypeVar

from temporalio import activity, envconfig, worker
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from tieout.errors import UnavailableError
from tieout.store import tasks
from tieout.store.tasks import Row
from tieout.worker.pool import RENEWALS, Pool
from tieout.worker.workflow import ADVANCE, UNLIMITED, Assignment, Progress, TaskWorkflow
from tieout.workspace.tasks import task_leases
from tieout.workspace.tasks.task_leases import Lease
from tieout.workspace.tasks.task_queue import POLL

T = TypeVar("T")

#: The holder of a task between its hand-over and the start of its activity.
_HANDED_OVER = "temporal"
_PATIENCE = dt.timedelta(seconds=10)
_GLANCE = 0.02


class Fleet:
    """Polls Temporal from a thread of its own for as long as the `with` block lasts."""

    def __init__(self, pool: Pool, address: str) -> None:
        self._pool, self._runtime, self._address = pool, pool.runtime, address
        self._closing = False
        with self._runtime.reading() as view:
            self._prefix = f"tieout/{view.registry.origin}"  # So that workspaces can share a namespace.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tieout-temporal", daemon=True)
        self._pollers: dict[worker.Worker, Future[None]] = {}

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._call(self._connect())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        try:
            self._pool.abort()
            self._call(self._shut_down())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def finish(self) -> None:
        """Take no more activities, and wait for those under way."""
        self._closing = True
        self._call(self._shut_down())
        for polling in self._pollers.values():
            if polling.done() and (error := polling.exception()):
                raise UnavailableError(f"Temporal at {self._address} stopped this worker: {error}")

    def hand_over_ready(self, agent: str) -> int:
        """Start or wake the workflows of a few ready tasks.

        Only a few, because Temporal's queue is first in, first out, and a task that is taken over or
        approved must not stand behind thousands of new ones. A hand-over that is lost runs out as a lease.
        """
        pool = self._pool
        if any(polling.done() for polling in self._pollers.values()):
            pool.stopping = (
                True  # Only a fault that the SDK cannot retry ends a poller; `finish` tells of it.
            )
            return 0
        with self._runtime.database.reading() as db:
            room = pool.concurrency - tasks.count_held_by(
                db, agent, _HANDED_OVER, task_leases.now(self._runtime)
            )
        leases = task_leases.take_ready(self._runtime, agent, room, pool.lease, pool.task_ids(), _HANDED_OVER)
        for lease in leases:
            self._call(self._wake(lease))
        return len(leases)

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except (RPCError, RuntimeError) as error:  # The SDK's core raises the latter when it cannot connect.
            raise UnavailableError(f"Temporal at {self._address}: {error}") from error

    async def _connect(self) -> None:
        settings = envconfig.ClientConfig.load_client_connect_config()
        settings["target_host"] = self._address
        self._client = await Client.connect(**settings)
        known = DescribeNamespaceRequest(namespace=self._client.namespace)
        await self._client.workflow_service.describe_namespace(known, timeout=_PATIENCE)
        for agent in self._pool.agents:
            poller = worker.Worker(
                self._client,
                task_queue=f"{self._prefix}/{agent}",  # Only workers with the agent's code poll it.
                workflows=[TaskWorkflow],
                activities=[self._advance],
                build_id="tieout",
                max_concurrent_activities=self._pool.concurrency,
                max_cached_workflows=0,  # Histories are short, and no workflow is then tied to a dead worker.
                max_heartbeat_throttle_interval=dt.timedelta(seconds=self._pool.lease / RENEWALS),
                graceful_shutdown_timeout=UNLIMITED,
            )
            self._pollers[poller] = asyncio.run_coroutine_threadsafe(poller.run(), self._loop)

    async def _shut_down(self) -> None:
        await asyncio.gather(*(poller.shutdown() for poller, run in self._pollers.items() if not run.done()))

    async def _wake(self, lease: Lease) -> None:
        await self._client.start_workflow(
            TaskWorkflow.run,
            Assignment(lease.task_id, lease.agent, lease.seconds),
            id=f"{self._prefix}/{lease.task_id}",
            task_queue=f"{self._prefix}/{lease.agent}",
            start_signal="wake",
            rpc_timeout=_PATIENCE,
        )

    @activity.defn(name=ADVANCE)
    async def _advance(self, assignment: Assignment) -> Progress:
        lease = Lease(self._runtime, assignment.task, assignment.agent, self._pool.lease)
        # A worker that Temporal has given up on may be alive and renewing its lease; then it keeps the task.
        while not await asyncio.to_thread(self._take, lease):
            if self._closing:
                raise UnavailableError("this worker is stopping")
            if (row := await asyncio.to_thread(self._row, lease)).holder is None:
                return Progress(row.task.status, row.task.ended)
            activity.heartbeat()
            await asyncio.sleep(POLL)
        thread = self._pool.start(lease)
        self._pool.wake()
        while thread.is_alive():
            activity.heartbeat()
            with suppress(asyncio.CancelledError):  # The lease, not the activity, says when to stop.
                await asyncio.sleep(_GLANCE)
        if (row := await asyncio.to_thread(self._row, lease)).holder not in (None, _HANDED_OVER):
            raise UnavailableError("the task was cut short")
        return Progress(row.task.status, row.task.ended)

    def _take(self, lease: Lease) -> bool:
        if self._closing or lease.task_id in self._pool.task_ids():
            return False
        return lease.take(taken_from=_HANDED_OVER)

    def _row(self, lease: Lease) -> Row:
        with self._runtime.database.reading() as db:
            return tasks.get(db, lease.task_id)
