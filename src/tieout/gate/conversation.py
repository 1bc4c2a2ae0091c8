"""What every conversation offers, wherever its state is kept."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar, overload

from tieout.gate.decision import Decision, RuleSummary
from tieout.gate.guard import Guard

F = TypeVar("F", bound=Callable[..., Any])


class Conversation(ABC):
    """One run of an agent, over which caps, budgets, drift and learned facts add up.

    It is safe to share between threads. A call counts once, however many of these methods hear of it.
    """

    #: The rules of the gate that opened it, from which an adapter learns whether to check replies.
    _rules: Sequence[RuleSummary] = ()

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

    def reply(self, text: str) -> Decision:
        """Decide whether the customer may be shown a reply, given all that the conversation has been told.

        An allowed reply is one in which no rule found a fault. It has not been shown to be true.
        """
        return self.check({"reply": text})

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
        return Guard(self, tool, name, ignore).wrapper()
