"""Quick requests that arrive together are answered by one thread, and share one commit."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from tieout.store.database import Database

#: A batch takes no further request after this long, because other servers wait for the ledger's lock.
_LONGEST_SECONDS = 0.02

Work = Callable[[], Response]
#: None tells a request that nothing of it was stored, and that it must run on its own.
_Outcome = Response | BaseException | None


class _Waiting(NamedTuple):
    work: Work
    outcome: asyncio.Future[_Outcome]


class Batches:
    """No request waits for others to arrive, and none is answered before its commit is durable."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "tieout-batch")
        self._waiting: list[_Waiting] = []
        """While it holds any request, a batch is under way or about to start."""

    async def run(self, work: Work) -> Response:
        """`work` may be run a second time, if its first transaction was undone."""
        loop = asyncio.get_running_loop()
        waiting = _Waiting(work, loop.create_future())
        self._waiting.append(waiting)
        if len(self._waiting) == 1:
            self._start_batch(loop)
        outcome = await waiting.outcome
        if isinstance(outcome, BaseException):
            raise outcome
        return await run_in_threadpool(work) if outcome is None else outcome

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def _start_batch(self, loop: asyncio.AbstractEventLoop) -> None:
        """The loop first does what it has in hand, because two busy threads only slow each other down."""

        def run() -> None:
            loop.call_soon_threadsafe(self._answer, loop, self._run_batch())

        loop.call_soon(self._thread.submit, run)

    def _answer(self, loop: asyncio.AbstractEventLoop, outcomes: list[_Outcome]) -> None:
        for waiting, outcome in zip(self._waiting, outcomes, strict=False):
            if not waiting.outcome.cancelled():
                waiting.outcome.set_result(outcome)
        del self._waiting[: len(outcomes)]
        if self._waiting:
            self._start_batch(loop)

    def _run_batch(self) -> list[_Outcome]:
        """The outcomes of the first requests in the queue, which the event loop may add to meanwhile."""
        answers: list[_Outcome] = []
        deadline, committing = time.monotonic() + _LONGEST_SECONDS, False
        try:
            with self._database.one_commit() as shared:
                if len(self._waiting) > 1:
                    shared.begin()  # Or the first request would read in transactions of its own.
                for waiting in self._waiting:
                    answer = waiting.work()
                    shared.check_whole()
                    answers.append(answer)
                    if time.monotonic() > deadline:
                        break
                committing = True
        except BaseException as error:  # Even a panic in an extension must end only its own request.
            if committing:
                return [error] * len(answers)
            # The rest run on their own too, so that they do not wait in turn for a database that is down.
            return [error if at == len(answers) else None for at in range(len(self._waiting))]
        return answers
