"""A few connections that stay checked out of SQLAlchemy's pool between transactions.

Checking one out, beginning and giving it back costs more than the statements of most transactions here.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Engine

#: Further connections go back to the pool, so that a thread which waits there gets one.
MOST_KEPT = 4


class Transaction:
    """A connection on whose driver the caller begins. The block's end commits, and an error undoes."""

    def __init__(self, connection: Connection, kept: "list[Transaction]") -> None:
        self.connection, self._kept = connection, kept
        self.driver: Any = connection.connection.driver_connection

    def __enter__(self) -> Connection:
        return self.connection

    def __exit__(self, failure: object, *_: object) -> None:
        is_sound = False
        try:
            if failure is None:
                # SQLAlchemy knows of the transaction only if a statement has gone through it.
                (self.connection if self.connection.in_transaction() else self.driver).commit()
                is_sound = len(self._kept) < MOST_KEPT
        finally:
            if is_sound:
                self._kept.append(self)
            else:
                self.close()

    def close(self) -> None:
        """Undo what is not committed, and give the connection back to the pool."""
        try:
            self.driver.rollback()
        except self.connection.dialect.loaded_dbapi.Error:
            self.discard()
        else:
            self.connection.close()

    def discard(self) -> None:
        """Close a connection that is broken, so that the pool does not hand it out again."""
        self.connection.invalidate()
        self.connection.close()


class KeptConnections:
    """Safe to share between threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._kept: list[Transaction] = []

    def take(self) -> Transaction:
        """A connection for one `with` block: a kept one, or else one from the pool."""
        with suppress(IndexError):
            return self._kept.pop()
        return Transaction(self._engine.connect(), self._kept)

    def close(self) -> None:
        """Give every kept connection back to the pool."""
        with suppress(IndexError):
            while True:
                self._kept.pop().close()
