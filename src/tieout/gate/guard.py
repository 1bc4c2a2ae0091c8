"""The guard that puts a Python function behind a conversation's gate."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING, Any, cast

from tieout.errors import InputError
from tieout.gate.decision import Blocked
from tieout.gate.delegation import running_tool
from tieout.gate.outcomes import report, report_error

if TYPE_CHECKING:
    from tieout.gate.conversation import Conversation


class Guard:
    """One function, of which each call is checked, run and recorded."""

    def __init__(
        self,
        conversation: "Conversation",
        tool: Callable[..., Any],
        name: str | None,
        ignore: Collection[str],
    ) -> None:
        self._conversation, self._tool = conversation, tool
        self._name = name or getattr(tool, "__name__", None)
        if not self._name:
            raise InputError(f"{tool!r} has no name; give the guard one")
        if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
            raise InputError(f"{self._name} is a generator, so a guard could not tell when it has succeeded")
        self._signature = inspect.signature(tool)
        self._ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        self._ignored |= {"self", "cls"} & set(list(self._signature.parameters)[:1])

    def wrapper(self) -> Callable[..., Any]:
        """The function that takes the tool's place."""
        tool = self._tool

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            # In a thread, because a check may wait for a database or a server.
            ticket = await asyncio.to_thread(self._check, args, kwargs)
            return await self._awaited(ticket, lambda: tool(*args, **kwargs))

        def guarded(*args: Any, **kwargs: Any) -> Any:
            ticket = self._check(args, kwargs)
            try:
                with running_tool():
                    result = tool(*args, **kwargs)
            except Exception as error:
                report_error(self._conversation, ticket, error)
                raise
            if inspect.iscoroutine(result):
                return self._awaited(ticket, lambda: result)
            report(self._conversation, ticket, result, failed=False)
            return result

        return functools.wraps(tool)(guarded_async if inspect.iscoroutinefunction(tool) else guarded)

    async def _awaited(self, ticket: int | None, start: Callable[[], Awaitable[Any]]) -> Any:
        try:
            with running_tool():
                result = await start()
        except Exception as error:  # A cancelled call may have had its effect, so it keeps its share.
            await asyncio.to_thread(report_error, self._conversation, ticket, error)
            raise
        await asyncio.to_thread(report, self._conversation, ticket, result, failed=False)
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
