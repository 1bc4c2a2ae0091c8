"""What every conversation offers, wherever its state is kept, and the guard that is built on that."""

import asyncio
import functools
import inspect
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any, TypeVar, cast, overload

from tieout.documents import json_values
from tieout.errors import InputError, TieoutError
from tieout.gate.decision import Blocked, Decision

F = TypeVar("F", bound=Callable[..., Any])


class Conversation(ABC):
    """One run of an agent, over which caps, budgets, drift and learned facts add up.

    It is safe to share between threads. A call counts once, however many of these methods hear of it.
    """

    @abstractmethod
    def add(self, messages: Iterable[object]) -> None:
        """Take chat messages that are new since the last ones."""

    @abstractmethod
    def sync(self, messages: Iterable[object]) -> None:
        """Take the whole list of chat messages so far; those seen before are passed over."""

    @abstractmethod
    def check(self, action: object, *, call_id: str | None = None, approved: bool = False) -> Decision:
        """Decide on an action, after a `sync` of its `history`. An allowed call holds its share of each cap.

        `call_id` is the id that the model gave the call. `approved` says that a person has agreed to it,
        which turns review into allow; in a workspace it does nothing, as only a reviewer decides there.
        """

    @abstractmethod
    def record(self, ticket: int | None, result: object = None, *, failed: bool = False) -> None:
        """Say how the call with a decision's `ticket` ended. A failed call gives its share back."""

    @overload
    def guard(self, tool: F, *, name: str | None = None, ignore: Collection[str] = ()) -> F: ...

    @overload
    def guard(self, *, name: str | None = None, ignore: Collection[str] = ()) -> Callable[[F], F]: ...

    def guard(self, tool: Any = None, *, name: str | None = None, ignore: Collection[str] = ()) -> Any:
        """Wrap a function, sync or async, so that each call is checked, run and recorded.

        A call that is not allowed raises `Blocked`. `name` is what the policy calls the tool, and `ignore`
        names parameters that are not its arguments, such as a database handle.
        """
        if tool is None:
            return functools.partial(self.guard, name=name, ignore=ignore)
        return _Guard(self, tool, name, ignore).wrapper()


class _Guard:
    def __init__(
        self, conversation: Conversation, tool: Callable[..., Any], name: str | None, ignore: Collection[str]
    ) -> None:
        self._conversation, self._tool = conversation, tool
        self._name = name or getattr(tool, "__name__", None)
        if not self._name:
            raise InputError(f"{tool!r} has no name; give the guard one")
        if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
            raise InputError(f"{self._name} is a generator, so a guard could not tell when it has succeeded")
        self._record = functools.partial(report, conversation)
        self._signature = inspect.signature(tool)
        self._ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        self._ignored |= {"self", "cls"} & set(list(self._signature.parameters)[:1])

    def wrapper(self) -> Callable[..., Any]:
        tool = self._tool

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            # In a thread, because a check may wait for a database or a server.
            ticket = await asyncio.to_thread(self._check, args, kwargs)
            return await self._awaited(ticket, lambda: tool(*args, **kwargs))

        def guarded(*args: Any, **kwargs: Any) -> Any:
            ticket = self._check(args, kwargs)
            try:
                result = tool(*args, **kwargs)
            except Exception:
                self._record(ticket, None, failed=True)
                raise
            if inspect.iscoroutine(result):
                return self._awaited(ticket, lambda: result)
            self._record(ticket, result, failed=False)
            return result

        return functools.wraps(tool)(guarded_async if inspect.iscoroutinefunction(tool) else guarded)

    async def _awaited(self, ticket: int | None, start: Callable[[], Awaitable[Any]]) -> Any:
        try:
            result = await start()
        except Exception:  # A cancelled call may have had its effect, so it keeps its share.
            await asyncio.to_thread(self._record, ticket, None, failed=True)
            raise
        await asyncio.to_thread(self._record, ticket, result, failed=False)
        return result

    def _check(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            spread = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            arguments = cast(dict[str, Any], value) | arguments if spread else arguments | {name: value}
        arguments = {name: value for name, value in arguments.items() if name not in self._ignored}
        decision = self._conversation.check({"tool": self._name, "args": arguments})
        if not decision.allowed:
            raise Blocked(decision)
        return decision.ticket


def report(conversation: Conversation, ticket: int | None, result: object, *, failed: bool) -> None:
    """Record the outcome of a tool that has run. It must reach the caller whatever happens here."""
    try:
        result = json_values.plain(result, finite=True)
    except InputError:
        result = None
    try:
        conversation.record(ticket, result, failed=failed)
    except TieoutError as error:
        logging.getLogger("tieout").warning("the result of a tool was not recorded: %s", error)
