"""A CSV or TSV file as plain values, for tables that fit in memory. Drills read it by the same rules."""

import io
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, partial
from typing import Any

import msgspec

from tieout.documents import files
from tieout.tables import columns, delimited
from tieout.tables.columns import Census, Conventions, Form
from tieout.values.spellings import PADDING, Spelling, spelling_of

MAX_BYTES = 64 * files.MIB
#: In two digits these are the 1900s to a spreadsheet, so such a date is left for scoring to doubt.
_OF_EITHER_CENTURY = frozenset(map(str, range(2030, 2069)))


class Row(dict[str, Any]):
    """A row's values by the names in the header. Those names may be written in another case or spacing."""

    #: Whether the file's encoding was assumed, so that any letter outside ASCII may be misread.
    is_assumed: bool = False

    @classmethod
    def of(cls, values: Mapping[str, Any], *, is_assumed: bool) -> "Row":
        """A row of a file whose encoding was or was not assumed."""
        row = cls(values)
        row.is_assumed = is_assumed
        return row


class TableRows(msgspec.Struct, frozen=True):
    """`cells` has each of the `rows` as the file writes it."""

    columns: list[str]
    rows: list[Row]
    cells: list[list[str]]
    is_assumed: bool


def read_rows(path: files.StrPath, given: Conventions, expected: Collection[str] = ()) -> TableRows:
    """Each row typed by whole column. Dates come as ISO text. `expected` are names that the header holds."""
    name = files.display_name(path)
    stream = io.BytesIO(files.read_bytes(path, MAX_BYTES))
    layout = delimited.read_layout(stream, name, expected, given.encoding)
    cells = list(delimited.read_cells(stream, name, layout))
    by_column = {column: [row[place] for row in cells] for place, column in enumerate(layout.columns)}
    forms = _forms(by_column, given, name, point_is_usual=layout.point_is_usual and not given.decimal)
    readers = [cache(partial(_read, form)) for form in forms.values()]
    rows = [
        Row.of(
            {column: read(cell) for column, read, cell in zip(forms, readers, row, strict=True)},
            is_assumed=layout.is_assumed,
        )
        for row in cells
    ]
    return TableRows(layout.columns, rows, cells, layout.is_assumed)


def _read(form: Form, cell: str) -> Any:
    if form.kind == "time":  # A policy may hold it against text. Scoring reads it by value.
        return cell or None
    value = form.read(cell)
    is_date = value is not None and form.kind in ("date", "timestamp")
    return cell if is_date and value[:4] in _OF_EITHER_CENTURY and value[:4] not in cell else value


def _forms(
    by_column: Mapping[str, list[str]], given: Conventions, name: str, *, point_is_usual: bool
) -> dict[str, Form]:
    censuses = {column: _census(cells) for column, cells in by_column.items()}
    return columns.choose_forms(censuses, given, name, point_is_usual=point_is_usual)


def _census(cells: list[str]) -> Census:
    """A row of units or a note must not turn a column's amounts into text, which a true claim fails."""
    census = columns.take_census(cells, until_text=True)
    if Spelling.TEXT not in census:
        return census
    counts = Counter(cell for cell in cells if cell.strip(PADDING))
    values, words, filled = [], 0, counts.total()
    for cell, count in counts.items():
        if spelling_of(cell) is not Spelling.TEXT:
            values.append(cell)
        elif not columns.are_few(words := words + count, filled) or re.fullmatch(columns.CODE, cell):
            return census
    whole = columns.take_census(values) | {Spelling.TEXT: census[Spelling.TEXT]}
    return columns.without_strays(whole) if columns.may_have_strays(whole) else census
