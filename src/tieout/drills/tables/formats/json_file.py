"""JSON Lines, or one JSON list of objects. Python reads them, since DuckDB rounds numbers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tieout.documents import files, json_text
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables import delimited, header

MAX_LIST = 64 * files.MIB


def read(engine: Engine, path: Path, name: str, source: File, *, as_list: bool) -> Side:
    columns: dict[str, Column] = {}
    names = ["anchor"]  # Keeps the rows that have no field at all.

    def parts() -> Iterator[staging.Batch]:
        for rows in staging.batches(_items(path, name) if as_list else _lines(path, name)):
            if not columns.keys() >= set().union(*rows):
                for field in dict.fromkeys(field for row in rows for field in row if field not in columns):
                    columns[field] = Column(f"c{len(columns)}", set(), presence=f"p{len(columns)}")
                    names.extend([columns[field].sql, str(columns[field].presence)])
            if len(columns) > header.MAX_COLUMNS:
                raise InputError(f"{name}: more than {header.MAX_COLUMNS} columns, which is the limit")
            batch: dict[str, Any] = {"anchor": [None] * len(rows)}
            for field, column in columns.items():
                batch[column.sql] = staging.spell_all(column, [row.get(field) for row in rows])
                if None in batch[column.sql]:  # Only a null needs telling from an absent field.
                    batch[str(column.presence)] = ["" if field in row else None for row in rows]
            yield batch

    view = staging.stage(engine, parts(), names)
    return Side(name=name, view=view, columns=columns, conventions=source.conventions, sparse=True)


def _items(path: Path, name: str) -> list[dict[str, Any]]:
    if path.stat().st_size > MAX_LIST:
        raise InputError(f"{name}: one JSON list may have {MAX_LIST // files.MIB} MiB; save it as JSON Lines")
    rows: list[dict[str, Any]] = json_text.loads(path.read_bytes(), name, limit=MAX_LIST)
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(f"{name}: [{index}]: a row must be a JSON object")
    return rows


def _lines(path: Path, name: str) -> Iterator[dict[str, Any]]:
    try:
        for number, line in json_text.load_lines(path, delimited.MAX_ROW):
            if not isinstance(row := json_text.loads(line, name, line=number), dict):
                raise InputError(f"{name}:{number}: a row must be a JSON object")
            yield row
    except InputError as error:
        raise InputError(str(error).replace(str(path), name)) from error
