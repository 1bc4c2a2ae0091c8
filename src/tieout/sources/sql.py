"""A record from SQL queries, all in one read-only snapshot."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.engine.default import DefaultDialect

from tieout.documents import json_text
from tieout.environment import database_urls, secrets
from tieout.environment.kept_connections import KeptConnections
from tieout.errors import InputError, UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.source import SEVERAL_ROWS, Subject, parameter, within

MAX_ROWS = 100_000

_NOT_CODE = r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*|/\*[\s\S]*?\*/"""


class SqlSource:
    """A SQLite or PostgreSQL database. A relative path in its `url` starts from `folder`."""

    def __init__(self, url: str, folder: Path) -> None:
        self._url, self._folder = url, folder

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """As `Source.read`. All the queries of one record see the same snapshot."""
        if self._url.startswith("sqlite"):
            return self._read(spec, subject)
        # The server's own time-out covers one statement, and nothing if the server has stopped.
        return within(spec.timeout, partial(self._read, spec, subject))

    def _read(self, spec: SourceSpec, subject: Subject) -> dict[str, Any] | None:
        with read_only(self._url, spec.timeout, self._folder) as connection:
            record = _one(connection, spec.query, spec, subject) if spec.query else {}
            if record is not None:
                for name, query in spec.objects.items():
                    record[name] = _one(connection, query, spec, subject)
                for name, query in spec.lists.items():
                    record[name] = _rows(connection, query, spec, subject, MAX_ROWS)
            return record


def is_ordered(query: str) -> bool:
    """Whether the outermost statement has an ORDER BY."""
    code, count = re.sub(_NOT_CODE, " ", query), 1
    while count:
        code, count = re.subn(r"\([^()]*\)", " ", code)
    return re.search(r"\border\s+by\b", code, re.IGNORECASE) is not None


@contextmanager
def read_only(url: str, timeout: float, folder: Path = Path()) -> Iterator[sqlalchemy.Connection]:
    """A connection that sees one snapshot and cannot write. Database faults become UnavailableError."""
    address = secrets.expand(url), folder if folder.is_absolute() else folder.absolute()
    parsed, deadline = _parse(*address), time.monotonic() + timeout
    engine, kept = _engine(*address, timeout, _identity(parsed))
    try:
        if parsed.drivername == "sqlite":
            transaction = kept.take()
            with transaction as connection:
                transaction.driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                transaction.driver.execute("begin")
                yield connection
        else:  # The pool tests each connection that it hands out, as the server may have cut it.
            with engine.connect() as connection:
                milliseconds = min(int(timeout * 1000) + 1, 2**31 - 1)
                connection.exec_driver_sql(f"set local statement_timeout = {milliseconds}")
                yield connection
    except (sqlalchemy.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error, OverflowError) as error:
        late = time.monotonic() > deadline and "locked" not in str(error)
        cause = f"no answer in {timeout:g} seconds" if late else database_urls.cause(error)
        raise UnavailableError(secrets.conceal(cause, url)) from None


_parse = lru_cache(maxsize=64)(database_urls.parse)


def _identity(url: sqlalchemy.URL) -> tuple[int, ...]:
    """Pooled connections must not outlive a fork, or a SQLite file that another has replaced."""
    if url.drivername != "sqlite":
        return (os.getpid(),)
    try:
        return os.getpid(), os.stat(url.database or "").st_ino  # noqa: PTH116 - on every read
    except OSError as error:
        raise UnavailableError(f"{Path(url.database or '').name}: {error.strerror}") from None


@lru_cache(maxsize=32)
def _engine(
    url: str, folder: Path, timeout: float, identity: tuple[int, ...]
) -> tuple[sqlalchemy.Engine, KeptConnections]:
    """`identity` is only a part of the cache's key: a new one gives new connections."""
    engine = _create_engine(_parse(url, folder), timeout)
    return engine, KeptConnections(engine)


def _create_engine(url: sqlalchemy.URL, timeout: float) -> sqlalchemy.Engine:
    if url.drivername == "sqlite":
        connect = partial(_connect_sqlite, Path(url.database or ""), timeout)
        return sqlalchemy.create_engine(url, creator=connect, max_overflow=-1)
    return sqlalchemy.create_engine(
        url,
        connect_args=database_urls.settings(url, timeout),
        isolation_level="REPEATABLE READ",
        execution_options={"postgresql_readonly": True},
        json_deserializer=lambda text: json_text.loads(
            bytes(text) if not isinstance(text, str) else text, "a json column"
        ),
        pool_pre_ping=True,
        max_overflow=-1,
    )


def _connect_sqlite(path: Path, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=ro", uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
    )
    connection.execute("pragma query_only = on")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would create files.
    return connection


@lru_cache(maxsize=256)
def _statement(query: str, dialect: sqlalchemy.Dialect) -> tuple[str, tuple[str, ...]]:
    """The query and its parameters. A colon in a literal or comment names none; `:id::uuid` names one."""
    code = re.sub(_NOT_CODE, " ", query)
    if ";" in code.strip().rstrip(";"):
        raise UnavailableError("a query is one statement")
    pattern = rf"(?P<other>{_NOT_CODE})|(?<![:\w])(?P<cast>:\w+)(?=::)"
    escaped = re.sub(
        pattern, lambda found: f"({found[0]})" if found["cast"] else found[0].replace(":", "\\:"), query
    )
    compiled = sqlalchemy.text(escaped).compile(dialect=dialect)
    return compiled.string, tuple(compiled.positiontup or compiled.params)


def _one(
    connection: sqlalchemy.Connection, query: str, spec: SourceSpec, subject: Subject
) -> dict[str, Any] | None:
    rows = _rows(connection, query, spec, subject, 1)
    return rows[0] if rows else None


def _rows(
    connection: sqlalchemy.Connection, query: str, spec: SourceSpec, subject: Subject, most: int
) -> list[dict[str, Any]]:
    statement, names = _statement(query, connection.dialect)
    values = [parameter(subject, name) for name in names]
    driver: Any = connection.connection.dbapi_connection  # SQLAlchemy's results cost more than the query.
    if connection.dialect.name == "sqlite":
        cursor = driver.execute(statement, [float(v) if type(v) is Decimal else v for v in values])
    else:
        cursor = driver.execute(statement, dict(zip(names, values, strict=True)), prepare=False)
    try:
        if (description := cursor.description) is None:
            raise UnavailableError("the statement gives no rows; a source is read with SELECT")
        columns, found = [column[0] for column in description], cursor.fetchmany(most + 1)
    finally:
        cursor.close()
    if len(found) > most:
        raise UnavailableError(SEVERAL_ROWS if most == 1 else f"more than {most:,} rows")
    if len(set(columns)) < len(columns):
        raise UnavailableError("two columns have the same name; give one another with AS")
    rows = [dict(zip(columns, row, strict=True)) for row in found]
    for column in spec.json:
        for row in rows:
            if isinstance(row.get(column), str | bytes):
                try:
                    row[column] = json_text.loads(row[column], f"column {column}")
                except InputError as error:
                    raise UnavailableError(str(error)) from error
    return rows


def parameter_names(query: str) -> tuple[str, ...]:
    """The names of a query's parameters, such as `id` for `:id`."""
    return _statement(query, DefaultDialect())[1]
