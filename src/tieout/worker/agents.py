"""Users' agents, called so that one that raises, hangs or returns junk harms nothing else."""

import asyncio
import inspect
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from tieout.documents import files, json_text, json_values, shapes
from tieout.environment import references
from tieout.errors import InputError, TieoutError
from tieout.evidence.claims import MAX_ENVELOPE_BYTES
from tieout.store.tasks import Task
from tieout.workspace.tasks.task_leases import LeaseLost

#: Given a task and an event that says to stop, returns plain data or raises AgentFailure or LeaseLost.
Code = Callable[[Task, threading.Event], Any]

_GLANCE = 0.05
_LAST_WORDS = 4096

_log = logging.getLogger("tieout.worker")


class AgentFailure(TieoutError):
    """The message follows the agent's name in the task's reason."""


class AgentRunner(NamedTuple):
    """An agent's code: `run` answers a task, and `plan`, if there is one, lists its actions first."""

    run: Code
    plan: Code | None


class _Both(msgspec.Struct, forbid_unknown_fields=True):
    run: Any
    plan: Any = None


def load(given: object, place: str, folder: Path) -> AgentRunner:
    """A function, "module:function" or a command's words; or a mapping of those under `run` and `plan`."""
    both = shapes.convert(dict(given), _Both, place) if isinstance(given, Mapping) else _Both(given)
    return AgentRunner(
        _code(both.run, place, folder), None if both.plan is None else _code(both.plan, place, folder)
    )


def _code(given: object, place: str, folder: Path) -> Code:
    if isinstance(given, str) and " " not in given:
        try:
            given = references.resolve(given, folder)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if callable(given):
        return _Function(given)
    if not (isinstance(given, list | tuple) and given and all(isinstance(w, str | Path) for w in given)):
        raise InputError(f'{place}: expected "module:function", or a command such as ["node", "agent.js"]')
    name = str(given[0])
    if (program := shutil.which(name if Path(name).name == name else str(folder / name))) is None:
        raise InputError(f"{place}: no program {name!r:.200} was found that can be run")
    return _Command([Path(program).absolute(), *given[1:]], folder)


class _Function:
    """Runs in a thread of its own, and a coroutine in a loop of its own, which it cannot block for others.

    Python cannot kill a thread. After a time-out a coroutine is cancelled. A plain function keeps running,
    and its result is ignored.
    """

    def __init__(self, function: Callable[[Task], Any]) -> None:
        self._function = function

    def __call__(self, task: Task, stop: threading.Event) -> Any:
        outcome: Future[Any] = Future()
        unwanted = threading.Event()
        name = f"tieout-agent-{task.id}"
        threading.Thread(target=self._run, args=(task, outcome, unwanted), name=name, daemon=True).start()
        try:
            _await(lambda: bool(wait([outcome], _GLANCE).done), task, stop)
        finally:
            unwanted.set()
        return outcome.result()

    def _run(self, task: Task, outcome: "Future[Any]", unwanted: threading.Event) -> None:
        try:
            result = self._function(task)
            if inspect.isawaitable(result):
                result = asyncio.run(_until(unwanted, result))
            outcome.set_result(_as_data(result))
        except AgentFailure as failure:
            outcome.set_exception(failure)
        except BaseException as error:  # sys.exit() in an agent ends its task, not the worker.
            if not unwanted.is_set():
                _log.warning("task %s: %s raised", task.id, task.agent, exc_info=error)
            cause = "".join(traceback.format_exception_only(error)).strip()
            outcome.set_exception(AgentFailure(f"raised {cause}"))


async def _until(unwanted: threading.Event, work: Awaitable[Any]) -> Any:
    """Leaving `asyncio.run` cancels what is still running."""
    running = asyncio.ensure_future(work)
    while not (running.done() or unwanted.is_set()):
        await asyncio.wait([running], timeout=_GLANCE)
    return running.result() if running.done() else None


def _as_data(result: object) -> Any:
    try:
        return json_values.plain(
            result.decode() if isinstance(result, bytes) else result, "junk", finite=True
        )
    except (InputError, UnicodeError) as error:
        raise AgentFailure(f"returned junk: {str(error).removeprefix('junk: ')}") from error


class _Command:
    """Reads the task as JSON on standard input and prints JSON. Through files, as a pipe could fill up."""

    def __init__(self, words: Sequence[str | Path], folder: Path) -> None:
        self._words, self._folder = words, folder

    def __call__(self, task: Task, stop: threading.Event) -> Any:
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            stdin.write(json_text.dumps(task) + b"\n")
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    self._words, stdin=stdin, stdout=out, stderr=err, cwd=self._folder, start_new_session=True
                )
            except (OSError, ValueError) as error:
                raise AgentFailure(f"could not be started: {error}") from error
            try:
                _await(lambda: _has_ended(process, out, err), task, stop)
            except BaseException:
                _kill(process)
                raise
            if code := process.returncode:
                err.seek(max(0, _size(err) - _LAST_WORDS))
                said = err.read().decode(errors="replace").strip().rpartition("\n")[2]
                ending = f"exited with {code}" if code > 0 else f"was killed by signal {-code}"
                raise AgentFailure(f"{ending}: {said}" if said else ending)
            out.seek(0)
            try:
                return json_text.loads(
                    out.read(MAX_ENVELOPE_BYTES + 1), "its output", limit=MAX_ENVELOPE_BYTES
                )
            except InputError as error:
                raise AgentFailure(f"returned junk: {error}") from error


def _has_ended(process: "subprocess.Popen[bytes]", *outputs: IO[bytes]) -> bool:
    try:
        process.wait(_GLANCE)
    except subprocess.TimeoutExpired:
        if max(map(_size, outputs)) > MAX_ENVELOPE_BYTES:
            raise AgentFailure(f"printed more than {MAX_ENVELOPE_BYTES // files.MIB} MiB") from None
        return False
    return True


def _size(stream: IO[bytes]) -> int:
    return os.fstat(stream.fileno()).st_size


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With all that it started. Its id names its group for as long as it has not been waited for."""
    if sys.platform == "win32":
        process.kill()
    elif process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _await(has_ended: Callable[[], bool], task: Task, stop: threading.Event) -> None:
    """`has_ended` takes a moment to answer no."""
    deadline = time.monotonic() + task.timeout
    while not has_ended():
        if stop.is_set():
            raise LeaseLost
        if time.monotonic() >= deadline:
            raise AgentFailure(f"timed out after {task.timeout:g} seconds")
