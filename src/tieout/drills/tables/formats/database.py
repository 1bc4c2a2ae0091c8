"""The rows of SQL queries. Those of one database are read in one read-only snapshot."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sqlalchemy

from tieout.documents import json_text
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.plan import Query
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError, UnavailableError
from tieout.sources.sql import read_only
from tieout.tables import header

#: The column of a query's view that has a letter for each cell: "t" if it is text, else "v".
#: With it, the digest tells 1 from "1".
_TYPES = "types"


def read_all(engine: Engine, queries: Sequence[Query]) -> dict[Query, Side]:
    sides = {}
    for url in dict.fromkeys(query.url for query in queries):
        group = [query for query in queries if query.url == url]
        query = group[0]
        try:
            with read_only(url, sum(each.timeout for each in group), query.folder) as connection:
                for query in group:
                    engine.watcher.begin(f"reading {query.place}")
                    sides[query] = _read(engine, connection, query)
        except UnavailableError as error:
            raise UnavailableError(f"{query.place}: {error}") from error
        except (InputError, ValueError) as error:
            raise InputError(f"{query.place}: {error}") from error
    return sides


def _read(engine: Engine, connection: sqlalchemy.Connection, query: Query) -> Side:
    options: dict[str, Any] = {"stream_results": True, "no_parameters": True}
    with connection.exec_driver_sql(query.query, execution_options=options) as result:
        if not result.returns_rows:
            raise InputError("the query is not one that gives rows")
        titles = header.column_names([title or "?" for title in result.keys()], "the result")
        columns = {title: Column(f"c{place}", set()) for place, title in enumerate(titles)}

        def parts() -> Iterator[staging.Batch]:
            for rows in result.partitions(staging.ROWS):
                by_column = zip(columns.values(), zip(*rows, strict=True), strict=True)
                batch = {column.sql: staging.spell_all(column, cells) for column, cells in by_column}
                types = ["".join(["t" if type(cell) is str else "v" for cell in row]) for row in rows]
                yield batch | {_TYPES: types}

        view = staging.stage(engine, parts(), [_TYPES, *(column.sql for column in columns.values())])
    sha256 = partial(_sha256, engine, view, columns)
    return Side(name=query.place, view=view, columns=columns, conventions=query.conventions, sha256=sha256)


def _sha256(engine: Engine, view: str, columns: dict[str, Column], key: Sequence[Column]) -> str:
    """The digest of the column names, then the typed rows in the order of their keys, as JSON Lines."""
    sha256 = hashlib.sha256(json_text.dumps(list(columns)) + b"\n")
    cells = [column.sql for column in columns.values()]
    leading = {column.sql for column in key}
    order = sorted(cells, key=lambda cell: cell not in leading)
    for row in engine.stream(
        f"select {_TYPES}, {', '.join(cells)} from {view} order by {', '.join(order)}, {_TYPES}"
    ):
        sha256.update(json_text.dumps(row) + b"\n")
    return sha256.hexdigest()
