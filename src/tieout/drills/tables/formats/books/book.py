"""A workbook of any kind, as sheets of cells."""

import datetime as dt
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tieout.documents import files
from tieout.drills.tables.formats.books import ods
from tieout.drills.tables.formats.books.marks import Formatted, Marks
from tieout.drills.tables.formats.books.xlsx import Xlsx
from tieout.errors import InputError

MAX_UNPACKED = 1024 * files.MIB

_EXACT_WHOLE = 2**53
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ExpatError, ParseError)


class Sheet:
    """One sheet, held in memory."""

    def __init__(self, loaded: CalamineSheet, marks: Marks) -> None:
        self.name, self._loaded, self._marks = loaded.name, loaded, marks

    def rows(self) -> Iterator[list[Any]]:
        """From the sheet's first row, and from its first column that has a cell."""
        start, end = self._loaded.start, self._loaded.end
        if start is None or end is None:
            return
        first, last = min([start[1], *self._marks]), max([end[1], *self._marks])
        height = max([end[0], *map(max, self._marks.values())]) + 1
        before, after = [""] * (start[1] - first), [""] * (last - end[1])
        loaded: Iterator[list[Any]] = chain(self._loaded.iter_rows(), repeat([""] * (end[1] - start[1] + 1)))
        for number, cells in zip(range(height), loaded, strict=False):
            # A workbook stores 5 as 5.0, and has no null.
            row = [
                int(cell)
                if type(cell) is float and cell.is_integer() and abs(cell) <= _EXACT_WHOLE
                else (None if cell == "" else _length(cell) if type(cell) is dt.timedelta else cell)
                for cell in (*before, *cells, *after)
            ]
            for column, marks in self._marks.items():
                if number in marks:
                    row[column - first] = marks[number](row[column - first])
            yield row


def _length(length: dt.timedelta) -> Formatted:
    hours, rest = divmod(abs(length), dt.timedelta(hours=1))
    shown = f"{'-' if length.days < 0 else ''}{hours}{str(rest)[1:]}"
    return Formatted(length, shown)


class Book:
    """`marks_of` is None for a kind of workbook whose error cells cannot be seen."""

    def __init__(self, opened: CalamineWorkbook, marks_of: Callable[[str], Marks] | None) -> None:
        self._opened, self._marks_of = opened, marks_of
        self.names, self.sees_errors = opened.sheet_names, marks_of is not None
        self.visible = [
            sheet.name
            for sheet in opened.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def sheet(self, name: str) -> Sheet:
        """Raises InputError, before it is loaded, for a sheet past the limits."""
        marks = self._marks_of(name) if self._marks_of else {}
        return Sheet(self._opened.get_sheet_by_name(name), marks)


@contextmanager
def opened(path: Path, name: str) -> Iterator[Book]:
    """A sheet that was loaded within the block outlasts it."""
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(path)) if zipfile.is_zipfile(path) else None
            marks_of = _inspect(path, archive, name)
            stream = stack.enter_context(path.open("rb"))
            yield Book(stack.enter_context(CalamineWorkbook.from_filelike(stream)), marks_of)
    except InputError:
        raise
    except (*_DAMAGE, KeyError, ValueError) as error:
        raise InputError(f"{name}: not a readable workbook; it may be damaged or have a password") from error


def _inspect(path: Path, archive: zipfile.ZipFile | None, name: str) -> Callable[[str], Marks] | None:
    if archive is None:
        from tieout.drills.tables.formats.books import xls

        sheets = xls.scan(path, name)
    else:
        files.check_size(
            sum(part.file_size for part in archive.infolist()), f"{name}, unpacked", MAX_UNPACKED
        )
        parts = archive.namelist()
        if any(part.endswith("workbook.bin") for part in parts):
            return None
        if "content.xml" not in parts:
            return Xlsx(archive, name).marks
        sheets = ods.scan(archive, name)
    return lambda sheet: sheets.get(sheet, {})
