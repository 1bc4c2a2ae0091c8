"""Picks a subject's row out of a CSV file, as people save one."""

import unicodedata
from typing import Any

from tieout.documents import shapes
from tieout.errors import UnavailableError
from tieout.scoring.matching import as_text
from tieout.sources.selection import is_same_id
from tieout.sources.source import SEVERAL_ROWS
from tieout.tables.delimited import ENCODING_ADVICE
from tieout.tables.header import find_column
from tieout.tables.rows import Row, TableRows

_NO_WIDTH = str.maketrans("", "", "\u200b\u200e\u200f\u2060\ufeff")


def find_row(table: TableRows, wanted: dict[str, Any], name: str) -> Row | None:
    """The row whose columns have the wanted values, or None. Padding around a key does not count."""
    keys = {_column(table, column, name): value for column, value in wanted.items()}
    found = list(range(len(table.rows)))
    for column, value in keys.items():
        place, written = table.columns.index(column), None if value is None else _as_seen(as_text(value))
        found = [
            index
            for index in found
            if _as_seen(table.cells[index][place]) == written or is_same_id(table.rows[index][column], value)
        ]
    if len(found) > 1:  # Keys that differ only in padding are told apart by it.
        exact = [i for i in found if all(is_same_id(table.rows[i][key], keys[key]) for key in keys)]
        if len(exact) != 1:
            raise UnavailableError(SEVERAL_ROWS)
        found = exact
    if not found:
        if table.is_assumed and not all(as_text(value).isascii() for value in keys.values()):
            raise UnavailableError(f"{name}: no row has this subject, but {ENCODING_ADVICE}")
        return None
    row = table.rows[found[0]]
    trimmed = {key: _as_seen(row[key]) for key in keys if isinstance(row[key], str) and row[key] != keys[key]}
    return Row.of(row | trimmed, is_assumed=row.is_assumed)


def _as_seen(key: str) -> str:
    """A key without what nobody can see: padding, marks of no width, and how its accents are encoded."""
    return key.strip() if key.isascii() else unicodedata.normalize("NFC", key.translate(_NO_WIDTH)).strip()


def _column(table: TableRows, column: str, name: str) -> str:
    if found := find_column(column, table.columns, name):
        return found
    advice = ENCODING_ADVICE if table.is_assumed and not "".join([column, *table.columns]).isascii() else None
    raise UnavailableError(
        f"no row has a column {column!r}; {advice or shapes.suggestion(column, table.columns)}"
    )
