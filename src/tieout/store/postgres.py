"""How PostgreSQL connects, takes a snapshot and locks."""

from typing import Any

import sqlalchemy

from tieout.documents import database_urls

_WRITE_LOCK = int.from_bytes(b"tieout")


def create_engine(url: sqlalchemy.URL, patience: float) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        url,
        connect_args=database_urls.patience(url, patience),
        isolation_level="READ COMMITTED",  # A writer must see what was committed while it waited.
        pool_pre_ping=True,
        pool_size=10,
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
        driver.commit()

    return engine


def begin_reading(driver: Any) -> None:
    driver.execute("set transaction isolation level repeatable read, read only")


def begin_writing(driver: Any) -> None:
    driver.execute(f"select pg_advisory_xact_lock({_WRITE_LOCK})")
