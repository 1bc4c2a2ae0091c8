"""JSON Lines, or one JSON list of objects. Python reads them, since DuckDB rounds numbers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tieout.documents.json_records import JsonFile
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables import header


def read(engine: Engine, path: Path, name: str, source: File) -> Side:
    columns: dict[str, Column] = {}
    names = ["anchor"]  # Keeps the rows that have no field at all.

    def parts() -> Iterator[staging.Batch]:
        for rows in staging.batches(_rows(path, name)):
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


def _rows(path: Path, name: str) -> Iterator[dict[str, Any]]:
    with path.open("rb") as stream:
        file = JsonFile(stream, name)
        for record in file.sound_records():
            is_list = isinstance(record.value, list) and not (file.is_lines and record.line > 1)
            for index, row in enumerate(record.value if is_list else [record.value]):
                if not isinstance(row, dict):
                    place = f"{name}: [{index}]" if is_list else f"{name}:{record.line}"
                    raise InputError(f"{place}: a row must be a JSON object")
                yield row
