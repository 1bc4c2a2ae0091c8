"""Small workbooks of each kind. A cell is a value, or a value and its number format."""

import datetime as dt
import re
import zipfile
from functools import cache
from xml.sax.saxutils import escape

import openpyxl
import xlwt


def _parts(cell):
    return cell if isinstance(cell, tuple) else (cell, None)


def _is_error(value):
    return isinstance(value, str) and value.startswith("#")


def xlsx(path, rows):
    book = openpyxl.Workbook()
    for row, cells in enumerate(rows, 1):
        for column, (value, number_format) in enumerate(map(_parts, cells), 1):
            if value is not None:
                cell = book.active.cell(row, column, value)
                cell.number_format = number_format or cell.number_format
                if isinstance(value, float):  # openpyxl itself would round it to 16 digits.
                    cell.value, cell.data_type = repr(value), "n"
    book.save(path)
    return path


def xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    style = cache(lambda number_format: xlwt.easyxf(num_format_str=number_format))
    usual = {dt.date: "yyyy-mm-dd", dt.time: "h:mm:ss"}
    for row, cells in enumerate(rows):
        for column, (value, number_format) in enumerate(map(_parts, cells)):
            if _is_error(value):
                sheet.row(row).set_cell_error(column, {"#N/A": 0x2A, "#DIV/0!": 0x07, "#REF!": 0x17}[value])
            elif value is not None:
                sheet.write(row, column, value, style(number_format or usual.get(type(value), "General")))
    book.save(path)
    return path


def ods(path, rows):
    cells = ("".join(_ods_cell(*_parts(cell)) for cell in row) for row in rows)
    return ods_of(path, "".join(f"<table:table-row>{each}</table:table-row>" for each in cells))


def _ods_cell(value, number_format):
    shown = escape(str(value))
    if value is None:
        return "<table:table-cell/>"
    if _is_error(value):  # As LibreOffice writes one.
        typed = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
    elif isinstance(value, str):
        typed = 'office:value-type="string"'
    elif isinstance(value, bool):
        typed = f'office:value-type="boolean" office:boolean-value="{shown.lower()}"'
    elif isinstance(value, dt.date):
        typed = f'office:value-type="date" office:date-value="{value}"'
    elif isinstance(value, dt.time):
        typed = f'office:value-type="time" office:time-value="PT{value:%HH%MM%SS}"'
    elif currency := re.match(r"\[\$([A-Z]{3})\]", number_format or ""):
        typed = f'office:value-type="currency" office:currency="{currency[1]}" office:value="{value}"'
    elif (number_format or "").endswith(('"%"', r"\%")):
        typed, shown = f'office:value-type="float" office:value="{value}"', f"{shown}%"
    elif "%" in (number_format or ""):
        typed = f'office:value-type="percentage" office:value="{value}"'
    else:
        typed = f'office:value-type="float" office:value="{value}"'
        shown = shown.zfill(len(number_format)) if set(number_format or "x") == {"0"} else shown
    return f"<table:table-cell {typed}><text:p>{shown}</text:p></table:table-cell>"


def ods_of(path, rows_as_xml):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "calcext")
    )
    sheet = f'<table:table table:name="Sheet">{rows_as_xml}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {names}>{body}</office:document-content>")
    return path


KINDS = {"xlsx": xlsx, "xls": xls, "ods": ods}
