"""CSV and TSV files: their encoding, delimiter and header, and their rows of cells."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO

import msgspec

from tieout.documents import files
from tieout.errors import InputError
from tieout.tables import header
from tieout.values.plurals import counted

MAX_ROW = 16 * files.MIB

_DELIMITERS = ",;\t|"
_HEAD = files.MIB


class Layout(msgspec.Struct, frozen=True):
    """How one file is laid out. `lines_before` counts the header's line and those above it."""

    encoding: str
    delimiter: str
    space_after_delimiter: bool
    lines_before: int
    columns: list[str]

    @property
    def point_is_usual(self) -> bool:
        """Spreadsheets turn to semicolons where the comma is the decimal mark."""
        return self.delimiter != ";"


def detect_encoding(stream: BinaryIO, name: str) -> str:
    """What the file's first bytes say; else UTF-8 if all of it is that, and Windows-1252 if none is."""
    stream.seek(0)
    encoding = files.detect_encoding(stream.read(4))
    if encoding != "utf-8":
        return encoding
    stream.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    valid = invalid = False
    while chunk := stream.read(files.MIB):
        if not chunk.isascii() or decoder.getstate()[0]:
            text = decoder.decode(chunk)
            valid = valid or re.search("[\x80-\ud7ff\ue000-\U0010ffff]", text) is not None
            invalid = invalid or re.search("[\udc80-\udcff]", text) is not None
    invalid = invalid or bool(decoder.getstate()[0])
    if valid and invalid:
        raise InputError(f"{name}: part of it is UTF-8 and part is not; save it as UTF-8")
    return "cp1252" if invalid else "utf-8"


def read_layout(stream: BinaryIO, name: str, expected: Collection[str] = ()) -> Layout:
    """`expected` are names that the header is known to hold."""
    stream.seek(0)
    head = stream.read(_HEAD)
    if b"\0" in head[:4096] and not files.detect_encoding(head[:4]).startswith(("utf-16", "utf-32")):
        raise InputError(f"{name}: not a text file, where CSV was expected")
    encoding = detect_encoding(stream, name)
    lines = list(islice(io.StringIO(head.decode(encoding, "replace"), newline=""), 20 * header.SEARCHED))
    delimiters = _DELIMITERS
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):  # Excel's own hint.
        delimiters, lines[0] = told[1], "\n"
    trials = [trial for delimiter in delimiters if (trial := _try_delimiter(lines, delimiter, expected))]
    if not trials:
        raise InputError(f"{name}: empty, where a table with a header was expected")
    _, delimiter, lines_before, cells = max(trials, key=lambda trial: trial[0])
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    if spaced:
        [cells] = csv.reader([lines[lines_before - 1]], delimiter=delimiter, skipinitialspace=True)
    return Layout(
        encoding, delimiter, spaced, lines_before, header.column_names(cells, f"{name}:{lines_before}")
    )


def _try_delimiter(
    lines: list[str], delimiter: str, expected: Collection[str]
) -> tuple[tuple[float, ...], str, int, list[str]] | None:
    """How well a delimiter fits, itself, and the last line and the cells of the header that it gives."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    reader = csv.reader(lines, delimiter=delimiter)
    numbered = [(row, reader.line_num) for row in islice(reader, header.SEARCHED)]
    rows = [row for row, _ in numbered]
    index = header.find_header(rows, expected)
    if index is None:
        return None
    cells, width = rows[index], header.extent(rows[index])
    body = [row for row in rows[index:] if not header.is_blank(row)]
    even = sum(header.extent(row) <= width <= len(row) for row in body) / len(body)
    fit = header.holds(cells, expected), width > 1, even, -index, width
    return fit, delimiter, numbered[index][1], cells


def read_cells(stream: BinaryIO, name: str, layout: Layout) -> Iterator[list[str]]:
    """Every row below the header that is not blank, with one cell for each column."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, layout.encoding, newline="")
    lines = iter(lambda: text.readline(MAX_ROW), "")
    reader = csv.reader(
        islice(lines, layout.lines_before, None),
        delimiter=layout.delimiter,
        skipinitialspace=layout.space_after_delimiter,
        strict=True,
    )
    width, line = len(layout.columns), layout.lines_before + 1
    try:
        for row in reader:
            if not header.is_blank(row):
                if len(row) != width and not header.extent(row) <= width < len(row):
                    raise InputError(f"{name}:{line}: {_uneven(len(row), width, layout.delimiter)}")
                yield row[:width]
            line = layout.lines_before + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}:{line}: {_malformed(str(error))}") from error
    except UnicodeError as error:
        raise InputError(
            f"{name}: not valid {layout.encoding} from line {line} on; save it as UTF-8"
        ) from error
    finally:
        if not stream.closed:
            text.detach()


def _uneven(cells: int, width: int, delimiter: str) -> str:
    advice = (
        f"a cell that holds {delimiter!r} needs quotes"
        if cells > width
        else "it is not clear which are missing"
    )
    return f"the row has {counted(cells, 'cell')} and the header {width}; {advice}"


def _malformed(cause: str) -> str:
    if "field limit" in cause:
        return f"a cell is longer than the limit of {MAX_ROW // files.MIB} MiB, or a quote is never closed"
    if "end of data" in cause:
        return "a quote is never closed, or the file is cut off"
    return 'text follows a closing quote; a quote inside a cell is written twice, as in "5"" disk"'
