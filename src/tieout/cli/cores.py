"""Spreads a long job over the cores that this process may use, with the same results as on one.

Workers are forked once the job has proved long, so they start with the policy or the keys already loaded.
They only save time: whatever they fail to deliver is worked out here, where any error is raised in its turn.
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
from typing import TYPE_CHECKING, Any

from tieout.spread import Item, Result, Spread, in_turn

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

#: A job that ends within this much processor time would not repay the starting of workers.
SECONDS_ALONE = 0.1
#: One process reads the input, and cannot keep more workers busy than this.
MOST_WORKERS = 8
BATCH_BYTES = 256 * 1024
_BATCHES_A_WORKER = 3

#: In a worker, what it does to each item.
_work: Callable[[Any], Any]


def usable() -> int:
    """How many cores to use. Systems that cannot say, such as macOS and Windows, cannot fork safely."""
    return min(len(os.sched_getaffinity(0)), MOST_WORKERS) if hasattr(os, "sched_getaffinity") else 1


@contextmanager
def several() -> Iterator[Spread]:
    """Every worker has ended by the end of the block."""
    with ExitStack() as stack:

        def spread(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
            rest, cores, until = iter(items), usable(), time.process_time() + SECONDS_ALONE
            for item in rest:
                yield item, work(item)
                if cores > 1 and time.process_time() >= until:
                    pool = _start(work, cores, stack)
                    yield from _pooled(pool, cores, work, rest) if pool else in_turn(work, rest)
                    return

        yield spread


def _start(work: Callable[[Any], Any], cores: int, stack: ExitStack) -> "ProcessPoolExecutor | None":
    """None where the system allows no more processes, or has no semaphores."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    gc.freeze()  # Otherwise the collectors would touch, and so copy, all that the processes share.
    stack.callback(gc.unfreeze)
    # The workers inherit this mask and keep it, so Ctrl-C reaches this process alone, which then ends them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _become_worker, (work,))
        pool.submit(os.getpid)  # The first task forks them all.
        stack.callback(pool.shutdown, cancel_futures=True)
    except (OSError, RuntimeError):
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        return None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pool


def _pooled(
    pool: "ProcessPoolExecutor", cores: int, work: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[tuple[Item, Result]]:
    """Reads only a few batches ahead. A fault in the reading waits for the results of the items before it."""
    waiting: deque[tuple[list[Item], Future[list[Result]] | None]] = deque()
    faults: list[Exception] = []
    for batch, pickles in _batches(items, faults):
        future = None
        with suppress(RuntimeError):  # The pool is broken if a worker was killed.
            future = pool.submit(_work_on, pickles)
        waiting.append((batch, future))
        if len(waiting) > cores * _BATCHES_A_WORKER:
            yield from _results(work, *waiting.popleft())
    while waiting:
        yield from _results(work, *waiting.popleft())
    if faults:
        raise faults[0]


def _batches(items: Iterator[Item], faults: list[Exception]) -> Iterator[tuple[list[Item], list[bytes]]]:
    batch: list[Item] = []
    pickles: list[bytes] = []
    size = 0
    try:
        for item in items:
            batch.append(item)
            pickles.append(_pickled(item))
            if (size := size + len(pickles[-1])) >= BATCH_BYTES:
                yield batch, pickles
                batch, pickles, size = [], [], 0
    except Exception as error:
        faults.append(error)
    yield batch, pickles


def _pickled(item: object) -> bytes:
    try:
        return pickle.dumps(item)
    except (pickle.PicklingError, RecursionError):
        return b""  # No worker can load this, so its batch is worked out here.


def _results(
    work: Callable[[Item], Result], batch: list[Item], future: "Future[list[Result]] | None"
) -> Iterator[tuple[Item, Result]]:
    if future is None or future.exception():
        return in_turn(work, batch)
    return zip(batch, future.result(), strict=True)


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
