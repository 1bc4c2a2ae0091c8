"""A conversation's memory in the database. It reads a row when asked, and writes when told to save."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.gate.memory import Memory
from tieout.store import conversations

T = TypeVar("T")

#: Gives a connection to read from.
Reader = Callable[[], AbstractContextManager[Connection]]


class MemoryRows:
    """The rows of one conversation that were read or changed, by their keys in the database."""

    def __init__(self, conversation: str, reader: Reader, *, is_new: bool) -> None:
        self.conversation, self._reader, self._is_new = conversation, reader, is_new
        self._known: dict[str, bytes | None] = {}
        self._changed: dict[str, bytes | None] = {}
        self._unless_set: dict[str, bytes] = {}

    @property
    def has_changed(self) -> bool:
        return bool(self._changed or self._unless_set)

    def get(self, keys: list[str]) -> list[bytes | None]:
        if unread := [key for key in keys if key not in self._known]:
            stored = {}
            if not self._is_new:
                with self._reader() as db:
                    stored = conversations.recall(db, self.conversation, unread)
            self._known |= {key: stored.get(key) or self._unless_set.get(key) for key in unread}
        return [self._known[key] for key in keys]

    def put(self, key: str, value: bytes | None) -> None:
        if key not in self._known or self._known[key] != value:
            self._known[key] = self._changed[key] = value
            self._unless_set.pop(key, None)

    def put_new(self, key: str, value: bytes) -> None:
        if key not in self._known:
            self._unless_set.setdefault(key, value)
        elif self._known[key] is None:
            self.put(key, value)

    def save(self, db: Connection) -> None:
        changed = self._changed
        if self._is_new:
            changed = {key: value for key, value in changed.items() if value is not None}
        conversations.remember(db, self.conversation, changed, self._unless_set)


class StoredMemory(Memory):
    """One part of a conversation's rows."""

    def __init__(self, rows: MemoryRows, *, trusted: bool, name: str = "") -> None:
        self._rows, self.trusted, self._name = rows, trusted, name

    def get(self, key: str, shape: type[T]) -> T | None:
        return self.get_many([key], shape).get(key)

    def get_many(self, keys: Iterable[str], shape: type[T]) -> dict[str, T]:
        keys = list(keys)
        values = self._rows.get([self._row_key(key) for key in keys])
        decode = _decoder(shape).decode  # type: ignore[arg-type]
        return {key: decode(value) for key, value in zip(keys, values, strict=True) if value is not None}

    def put(self, key: str, value: object) -> None:
        self._rows.put(self._row_key(key), json_text.dumps(value))

    def put_new(self, key: str, value: object) -> None:
        self._rows.put_new(self._row_key(key), json_text.dumps(value))

    def delete(self, key: str) -> None:
        self._rows.put(self._row_key(key), None)

    def part(self, name: str) -> "StoredMemory":
        return StoredMemory(self._rows, trusted=self.trusted, name=f"{self._name}/{name}")

    def _row_key(self, key: str) -> str:
        return conversations.row_key(self._rows.conversation, self._name, key)


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)
