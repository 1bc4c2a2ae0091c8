"""Database URLs, for the store and for sources alike."""

from pathlib import Path
from typing import Any

import sqlalchemy

from tieout.errors import InputError, needs_extra


def parse(text: str, folder: Path) -> sqlalchemy.URL:
    """A SQLite or PostgreSQL URL with the driver that tieout uses. A relative file is under `folder`."""
    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            "not a database URL like sqlite:///books.db or postgresql://user@host/name"
        ) from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        with needs_extra("postgres"):
            import psycopg  # noqa: F401
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"{backend} databases are not supported, only sqlite and postgresql")
    if url.database in (None, "", ":memory:"):
        raise InputError("a SQLite URL must name a file, as in sqlite:///books.db")
    return sqlalchemy.URL.create(
        "sqlite", database=str((folder / Path(url.database).expanduser()).absolute())
    )


def settings(url: sqlalchemy.URL, seconds: float) -> dict[str, Any]:
    """libpq settings that notice a dead host or link and give text, except those that the URL sets."""
    defaults = {
        "connect_timeout": max(2, round(seconds)),
        "tcp_user_timeout": max(1000, int(min(seconds, 3600) * 1000)),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "application_name": "tieout",
        "client_encoding": "UTF8",  # From a database in SQL_ASCII, psycopg would give bytes.
    }
    return {name: value for name, value in defaults.items() if name not in url.query}


def cause(error: BaseException) -> str:
    """The driver's own first line, without the statement and its parameters."""
    lines = str(getattr(error, "orig", None) or error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
