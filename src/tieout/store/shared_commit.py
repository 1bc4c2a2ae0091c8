"""One transaction for several writes of one thread, so that they wait for the disk only once."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from sqlalchemy import Connection

from tieout.errors import UnavailableError


class SharedCommit(ExitStack):
    """The transaction begins with the first write, and ends with the block. If any part fails, all do."""

    def __init__(self, writing: Callable[[], AbstractContextManager[Connection]]) -> None:
        super().__init__()
        self._writing, self._is_spoiled = writing, False
        self.db: Connection | None = None
        self.read: dict[object, Any] = {}
        self.afterwards: list[Callable[[], None]] = []

    def begin(self) -> Connection:
        """Take the write lock, unless it is held already."""
        if self.db is None:
            self.db = self.enter_context(self._writing())
        return self.db

    @contextmanager
    def part(self) -> Iterator[Connection]:
        db = self.begin()
        try:
            yield db
        except BaseException:
            self._is_spoiled = True
            raise

    def check_whole(self) -> None:
        """A part whose error was caught has left half its work behind, which must not be committed."""
        if self._is_spoiled:
            raise UnavailableError("a write that shared this commit failed; nothing was written")
