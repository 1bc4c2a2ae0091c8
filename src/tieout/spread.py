"""How a long job has its independent parts worked out. Only the command line offers more than one core."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Spread(Protocol):
    """Gives each item with its result, in order. `work` may run in another process, so it changes nothing."""

    def __call__(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]: ...


def in_turn(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """One item after another, in this process."""
    return ((item, work(item)) for item in items)
