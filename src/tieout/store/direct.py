"""Statements of the hot paths, compiled once by SQLAlchemy and then run straight on the driver.

SQLAlchemy's own execution costs more than a signature does. Nothing converts values here, so use this only
with text, numbers and bytes.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy
from sqlalchemy import ClauseElement, Connection

_Arrange = Callable[[Mapping[str, object]], object]


class Direct:
    def __init__(self, statement: ClauseElement, *, keeps_plan: bool = True) -> None:
        """Without `keeps_plan`, PostgreSQL plans a query anew at every use."""
        self._statement, self._keeps_plan = statement, keeps_plan
        self._compiled: dict[str, tuple[str, _Arrange]] = {}

    def rows(self, db: Connection, **values: object) -> list[tuple[Any, ...]]:
        cursor, text, arrange = db.info.get(self) or self._prepare(db)
        if self._keeps_plan or db.dialect.name != "postgresql":
            cursor.execute(text, arrange(values))
        else:
            cursor.execute(text, arrange(values), prepare=False)
        rows: list[tuple[Any, ...]] = cursor.fetchall()
        return rows

    def each(self, db: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """Run it once for each set of values."""
        cursor, text, arrange = db.info.get(self) or self._prepare(db)
        if len(rows) == 1:
            cursor.execute(text, arrange(rows[0]))
        elif rows:
            cursor.executemany(text, list(map(arrange, rows)))

    def _prepare(self, db: Connection) -> tuple[Any, str, _Arrange]:
        """Each connection keeps a cursor for the statement, in which psycopg remembers how to convert."""
        if db.dialect.name not in self._compiled:
            compiled: Any = self._statement.compile(dialect=db.dialect)
            self._compiled[db.dialect.name] = compiled.string, _arranger(compiled.positiontup)
        driver: Any = db.connection.dbapi_connection
        prepared = db.info[self] = (driver.cursor(), *self._compiled[db.dialect.name])
        return prepared


class DirectByKeys:
    """A query for any number of keys, whose text has `{}` where their list goes."""

    #: Few sizes mean few statements to prepare. psycopg parses one of over 50 parameters anew at every use.
    _SIZES = (1, 4, 16, 48)
    #: For more keys, a plan that was made while the table was small would go on reading all of it.
    _MOST_WITH_A_KEPT_PLAN = 4

    def __init__(self, query: str) -> None:
        self._by_size = {
            size: Direct(
                sqlalchemy.text(query.format(", ".join(f":key{at}" for at in range(size)))),
                keeps_plan=size <= self._MOST_WITH_A_KEPT_PLAN,
            )
            for size in self._SIZES
        }

    def rows(self, db: Connection, keys: Sequence[str], **values: object) -> list[Any]:
        found = []
        for start in range(0, len(keys), self._SIZES[-1]):
            some = keys[start : start + self._SIZES[-1]]
            size = next(size for size in self._SIZES if size >= len(some))
            padded = {f"key{at}": some[min(at, len(some) - 1)] for at in range(size)}
            found += self._by_size[size].rows(db, **padded, **values)
        return found


def _arranger(order: Sequence[str] | None) -> _Arrange:
    """A driver takes the values by name, or else in this order."""
    if order is None:
        return dict
    return itemgetter(*order) if len(order) > 1 else lambda values: [values[name] for name in order]
