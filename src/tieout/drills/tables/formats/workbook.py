"""One sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tieout.documents import files, shapes
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables import header

#: A sheet is held in memory whole, as the rectangle from its first cell to its last.
MAX_CELLS = 20_000_000
MAX_UNPACKED = 1024 * files.MIB

_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*><(?:\w+:)?(?:[vf]|is)\b')
_EXACT_WHOLE = 2**53


def read(engine: Engine, path: Path, name: str, source: File, key: Collection[str]) -> Side:
    try:
        _check_size(path, name)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet = _choose(book, name, source.sheet, key)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name}: not a readable workbook; it may be damaged or have a password") from error
    name, top = f"{name} (sheet {sheet.name!r})", _top(sheet)
    index = header.find_header(top, key)
    if index is None:
        raise InputError(f"{name}: empty, where a table with a header was expected")
    titles = header.column_names(top[index], f"{name}: row {index + 1}")
    columns = {title: Column(f"c{place}", set()) for place, title in enumerate(titles)}
    parts = (
        {
            column.sql: staging.spell_all(column, cells)
            for column, cells in zip(columns.values(), zip(*rows, strict=True), strict=False)
        }
        for rows in staging.batches(_body(sheet, name, index + 1, len(titles)))
    )
    return Side(
        name=name,
        view=staging.stage(engine, parts, [column.sql for column in columns.values()]),
        columns=columns,
        conventions=source.conventions,
        untyped=True,
        point_is_usual=not source.own,
        sheet=sheet.name,
        lines_above_header=index,
    )


def _choose(book: CalamineWorkbook, name: str, wanted: str | None, key: Collection[str]) -> CalamineSheet:
    """The sheet that is named, or else the only visible one that has the key."""
    if wanted is not None:
        found = header.find_column(wanted, book.sheet_names, name)
        if found is None:
            raise InputError(
                f"{name}: has no sheet {wanted!r}; {shapes.suggestion(wanted, book.sheet_names)}"
            )
        return book.get_sheet_by_name(found)
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(visible) > 1:
        tops = {title: _top(book.get_sheet_by_name(title)) for title in visible}
        visible = [
            title for title, top in tops.items() if any(header.holds(row, key) for row in top)
        ] or visible
    if len(visible) != 1:
        choices = ", ".join(map(repr, visible or book.sheet_names))
        raise InputError(
            f"{name}: the table could be on any of the sheets {choices:.300}; name one with --sheet"
        )
    return book.get_sheet_by_name(visible[0])


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """A workbook stores 5 as 5.0, and has no null."""
    for row in sheet.iter_rows() if sheet.start is not None else ():
        yield [
            int(cell)
            if type(cell) is float and cell.is_integer() and abs(cell) <= _EXACT_WHOLE
            else (None if cell == "" else cell)
            for cell in row
        ]


def _words(row: list[Any]) -> Iterator[str]:
    return ("" if cell is None else str(cell) for cell in row)


def _top(sheet: CalamineSheet) -> list[list[str]]:
    return [list(_words(row)) for row in islice(_rows(sheet), header.SEARCHED)]


def _body(sheet: CalamineSheet, name: str, start: int, width: int) -> Iterator[list[Any]]:
    for number, row in enumerate(islice(_rows(sheet), start, None), start + 1):
        if len(row) > width and not header.is_blank(_words(row[width:])):
            raise InputError(f"{name}: row {number} has a cell beyond the header's last column")
        if any(map(str.strip, _words(row))):
            yield row


def _check_size(path: Path, name: str) -> None:
    """A small file can unpack to gigabytes, or have two cells so far apart that no memory holds the rest."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        files.check_size(
            sum(part.file_size for part in archive.infolist()), f"{name}, unpacked", MAX_UNPACKED
        )
        for part in archive.namelist():
            if "worksheets/" in part and _span(archive, part) > MAX_CELLS:
                raise InputError(
                    f"{name}: a sheet spans more than {MAX_CELLS:,} cells, which is the limit; save it as CSV"
                )


def _span(archive: zipfile.ZipFile, part: str) -> int:
    width = height = 0
    with archive.open(part) as stream:
        tail = b""
        while chunk := stream.read(files.MIB):
            if cells := _FILLED_CELL.findall(tail + chunk):
                letters, numbers = map(set, zip(*cells, strict=True))
                width, height = max(width, *map(_column_number, letters)), max(height, *map(int, numbers))
            tail = chunk[-200:]
    return width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
