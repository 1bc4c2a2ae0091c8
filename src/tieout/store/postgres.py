"""How PostgreSQL connects, takes a snapshot and locks."""

from typing import Any

import sqlalchemy

from tieout.environment import database_urls

POOL_SIZE = 10

_WRITE_LOCK = int.from_bytes(b"tieout")
_DURABLE = (
    "case when current_setting('synchronous_commit') = 'off' "
    "then set_config('synchronous_commit', 'on', true) end"
)


def create_engine(url: sqlalchemy.URL, patience: float) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        url,
        connect_args=database_urls.settings(url, patience) | {"client_encoding": "UTF8"},
        isolation_level="AUTOCOMMIT",  # Transactions are begun below, each in one round trip.
        pool_size=POOL_SIZE,
        pool_timeout=patience,
    )

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(driver: Any, _: object) -> None:
        # A pooler such as PgBouncer announces a made-up process, and may send each transaction to another
        # server connection, which would not know a statement that was prepared on this one.
        [process] = driver.execute("select pg_backend_pid()").fetchone()
        if process != driver.info.backend_pid:
            driver.prepare_threshold = None
        else:
            driver.execute(f"set {_lock_timeout(patience)}")  # For statements outside a transaction.

    return engine


def begin_reading(driver: Any, patience: float) -> None:
    driver.execute(f"begin isolation level repeatable read, read only; {_limits(patience)}", prepare=False)


def begin_glancing(driver: Any, patience: float) -> None:
    """Behind a pooler, only a transaction can limit the wait for a lock."""
    if driver.prepare_threshold is None:
        begin_reading(driver, patience)


def begin_writing(driver: Any, patience: float) -> None:
    """READ COMMITTED, because a writer must see what was committed while it waited for the lock."""
    lock = f"select {_DURABLE}, pg_advisory_xact_lock({_WRITE_LOCK})"
    driver.execute(f"begin isolation level read committed; {_limits(patience)}; {lock}", prepare=False)


def _limits(patience: float) -> str:
    """Set for one transaction, since a pooler hands the connection to other clients afterwards.

    The second limit frees the lock of a writer that has frozen.
    """
    return f"set local {_lock_timeout(patience)}; set local idle_in_transaction_session_timeout = '2min'"


def _lock_timeout(patience: float) -> str:
    return f"lock_timeout = {max(1, int(patience * 1000))}"
