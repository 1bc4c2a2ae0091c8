"""Excel's older .xls files."""

import io
import struct
from pathlib import Path

import xlrd  # type: ignore[import-untyped]

from tieout.drills.tables.formats.books import marks
from tieout.drills.tables.formats.books.marks import Marks


def scan(path: Path, name: str) -> dict[str, Marks]:
    """The marks of each sheet. Raises ValueError for a file that is no such workbook."""
    try:
        book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError, IndexError) as error:
        raise ValueError(str(error)) from error
    codes = [marks.of_format(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    sheets: dict[str, Marks] = {}
    cells = text = 0
    for sheet in book.sheets():
        found = sheets[sheet.name] = {}
        cells += sheet.nrows * sheet.ncols
        for row, row_cells in enumerate(sheet.get_rows()):
            for column, cell in enumerate(row_cells):
                if cell.ctype == xlrd.XL_CELL_TEXT:
                    text += len(cell.value)
                elif cell.ctype == xlrd.XL_CELL_ERROR:
                    found.setdefault(column, {})[row] = marks.error(xlrd.error_text_from_code.get(cell.value))
                elif cell.ctype == xlrd.XL_CELL_NUMBER and (mark := codes[cell.xf_index]):
                    found.setdefault(column, {})[row] = mark
            marks.check_size(cells, text, name)
    return sheets
