"""The worker as programs see it."""

import datetime as dt
import logging
import time
from collections.abc import Callable, Collection, Mapping

from tieout.documents import json_values, shapes
from tieout.errors import InputError, UnavailableError, needs_extra
from tieout.store import tasks
from tieout.store.tasks import Task
from tieout.values import durations
from tieout.worker import agents as agent_code
from tieout.worker.pool import Pool
from tieout.workspace.local import LocalWorkspace, runtime_of
from tieout.workspace.runtime import Runtime
from tieout.workspace.tasks import task_leases, task_orders, task_queue
from tieout.workspace.tasks.task_leases import Lease
from tieout.workspace.tasks.task_queue import POLL
from tieout.workspace.workspace import Workspace

Agents = Mapping[str, object] | Collection[str]
Duration = float | str | dt.timedelta

MAX_CONCURRENCY = 1000

_log = logging.getLogger("tieout.worker")


class Worker:
    """Runs agents' tasks and has each answer reconciled. Any number of workers may share a database.

    `agents` maps names to functions that take a `Task` and return `task.answer(state, signer)`. By default
    it is [agents] in tieout.toml, and a list of names picks from there. `concurrency` is how many tasks of
    each agent run at once. `lease` is how long a worker may be silent before its tasks go to another.
    """

    def __init__(
        self,
        workspace: Workspace,
        agents: Agents | None = None,
        *,
        concurrency: int = 4,
        lease: Duration = 30,
    ) -> None:
        self._runtime = runtime_of(workspace, "a worker")
        if not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InputError(f"concurrency: must be from 1 to {MAX_CONCURRENCY:,}")
        if (seconds := _seconds(lease, "lease")) < 1:
            raise InputError("lease: must be at least 1 second")
        self._pool = Pool(self._runtime, _load_agents(self._runtime, agents), concurrency, seconds)

    def submit(
        self,
        agent: str,
        profile: str,
        subject: object = None,
        *,
        input: object = None,
        id: str | None = None,
        policy: str | None = None,
        plan: object = None,
        context: object = None,
        timeout: Duration = task_orders.TIMEOUT,
        max_attempts: int = task_orders.MAX_ATTEMPTS,
        retry_for: Duration = task_orders.RETRY_FOR,
    ) -> Task:
        """Store a task for any worker to run. Submitting it again under the same `id` adds nothing."""
        asked = {"id": id, "agent": agent, "profile": profile, "subject": subject, "input": input}
        gated = {"policy": policy, "plan": plan, "context": context}
        limits = {"timeout": timeout, "max_attempts": max_attempts, "retry_for": retry_for}
        [task] = task_queue.submit(self._runtime, [("task", asked | gated | limits)])
        self._pool.wake()
        return task

    def run(self, id: str) -> Task:
        """Take one task as far as it can go now: to its end, to a reviewer, or to a pause before a retry.

        If another worker has the task, wait for that one to get there, and take over should it die.
        """
        if (agent := self.task(id).agent) not in self._pool.agents:
            raise InputError(f"task {id} is for {agent}, and this worker has no code for that agent")
        lease = Lease(self._runtime, id, agent, self._pool.lease)
        while id in self._pool.task_ids() or not lease.take():
            with self._runtime.database.reading() as db:
                row = tasks.get(db, id)
            if row.holder is None:
                return row.task
            time.sleep(POLL)
        thread = self._pool.start(lease)
        try:
            thread.join()
        except BaseException:
            self._pool.abort()
            raise
        return self.task(id)

    def drain(self) -> None:
        """Run tasks until none is ready. Those that wait for a reviewer or a retry are left for later."""
        self._work(self._start_ready, self._pool.finish, until_idle=True)

    def serve(self, temporal: str | None = None) -> None:
        """Run tasks as they come, until `stop`. With Temporal's HOST:PORT, each is a workflow there."""
        if temporal is None:
            self._work(self._start_ready, self._pool.finish)
            return
        with needs_extra("worker"):
            from tieout.worker.temporal import Fleet
        with Fleet(self._pool, temporal) as fleet:
            self._work(fleet.hand_over_ready, fleet.finish)

    def stop(self) -> None:
        """Make `serve` or `drain` return once the tasks under way rest. Safe in a signal handler."""
        self._pool.stopping = True
        self._pool.wake()

    def task(self, id: str) -> Task:
        """A task as it stands now. Raises NotFoundError if there is none of this id."""
        return task_queue.get(self._runtime, id)

    def tasks(
        self,
        status: str | None = None,
        *,
        agent: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[Task]:
        """A page of tasks, newest first. For the next page, pass the last `entry` as `before`."""
        return task_queue.find(self._runtime, status, agent, before, limit)

    def wait(self, id: str, timeout: Duration | None = None) -> Task:
        """Watch a task that some worker serves until it ends, or give it as it stands after `timeout`."""
        seconds = None if timeout is None else _seconds(timeout, "timeout")
        *_, task = task_queue.follow(self._runtime, [id], seconds)
        return task

    def cancel(self, id: str, *, reason: str) -> Task:
        """End a task that has no answer yet. If its agent is running, its worker stops it."""
        return task_queue.cancel(self._runtime, id, reason)

    def _work(
        self, take: Callable[[str], int], finish: Callable[[], None], *, until_idle: bool = False
    ) -> None:
        """`take` starts what it can of an agent's tasks, and says how many that was."""
        pool, fault = self._pool, None
        if not pool.agents:
            raise InputError(
                f'{self._runtime.config.path}: no agent to run; add agents.NAME = "module:function"'
            )
        _log.info("ready for the tasks of %s", ", ".join(pool.agents))
        try:
            while not pool.stopping:
                was_busy = pool.task_ids()  # First, because a task that ends meanwhile makes room for more.
                try:
                    if not sum(map(take, pool.agents)) and not was_busy and until_idle:
                        break
                    fault = None
                except UnavailableError as error:
                    if until_idle and not was_busy:
                        raise
                    if fault != (fault := str(error)):
                        _log.warning("%s; trying again", error)
                pool.rest(POLL)
            if under_way := pool.task_ids():
                _log.info("stopping after the tasks under way: %s", ", ".join(under_way))
            finish()
        except BaseException:
            pool.abort()
            raise
        finally:
            pool.stopping = False

    def _start_ready(self, agent: str) -> int:
        pool = self._pool
        own = pool.task_ids(agent)
        leases = task_leases.take_ready(self._runtime, agent, pool.concurrency - len(own), pool.lease, own)
        for lease in leases:
            pool.start(lease)
        return len(leases)


def _load_agents(runtime: Runtime, given: Agents | None) -> dict[str, agent_code.AgentRunner]:
    config, loaded = runtime.config, {}
    listed = given if isinstance(given, Mapping) else config.settings.agents
    for name in listed if given is None else given:
        if name not in listed:
            advice = shapes.suggestion(name, listed)
            raise InputError(f"{config.path}: {name!r:.80} is not under [agents]; {advice}")
        place = f"agents: {name}" if listed is given else config.document.place(("agents", name))
        try:
            LocalWorkspace(runtime).agent(name)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        loaded[name] = agent_code.load(listed[name], place, config.folder)
    return loaded


def _seconds(value: Duration, name: str) -> float:
    return durations.given(json_values.plain(value, name), name)
