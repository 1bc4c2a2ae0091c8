"""OpenDocument's .ods files, in which one cell or row can stand for any number of copies."""

import re
from zipfile import ZipFile

from tieout.drills.tables.formats.books import marks
from tieout.drills.tables.formats.books.marks import Mark, Marks, XmlScan
from tieout.values.numbers import PER_CENT, SPACES

_CELLS = ("table-cell", "covered-table-cell")
_LONGEST_SHOWN = 64
_COST_OF_A_MARK = 4  # In cells.


def scan(archive: ZipFile, name: str) -> dict[str, Marks]:
    """The marks of each sheet. calamine loads every sheet at once, so the limits hold for all together."""
    found = _SheetScan(name)
    with archive.open("content.xml") as stream:
        found.run(stream)
    return found.sheets


class _SheetScan(XmlScan):
    def __init__(self, name: str) -> None:
        self.sheets: dict[str, Marks] = {}
        self._name = name
        self._marks: Marks = {}
        self._cells_before = self._text = 0
        self._width = self._height = 0
        self._rows = self._columns = range(0)
        self._cell: dict[str, str] | None = None
        self._shown, self._in_note = "", False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELLS:
            self._columns = _next(self._columns, attributes.get("table:number-columns-repeated"))
            self._cell, self._shown = attributes, ""
            self._spend(
                len(attributes.get("office:string-value", "")) + len(attributes.get("table:formula", ""))
            )
        elif tag == "table-row":
            self._rows = _next(self._rows, attributes.get("table:number-rows-repeated"))
            self._columns = range(0)
        elif tag == "s":  # A run of spaces.
            self._spend(int(attributes.get("text:c", 1)))
        elif tag == "annotation":
            self._in_note = True
        elif tag == "table":
            self._marks = self.sheets[attributes.get("table:name", "")] = {}
            self._cells_before += self._width * self._height
            self._width, self._height, self._rows = 0, 0, range(0)

    def text(self, text: str) -> None:
        if self._cell is not None and not self._in_note:
            self._spend(len(text))
            self._shown = (self._shown + text)[:_LONGEST_SHOWN]

    def end(self, tag: str) -> None:
        if tag == "annotation":
            self._in_note = False
        elif tag in _CELLS and self._cell is not None:
            cell, self._cell = self._cell, None
            if any(key.startswith("office:") or key == "table:formula" for key in cell):
                self._width, self._height = max(self._width, self._columns.stop), self._rows.stop
                self._spend(0)
                self._note(_mark(cell, self._shown.strip()))

    def _note(self, mark: Mark | None) -> None:
        if mark:
            marks.check_size(_COST_OF_A_MARK * len(self._rows) * len(self._columns), 0, self._name)
            for column in self._columns:
                self._marks.setdefault(column, {}).update(dict.fromkeys(self._rows, mark))

    def _spend(self, text: int) -> None:
        self._text += text * (self._rows.stop - self._rows.start) * (self._columns.stop - self._columns.start)
        marks.check_size(self._cells_before + self._width * self._height, self._text, self._name)


def _next(last: range, repeats: str | None) -> range:
    return range(last.stop, last.stop + max(1, int(repeats or 1)))


def _mark(cell: dict[str, str], shown: str) -> Mark | None:
    if cell.get("calcext:value-type") == "error" or cell.get("office:value-type") == "error":
        return marks.error(shown)
    if cell.get("office:value-type") == "float" and re.fullmatch("0[0-9][-0-9 ]*|[0-9]+(?:-[0-9]+)+", shown):
        return marks.code(re.sub("[0-9]", "0", shown))
    if cell.get("office:value-type") == "float" and shown.endswith(PER_CENT):
        return marks.in_per_cent
    if cell.get("office:value-type") == "currency":
        return marks.unit(cell.get("office:currency") or shown.strip(f"0123456789.,'()-{SPACES}"))
    return marks.unit(PER_CENT) if cell.get("office:value-type") == "percentage" else None
