"""Rows that Python read, written to a scratch file as text for DuckDB to read."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from types import NoneType
from typing import Any, TypeVar

from tieout.documents import files, json_text
from tieout.documents.json_values import outermost, plain
from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.side import Column
from tieout.tables.columns import ColumnType

T = TypeVar("T")
#: Some rows, as the cells of each column by its name in SQL. A column that is left out is null.
Batch = Mapping[str, Sequence[str | None]]

ROWS = 512
_LINE = files.MIB


def batches(rows: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS)):
        yield batch


def stage(engine: Engine, parts: Iterable[Batch], names: Iterable[str]) -> str:
    """A view of the rows. `names` is read after the last batch, so it may grow until then."""
    path, longest, rows = engine.scratch_file(), _LINE, 0
    with path.open("wb") as stream:
        for batch in parts:
            rows += max(map(len, batch.values()))
            for line in _lines(batch):
                longest = max(longest, stream.write(line))
    types = dict.fromkeys(names, "varchar[]")
    scan = (
        f"read_json({literal(str(path))}, columns = {types}, format = 'newline_delimited', records = true, "
        f"auto_detect = false, hive_partitioning = false, maximum_object_size = {longest + 1024})"
    )
    view = engine.view(f"select {', '.join(f'unnest({name}) as {name}' for name in types)} from {scan}")
    engine.staged_rows[view] = rows
    return view


def stage_rows(engine: Engine, rows: Iterable[Sequence[str | None]], names: Sequence[str]) -> str:
    parts = (dict(zip(names, zip(*batch, strict=True), strict=True)) for batch in batches(rows))
    return stage(engine, parts, names)


def _lines(batch: Batch) -> Iterator[bytes]:
    """One line of JSON, or several if that would be long: DuckDB's buffers grow with the longest."""
    line, half = json_text.dumps(batch), max(map(len, batch.values())) // 2
    if len(line) < _LINE or not half:
        yield line + b"\n"
        return
    del line
    yield from _lines({name: cells[:half] for name, cells in batch.items()})
    yield from _lines({name: cells[half:] for name, cells in batch.items()})


def spell_all(column: Column, values: Sequence[Any]) -> Sequence[str | None]:
    """The cells for typed values, whose kinds are noted. Raises ValueError for one with no plain form."""
    types = set(map(type, values)) - {NoneType}
    if types <= {str}:
        column.kinds.update(["text"] if types else [])
        return values
    if types == {int}:
        column.kinds.add("integer")
        return [None if value is None else str(value) for value in values]
    return [None if value is None else _spell(column, value) for value in values]


def _spell(column: Column, value: Any) -> str:
    kind: ColumnType
    if isinstance(value, dt.datetime):  # A database gives an instant in the zone of the session.
        kind, text = "timestamp", (value.astimezone(dt.UTC) if value.tzinfo else value).isoformat()
    elif isinstance(value, dt.date):
        kind, text = "date", value.isoformat()
    elif isinstance(value := outermost(value), str):
        kind, text = "text", value
    elif isinstance(value, dict | list):
        column.nested = True
        kind, text = "text", json_text.dumps(plain(value), sort_keys=True).decode()
    else:
        kind = "boolean" if isinstance(value, bool) else "integer" if isinstance(value, int) else "float"
        text = f"{value:f}" if isinstance(value, Decimal) else str(value).lower()
    column.kinds.add(kind)
    return text
