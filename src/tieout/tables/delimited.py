"""CSV and TSV files: their encoding, delimiter and header, and their rows of cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO

import msgspec

from tieout.documents import encodings, files
from tieout.errors import InputError
from tieout.tables import header
from tieout.values.plurals import counted

MAX_ROW = 16 * files.MIB
ENCODING_ADVICE = (
    "the file is not Unicode, and was assumed to be Windows-1252; if it is in another encoding, set the "
    'option encoding (--encoding windows-1250 for a drill, encoding = "windows-1250" in TOML)'
)

DELIMITERS = ",;\t|"
_HEAD = files.MIB


class Layout(msgspec.Struct, frozen=True):
    """How one file is laid out. `lines_before` counts the header's line and those above it."""

    encoding: str
    delimiter: str
    space_after_delimiter: bool
    lines_before: int
    columns: list[str]
    #: Neither the file nor the user said which encoding it has.
    is_assumed: bool

    @property
    def point_is_usual(self) -> bool:
        """Spreadsheets turn to semicolons where the comma is the decimal mark."""
        return self.delimiter != ";"


def _sample(stream: BinaryIO) -> bytes:
    """The first block of a file that is more than ASCII, ending between two characters in any encoding."""
    stream.seek(0)
    while (block := stream.read(_HEAD)) and encodings.is_plain(block):
        pass
    sample = bytearray(block)
    while not sample[-2:].isascii() and len(sample) < MAX_ROW and (more := stream.read(4)):
        sample += more
    return bytes(sample)


def _encoding(stream: BinaryIO, name: str, given: str | None) -> str:
    """A file in Unicode is read as such, so one option can serve files of which only some need it."""
    sample = _sample(stream)
    found = encodings.of_table(sample)
    if found and (found != encodings.ASSUMED or not given):
        return found
    if given:
        return given
    if b"\0" in sample:
        raise InputError(f"{name}: not a text file, where CSV was expected")
    raise InputError(
        f"{name}: neither Unicode nor Windows-1252; name its encoding with the option encoding "
        '(--encoding shift_jis for a drill, encoding = "shift_jis" in TOML), or save it as UTF-8'
    )


def read_layout(
    stream: BinaryIO, name: str, expected: Collection[str] = (), given_encoding: str | None = None
) -> Layout:
    """`expected` are names that the header is known to hold."""
    encoding = _encoding(stream, name, given_encoding)
    stream.seek(0)
    head = stream.read(_HEAD).decode(encoding, "replace")
    if "\0" in head[:4096]:
        raise InputError(f"{name}: not a text file, where CSV was expected")
    lines = list(islice(io.StringIO(head, newline=""), 20 * header.SEARCHED))
    delimiters = DELIMITERS
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):  # Excel's own hint.
        delimiters, lines[0] = told[1], "\n"
    trials = [trial for delimiter in delimiters if (trial := _try_delimiter(lines, delimiter, expected))]
    if not trials:
        raise InputError(f"{name}: empty, where a table with a header was expected")
    _, delimiter, lines_before, cells = max(trials, key=lambda trial: trial[0])
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    if spaced:
        [cells] = csv.reader([lines[lines_before - 1]], delimiter=delimiter, skipinitialspace=True)
    columns = header.column_names(cells, f"{name}:{lines_before}")
    is_assumed = encoding == encodings.ASSUMED and not given_encoding
    return Layout(encoding, delimiter, spaced, lines_before, columns, is_assumed)


def _try_delimiter(
    lines: list[str], delimiter: str, expected: Collection[str]
) -> tuple[tuple[float, ...], str, int, list[str]] | None:
    """How well a delimiter fits, itself, and the last line and the cells of the header that it gives."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    reader = csv.reader(lines, delimiter=delimiter)
    numbered = [(row, reader.line_num) for row in islice(reader, header.SEARCHED)]
    rows = [row for row, _ in numbered]
    if not (found := header.read_header(rows, expected)):
        return None
    index, cells = found
    width = header.extent(cells)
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
            f"{name}: not valid {layout.encoding.removesuffix('-sig')} from line {line} on; save all of "
            "it as UTF-8, or set the option encoding"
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
