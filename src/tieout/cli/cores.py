"""Spreads a long job over the cores that this process may use, with the same results as on one.

Workers are forked once the job has proved long, so they start with the policy or the keys already loaded.
This process keeps one core, on which it reads the input and takes the batches that no worker has room for.
Workers only save time: whatever they fail to deliver is worked out here, and any error is raised in its turn.
"""

import gc
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic

from tieout.spread import Item, Result, Spread, in_turn

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

#: A job that ends within this much processor time would not repay the starting of workers.
SECONDS_ALONE = 0.1
#: One process reads the input, and cannot keep more cores busy than this.
MOST_CORES = 8
#: A batch for a worker ends at this size, and one that this process keeps ends after this time.
BATCH_BYTES, BATCH_SECONDS = 256 * 1024, 0.01
_BATCHES_A_WORKER = 3
#: This process keeps at most so many batches while it waits for an earlier one.
_BATCHES_AHEAD = 32

#: In a worker, what it does to each item.
_work: Callable[[Any], Any]


def usable() -> int:
    """How many cores to use. Systems that cannot say, such as macOS and Windows, cannot fork safely."""
    return min(len(os.sched_getaffinity(0)), MOST_CORES) if hasattr(os, "sched_getaffinity") else 1


@contextmanager
def several() -> Iterator[Spread]:
    """Every worker has ended by the end of the block."""
    with ExitStack() as stack:

        def spread(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
            rest, workers, until = iter(items), usable() - 1, time.process_time() + SECONDS_ALONE
            for item in rest:
                yield item, work(item)
                if workers and time.process_time() >= until:
                    pool = _start(work, workers, stack)
                    yield from _pooled(pool, workers, work, rest) if pool else in_turn(work, rest)
                    return

        yield spread


def _start(work: Callable[[Any], Any], workers: int, stack: ExitStack) -> "ProcessPoolExecutor | None":
    """None where the system allows no more processes or has no semaphores, or the pool cannot be watched."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    gc.freeze()  # Otherwise the collectors would touch, and so copy, all that the processes share.
    stack.callback(gc.unfreeze)
    # The workers inherit this mask and keep it, so Ctrl-C reaches this process alone, which then ends them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _become_worker, (work,))
        pool.submit(os.getpid)  # The first task forks them all.
        stack.callback(_watch(pool).join)
        stack.callback(pool.shutdown, cancel_futures=True)
    except (OSError, RuntimeError, AttributeError):
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        return None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pool


def _watch(pool: Any) -> threading.Thread:
    """Makes the pool's pipes close as soon as any worker ends, for which it has no public way.

    Otherwise it would wait for ever for the rest of an answer whose worker was killed while sending it.
    """
    from multiprocessing.connection import wait

    workers = list(pool._processes.values())
    pool._result_queue._writer.close()
    pool._call_queue._reader.close()

    def end_together() -> None:
        wait([worker.sentinel for worker in workers])
        for worker in workers:
            worker.kill()

    thread = threading.Thread(target=end_together, daemon=True)
    thread.start()
    return thread


def _pooled(
    pool: "ProcessPoolExecutor", workers: int, work: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[tuple[Item, Result]]:
    """Reads only a few batches ahead. A fault in the reading waits for the results of the items before it."""
    waiting: deque[_Batch[Item, Result]] = deque()
    faults: list[Exception] = []
    room, rest = workers * _BATCHES_A_WORKER, _until_fault(items, faults)
    for first in rest:
        has_room = sum(not batch.is_done for batch in waiting) < room
        more = chain([first], rest)
        waiting.append(_send(pool, more) if has_room else _keep(work, more))
        while waiting and (waiting[0].is_done or len(waiting) > room + _BATCHES_AHEAD):
            yield from waiting.popleft().pairs(work)
    for batch in waiting:
        yield from batch.pairs(work)
    if faults:
        raise faults[0]


def _until_fault(items: Iterator[Item], faults: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:
        faults.append(error)


@dataclass
class _Batch(Generic[Item, Result]):
    """Some items, with the results of those that were worked out here, or with a worker's promise of them."""

    items: list[Item] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    sent: "Future[list[Result]] | None" = None

    @property
    def is_done(self) -> bool:
        return self.sent is None or self.sent.done()

    def pairs(self, work: Callable[[Item], Result]) -> Iterator[tuple[Item, Result]]:
        """Waits for the worker, and works out whatever is still missing."""
        results = self.results if self.sent is None or self.sent.exception() else self.sent.result()
        yield from zip(self.items, results, strict=False)
        yield from in_turn(work, self.items[len(results) :])


def _send(pool: "ProcessPoolExecutor", items: Iterator[Item]) -> _Batch[Item, Any]:
    batch: _Batch[Item, Any] = _Batch()
    pickles, size = [], 0
    for item in items:
        batch.items.append(item)
        pickles.append(_pickled(item))
        if (size := size + len(pickles[-1])) >= BATCH_BYTES:
            break
    with suppress(RuntimeError):  # The pool is broken if a worker was killed.
        batch.sent = pool.submit(_work_on, pickles)
    return batch


def _keep(work: Callable[[Item], Result], items: Iterator[Item]) -> _Batch[Item, Result]:
    batch: _Batch[Item, Result] = _Batch()
    until = time.monotonic() + BATCH_SECONDS
    with suppress(Exception):  # The item is tried again in its turn, and raises then.
        for item in items:
            batch.items.append(item)
            batch.results.append(work(item))
            if time.monotonic() >= until:
                break
    return batch


def _pickled(item: object) -> bytes:
    try:
        return pickle.dumps(item)
    except (pickle.PicklingError, RecursionError):
        return b""  # No worker can load this, so its batch is worked out here.


def _become_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A command that is killed has no chance to end its workers."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work_on(pickles: list[bytes]) -> list[Any]:
    return [_work(pickle.loads(each)) for each in pickles]
