"""What a conversation remembers by key, so that a decision reads and writes only the keys that it needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class Memory(ABC):
    """Values under keys of any text. A workspace stores each value as JSON, and each key as a digest.

    A value must not be changed once it was put or got: put a new one. None is not a value.
    """

    trusted: bool
    """False where the agent itself reported the messages and results."""

    @abstractmethod
    def get(self, key: str, shape: type[T]) -> T | None:
        """The value under a key. `shape` is its type, as msgspec reads it."""

    @abstractmethod
    def get_many(self, keys: Iterable[str], shape: type[T]) -> dict[str, T]:
        """The values of those keys that have one, in one look-up."""

    @abstractmethod
    def put(self, key: str, value: object) -> None:
        """Set a key's value."""

    @abstractmethod
    def put_new(self, key: str, value: object) -> None:
        """Set a key's value unless it has one. This needs no look-up."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove a key's value, if it has one."""

    @abstractmethod
    def part(self, name: str) -> "Memory":
        """The part of this name, whose keys are apart from all others."""


class LocalMemory(Memory):
    """Memory in this process."""

    def __init__(
        self, *, trusted: bool = True, parts: dict[str, dict[str, Any]] | None = None, name: str = ""
    ) -> None:
        """`parts` holds the values of every part, and `name` says which part this is."""
        self.trusted, self._name = trusted, name
        self._parts = {} if parts is None else parts
        self._values = self._parts.setdefault(name, {})

    def get(self, key: str, shape: type[T]) -> T | None:
        value: T | None = self._values.get(key)
        return value

    def get_many(self, keys: Iterable[str], shape: type[T]) -> dict[str, T]:
        return {key: self._values[key] for key in keys if key in self._values}

    def put(self, key: str, value: object) -> None:
        self._values[key] = value

    def put_new(self, key: str, value: object) -> None:
        self._values.setdefault(key, value)

    def delete(self, key: str) -> None:
        self._values.pop(key, None)

    def part(self, name: str) -> "LocalMemory":
        return LocalMemory(trusted=self.trusted, parts=self._parts, name=f"{self._name}/{name}")
