"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tieout.documents import shapes
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.formats.books import book as books
from tieout.drills.tables.formats.books.book import Book, Sheet
from tieout.drills.tables.formats.books.marks import ErrorCell, Formatted, WithUnit
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables import header

_SHOWN_DIGITS = 15


def read(engine: Engine, path: Path, name: str, source: File, key: Collection[str]) -> Side:
    with books.opened(path, name) as book:
        sheet = _choose(book, name, source.sheet, key)
    if not book.sees_errors:
        engine.watcher.warn(
            f"{name}: in an .xlsb file, an error such as #N/A reads as empty; save it as .xlsx"
        )
    name = f"{name} (sheet {sheet.name!r})"
    if not (found := header.read_header(_top(sheet), key)):
        raise InputError(f"{name}: empty, where a table with a header was expected")
    index, cells = found
    titles = header.column_names(cells, f"{name}: row {index + 1}")
    columns = {title: Column(f"c{place}", set()) for place, title in enumerate(titles)}

    def parts() -> Iterator[staging.Batch]:
        for rows in staging.batches(_body(sheet, name, index + 1, len(titles))):
            by_column = zip(columns.values(), zip(*rows, strict=True), strict=False)
            yield {sql: texts for column, cells in by_column for sql, texts in _spell(column, cells).items()}

    names = (sql for column in columns.values() for sql in (column.sql, column.shown) if sql)
    return Side(
        name=name,
        view=staging.stage(engine, parts(), names),
        columns=columns,
        conventions=source.conventions,
        untyped=True,
        point_is_usual=not source.own,
        sheet=sheet.name,
        lines_above_header=index,
    )


def _spell(column: Column, cells: Sequence[Any]) -> staging.Batch:
    """The cells as they are stored, and apart from them the text of those that are shown otherwise."""
    types = set(map(type, cells))
    stored = cells
    if is_marked := types & {ErrorCell, Formatted, WithUnit}:
        stored = [
            None if type(c) is ErrorCell else c.stored if isinstance(c, Formatted) else c for c in cells
        ]
    if types & {float, WithUnit} and not column.has_hidden_digits:
        column.has_hidden_digits = any(type(c) is float and len(repr(c)) > _SHOWN_DIGITS for c in stored)
    if not is_marked:
        return {column.sql: staging.spell_all(column, cells)}
    texts = zip(cells, staging.spell_all(column, stored), strict=True)
    batch = {column.sql: [str(cell) if type(cell) is ErrorCell else text for cell, text in texts]}
    if types & {Formatted, WithUnit}:
        column.shows_codes |= Formatted in types
        column.shown = f"shown_{column.sql}"
        batch[column.shown] = [cell.shown if isinstance(cell, Formatted) else None for cell in cells]
    return batch


def _choose(book: Book, name: str, wanted: str | None, key: Collection[str]) -> Sheet:
    """The sheet that is named, or else the only visible one that has the key."""
    if wanted is not None:
        found = header.find_column(wanted, book.names, name)
        if found is None:
            raise InputError(f"{name}: has no sheet {wanted!r}; {shapes.suggestion(wanted, book.names)}")
        return book.sheet(found)
    visible = book.visible
    if len(visible) > 1:
        tops = {title: _top(book.sheet(title)) for title in visible}
        visible = [
            title for title, top in tops.items() if any(header.holds(row, key) for row in top)
        ] or visible
    if len(visible) != 1:
        choices = ", ".join(map(repr, visible or book.names))
        raise InputError(
            f"{name}: the table could be on any of the sheets {choices:.300}; name one with --sheet"
        )
    return book.sheet(visible[0])


def _words(row: list[Any]) -> Iterator[str]:
    return ("" if cell is None else str(cell) for cell in row)


def _top(sheet: Sheet) -> list[list[str]]:
    return [list(_words(row)) for row in islice(sheet.rows(), header.SEARCHED)]


def _body(sheet: Sheet, name: str, start: int, width: int) -> Iterator[list[Any]]:
    for number, row in enumerate(islice(sheet.rows(), start, None), start + 1):
        if len(row) > width and not header.is_blank(_words(row[width:])):
            raise InputError(f"{name}: row {number} has a cell beyond the header's last column")
        if any(map(str.strip, _words(row))):
            yield row
