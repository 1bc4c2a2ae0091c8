"""Statements of the hot paths, compiled once by SQLAlchemy and then run straight on the driver.

SQLAlchemy's own execution costs more than a signature does. Nothing converts values here, so use this only
with text, numbers and bytes.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, cast

import sqlalchemy
from sqlalchemy import ClauseElement, Connection, Table

_Arrange = Callable[[Mapping[str, object]], object]


class Direct:
    def __init__(self, statement: ClauseElement, *, keeps_plan: bool = True) -> None:
        """Without `keeps_plan`, the statement is for PostgreSQL, which plans it anew at every use."""
        self._statement, self._keeps_plan = statement, keeps_plan
        self._compiled: dict[str, tuple[str, _Arrange]] = {}

    def rows(self, db: Connection, **values: object) -> list[tuple[Any, ...]]:
        cursor, text, arrange = db.info.get(self) or self._prepare(db)
        if self._keeps_plan:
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


class DirectInsert:
    """Adds whole rows to a table. PostgreSQL takes many by COPY, which costs both sides much less."""

    _FEWEST_COPIED = 8

    def __init__(self, table: Table) -> None:
        self._table, self._insert = table, Direct(table.insert())

    def each(self, db: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        if len(rows) < self._FEWEST_COPIED or db.dialect.name != "postgresql":
            self._insert.each(db, rows)
            return
        columns, driver = self._table.c, cast(Any, db.connection.dbapi_connection)
        statement = f"copy {self._table.name} ({', '.join(columns.keys())}) from stdin (format binary)"
        types = [column.type.compile(db.dialect).lower() for column in columns]
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(["float8" if name == "float" else name for name in types])
            for row in map(itemgetter(*columns.keys()), rows):
                copy.write_row(row)


class DirectByKeys:
    """A query for any number of keys, whose text has `{}` where their list goes."""

    #: Few sizes mean few statements to prepare.
    _SIZES = (1, 4, 16, 48)
    #: For more keys, PostgreSQL would read the whole of a table that it had last seen small.
    _MOST_LISTED = 4

    def __init__(self, query: str) -> None:
        self._by_size = {
            size: Direct(sqlalchemy.text(query.format(", ".join(f":key{at}" for at in range(size)))))
            for size in self._SIZES
        }
        # With "offset 0" the planner cannot merge the two levels, so each key is a look-up of its own.
        each = f"lateral ({query.format('wanted')} offset 0) as found"
        joined = f"select found.* from unnest(cast(:keys as text[])) as wanted, {each}"
        self._key_by_key = Direct(sqlalchemy.text(joined), keeps_plan=False)

    def rows(self, db: Connection, keys: Sequence[str], **values: object) -> list[Any]:
        if len(keys) > self._MOST_LISTED and db.dialect.name == "postgresql":
            return self._key_by_key.rows(db, keys=list(dict.fromkeys(keys)), **values)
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
