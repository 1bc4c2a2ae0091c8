"""How SQLite connects, takes a snapshot and locks."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy


def create_engine(url: sqlalchemy.URL, patience: float) -> sqlalchemy.Engine:
    def connect() -> sqlite3.Connection:
        # mode=rw: a mistyped path must not leave an empty database behind.
        address = f"{Path(url.database or '').as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, uri=True, timeout=patience, isolation_level=None, check_same_thread=False
        )
        connection.execute("pragma synchronous = full")
        connection.execute("pragma fullfsync = on")  # On macOS a plain fsync does not reach the disk.
        return connection

    return sqlalchemy.create_engine(url, creator=connect, max_overflow=-1)


def prepare(url: sqlalchemy.URL) -> None:
    """Create the file if there is none, with a write-ahead log so that readers never block the writer."""
    path = Path(url.database or "")
    if not path.exists():
        path.touch(mode=0o600)
        connection = sqlite3.connect(path)
        connection.execute("pragma journal_mode = wal")
        connection.close()


def begin_reading(driver: Any, patience: float) -> None:
    driver.execute("begin")


def begin_glancing(driver: Any, patience: float) -> None:
    """SQLite has no round trips to save, and one snapshot takes its file locks only once."""
    begin_reading(driver, patience)


def begin_writing(driver: Any, patience: float) -> None:
    driver.execute("begin immediate")


def compact(driver: Any) -> bool:
    """Says whether the write-ahead log could be emptied, which a reader of an older snapshot prevents."""
    driver.execute("vacuum")
    busy, _, _ = driver.execute("pragma wal_checkpoint(truncate)").fetchone()
    return not busy
