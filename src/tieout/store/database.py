"""Transactions and versions, the same on both databases."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import Connection

from tieout.environment import database_urls, secrets
from tieout.environment.kept_connections import MOST_KEPT, KeptConnections, Transaction
from tieout.errors import InputError, UnavailableError, UnknownOutcomeError
from tieout.store import postgres, sqlite
from tieout.store.shared_commit import SharedCommit

T = TypeVar("T")

_MIGRATIONS = Path(__file__).with_name("migrations")
_VERSION_TABLE = "tieout_version"
_REPAIR = "; save the entries with `tieout ledger export`, then restore a backup or use sqlite3's .recover"


class _ThisThread(threading.local):
    shared: SharedCommit | None = None


class Database:
    """`patience` is how many seconds to wait for a lock or a connection."""

    def __init__(self, url: str, folder: Path, patience: float) -> None:
        self._setting, self._patience = url, patience
        self._url = database_urls.parse(secrets.expand(url), folder)
        self.is_sqlite = self._url.drivername == "sqlite"
        self._dialect = sqlite if self.is_sqlite else postgres
        self.name = str(self._url.database) if self.is_sqlite else f"the database {self._url.database}"
        self._start()
        self._faults = (sqlalchemy.exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)

    def _start(self) -> None:
        self._pid = os.getpid()
        self._engine: sqlalchemy.Engine = self._dialect.create_engine(self._url, self._patience)
        self._connections, self._thread = KeptConnections(self._engine), _ThisThread()
        self._writer = threading.Lock()  # Threads queue here, which is fairer than a database's retries.

    def close(self) -> None:
        is_own = self._pid == os.getpid()
        if is_own:
            self._connections.close()
        self._engine.dispose(close=is_own)

    def _after_fork(self) -> None:
        if self._pid != os.getpid():
            self._parents = self._connections  # Collecting them would close the parent's connections.
            self._start()

    def reading(self) -> AbstractContextManager[Connection]:
        """One snapshot, whatever others write meanwhile."""
        shared = self._thread.shared
        return shared.part() if shared and shared.db else self._reading()

    @contextmanager
    def glancing(self, first: Callable[[Connection], T]) -> Iterator[tuple[Connection, T]]:
        """For a few reads that need no common snapshot, which saves the round trips of a transaction.

        Gives the connection, and what `first` has read on it.
        """
        if (shared := self._thread.shared) and shared.db:
            with shared.part() as db:
                yield db, first(db)
            return

        def begin(transaction: Transaction) -> T:
            self._dialect.begin_glancing(transaction.driver, self._patience)
            return first(transaction.connection)

        self._after_fork()
        try:
            transaction, found = self._begun(begin)
            with transaction as db:
                yield db, found
        except self._faults as error:
            raise UnavailableError(self._explain(error)) from error

    def writing(self) -> AbstractContextManager[Connection]:
        """The only writer among all processes. What it did is durable when the block ends, or undone."""
        shared = self._thread.shared
        return shared.part() if shared else self._writing()

    @contextmanager
    def one_commit(self) -> Iterator[SharedCommit]:
        """This thread's writes are durable only when this block ends, all together, or are all undone."""
        with SharedCommit(self._writing) as shared:
            self._thread.shared = shared
            try:
                yield shared
            finally:
                self._thread.shared = None
            shared.check_whole()
        for action in shared.afterwards:
            action()

    def known_while_locked(self) -> dict[object, Any]:
        """A place for what has been read, which lasts as long as a shared commit keeps other writers out.

        A part that changes such a thing must take it out. At any other time nothing is kept.
        """
        shared = self._thread.shared
        return shared.read if shared and shared.db else {}

    def after_commit(self, action: Callable[[], None]) -> None:
        """Do something as soon as the write that this thread has just ended is durable."""
        if shared := self._thread.shared:
            shared.afterwards.append(action)
        else:
            action()

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        self._after_fork()
        try:
            with self._transaction(self._dialect.begin_reading) as connection:
                yield connection
        except self._faults as error:
            raise UnavailableError(self._explain(error)) from error

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        self._after_fork()
        if not self._writer.acquire(timeout=self._patience):
            raise UnavailableError(f"{self.name}: locked for {self._patience:g} seconds; nothing was written")
        committing = False
        try:
            with self._transaction(self._dialect.begin_writing) as connection:
                yield connection
                committing = True
        except self._faults as error:
            if committing and not self.is_sqlite:
                advice = "it may or may not be stored; a claim sent again gets one verdict either way"
                raise UnknownOutcomeError(f"{self._explain(error)}; {advice}") from error
            raise UnavailableError(f"{self._explain(error)}; nothing was written") from error
        finally:
            self._writer.release()

    def compact(self) -> None:
        """Rewrite a SQLite file and empty its log, since both keep the bytes of rows that have changed."""
        if not self.is_sqlite:
            return
        try:
            with self._writer, self._engine.connect() as connection:
                is_empty = sqlite.compact(connection.connection.driver_connection)
        except self._faults as error:
            raise UnavailableError(self._explain(error)) from error
        if not is_empty:
            raise UnavailableError(f"{self.name}: another process is still reading its write-ahead log")

    def _transaction(self, begin: Callable[[Any, float], None]) -> Transaction:
        return self._begun(lambda transaction: begin(transaction.driver, self._patience))[0]

    def _begun(
        self, begin: Callable[[Transaction], T], spare: int = postgres.POOL_SIZE + MOST_KEPT
    ) -> tuple[Transaction, T]:
        """Beginning is also the test of a pooled connection, which a restart of the server may have cut."""
        transaction = self._connections.take()
        try:
            return transaction, begin(transaction)
        except BaseException:
            was_cut = getattr(transaction.driver, "broken", False)
            transaction.discard()
            if not (was_cut and spare):
                raise
            return self._begun(begin, spare - 1)

    def _explain(self, error: BaseException) -> str:
        cause = secrets.conceal(database_urls.cause(error), self._setting)
        return f"{self.name}: {cause}{_REPAIR if self.is_sqlite and 'malformed' in cause else ''}"

    def exists(self) -> bool:
        """Whether there is a workspace here. Brings an older one up to date, and refuses a newer one."""
        if self.is_sqlite and not Path(self.name).exists():
            return False
        with self.reading() as connection:
            version = self._version(connection)
        if version not in (None, _revisions()[-1]):
            with self.writing() as connection:
                self._upgrade(connection)
        return version is not None

    @contextmanager
    def creating(self) -> Iterator[Connection]:
        """Write to a new workspace's empty tables, in the transaction that makes them."""
        if self.is_sqlite:
            try:
                sqlite.prepare(self._url)
            except (OSError, sqlite3.Error) as error:
                raise InputError(f"{self.name}: cannot be created: {error}") from error
        with self.writing() as connection:
            if self._version(connection) is not None:
                raise InputError(f"{self.name} already holds a workspace")
            self._upgrade(connection)
            yield connection

    def _version(self, connection: Connection) -> str | None:
        if not sqlalchemy.inspect(connection).has_table(_VERSION_TABLE):
            return None
        table = (
            f"{_VERSION_TABLE} not indexed" if self.is_sqlite else _VERSION_TABLE
        )  # An index may be damaged.
        version = str(connection.exec_driver_sql(f"select version_num from {table}").scalar())
        if version not in _revisions():
            raise InputError(
                f"{self.name} was written by a newer tieout (format {version}; this one reads up to "
                f"{_revisions()[-1]}), and was left untouched; upgrade tieout"
            )
        return version

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with _ALEMBIC:
            command.upgrade(config, "head")


_ALEMBIC = threading.Lock()  # Alembic keeps the running migration in module globals.


def _revisions() -> list[str]:
    """Read from the file names, so that opening a current workspace does not import Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
