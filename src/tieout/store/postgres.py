"""How PostgreSQL connects, takes a snapshot and locks."""

from typing import Any

import sqlalchemy

from tieout.environment import database_urls

POOL_SIZE = 10

_WRITE_LOCK = int.from_bytes(b"tieout")


def create_engine(url: sqlalchemy.URL, patience: float) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        url,
        connect_args=database_urls.patience(url, patience),
        isolation_level="AUTOCOMMIT",  # Transactions are begun below, each in one round trip.
        pool_size=POOL_SIZE,
        pool_timeout=patience,
    )

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(driver: Any, _: object) -> None:
        driver.execute(f"set lock_timeout = {max(1, int(patience * 1000))}")
        driver.execute("set idle_in_transaction_session_timeout = '2min'")  # Frees a frozen writer's lock.
        driver.execute(
            "select set_config('synchronous_commit', 'on', false) "
            "where current_setting('synchronous_commit') = 'off'"
        )

    return engine


def begin_reading(driver: Any) -> None:
    driver.execute("begin isolation level repeatable read, read only", prepare=False)


def begin_writing(driver: Any) -> None:
    """READ COMMITTED, because a writer must see what was committed while it waited for the lock."""
    lock = f"select pg_advisory_xact_lock({_WRITE_LOCK})"
    driver.execute(f"begin isolation level read committed; {lock}", prepare=False)
