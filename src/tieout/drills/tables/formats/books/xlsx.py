"""Excel's .xlsx and .xlsm files."""

import posixpath
import re
from array import array
from collections.abc import Iterator
from functools import lru_cache
from xml.etree import ElementTree
from zipfile import ZipFile

from tieout.documents import files
from tieout.drills.tables.formats.books import marks
from tieout.drills.tables.formats.books.marks import Mark, Marks, XmlScan

_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*>\s*<(?:\w+:)?(?:[vf]|is)\b')
_SHARED_CELL = re.compile(rb't=["\']s["\'][^<>]*>(?:\s*<(?:\w+:)?v>([0-9]{1,10})<)?')
_STYLED_CELL = re.compile(rb"<(?:\w+:)?c\s(?:[^<>]*\s)?s\s*=")
_USUAL_STYLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})" s="([0-9]+)"[^<>/]*(?:/>|>\s*(<[vf]\b)?)')
_STRING_START = re.compile(rb"<(?:\w+:)?si[\s/>]")
#: Built in, so a file does not spell them. The built-in currency is that of whoever opens the file.
_PER_CENT_FORMATS = ("9", "10")
_LONGEST_TAG = 40  # On average. What a part has beyond its tags is text.


class Xlsx:
    """Looks into a sheet before calamine loads it."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        self._parts = {part.lower().replace("\\", "/"): part for part in archive.namelist()}
        self._lengths = self._string_lengths()

    def marks(self, sheet: str) -> Marks:
        """Raises InputError for a sheet past the limits."""
        part = self._sheet_part(sheet)
        has_errors = self._measure(part)
        codes = self._code_styles()
        if codes and not has_errors and (found := self._styled(part, codes)) is not None:
            return found
        scan = _CellScan(codes)
        if has_errors or codes:  # This pass is much the slower, and few sheets need it.
            with self._archive.open(part) as stream:
                scan.run(stream)
        return scan.marks

    def _styled(self, part: str, codes: dict[str, Mark]) -> Marks | None:
        """What `_CellScan` finds of styles, sooner. None unless the cells are written as Excel does."""
        if "0" in codes:  # The style of every cell that names none.
            return None
        found: Marks = {}
        for piece in self._whole_tags(part, b"row>"):
            cells = _USUAL_STYLED_CELL.findall(piece)
            if len(cells) != len(_STYLED_CELL.findall(piece)):
                return None
            for letters, row, style, filled in cells:
                if filled and (mark := codes.get(style.decode())):
                    found.setdefault(_column_number(letters.decode()) - 1, {})[int(row) - 1] = mark
        return found

    def _named(self, ending: str) -> str | None:
        return next((part for key, part in self._parts.items() if key.endswith(ending)), None)

    def _elements(self, ending: str, path: str) -> list[ElementTree.Element]:
        if not (part := self._named(ending)):
            return []
        files.check_size(self._archive.getinfo(part).file_size, f"{self._name}: {part}")
        return ElementTree.fromstring(self._archive.read(part)).findall(path)

    def _sheet_part(self, sheet: str) -> str:
        """Raises KeyError for a workbook that lacks it."""
        named = {each.get("name"): each for each in self._elements("/workbook.xml", ".//{*}sheet")}
        link = next((value for key, value in named[sheet].items() if key.endswith("}id")), None)
        targets = {
            each.get("Id"): each.attrib["Target"] for each in self._elements("/workbook.xml.rels", "*")
        }
        folder = posixpath.dirname(self._named("/workbook.xml") or "")
        target = posixpath.normpath(posixpath.join(folder, targets[link])).lstrip("/").lower()
        return self._parts.get(target) or self._parts[targets[link].lower()]

    def _whole_tags(self, part: str, closing: bytes) -> Iterator[bytes]:
        """A part in pieces that each end with a closing tag, or are very long."""
        rest = b""
        with self._archive.open(part) as stream:
            while chunk := stream.read(files.MIB):
                piece, tag, rest = (rest + chunk).rpartition(closing)
                if len(rest) > 4 * files.MIB:
                    piece, rest = piece + tag + rest, b""
                    tag = b""
                yield piece + tag
        yield rest

    def _string_lengths(self) -> "array[int]":
        """At least as many bytes as each shared string has."""
        lengths = array("Q", [0])
        if part := self._named("/sharedstrings.xml"):
            marks.check_size(0, self._archive.getinfo(part).file_size, self._name)
            for piece in self._whole_tags(part, b"si>"):
                first, *others = map(len, _STRING_START.split(piece))
                lengths[-1] += first
                lengths.extend(others)
        return lengths[1:]

    def _measure(self, part: str) -> bool:
        """Hold a sheet to the limits, and say whether it may have an error cell."""
        lengths, longest = self._lengths, max(self._lengths, default=0)
        width = height = text = 0
        has_errors = False
        for piece in self._whole_tags(part, b"row>"):
            if cells := _FILLED_CELL.findall(piece):
                letters, numbers = map(set, zip(*cells, strict=True))
                width = max(width, *(_column_number(each.decode()) for each in letters))
                height = max(height, *map(int, numbers))
            if longest:
                shared = (int(index or len(lengths)) for index in _SHARED_CELL.findall(piece))
                text += sum(lengths[index] if index < len(lengths) else longest for index in shared)
            text += max(0, len(piece) - _LONGEST_TAG * piece.count(b"<"))
            has_errors = has_errors or b'"e"' in piece or b"'e'" in piece
            marks.check_size(width * height, text, self._name)
        return has_errors

    def _code_styles(self) -> dict[str, Mark]:
        """The styles whose number format writes a code or a unit, by the index that a cell gives."""
        formats = dict.fromkeys(_PER_CENT_FORMATS, marks.of_format("0%")) | {
            each.get("numFmtId", ""): marks.of_format(each.get("formatCode", ""))
            for each in self._elements("/styles.xml", "{*}numFmts/*")
        }
        styles = self._elements("/styles.xml", "{*}cellXfs/*")
        found = {str(index): formats.get(style.get("numFmtId", "")) for index, style in enumerate(styles)}
        return {index: mark for index, mark in found.items() if mark}


class _CellScan(XmlScan):
    """A row or cell that does not say where it is follows the one before."""

    def __init__(self, codes: dict[str, Mark]) -> None:
        self.marks: Marks = {}
        self._codes = codes
        self._row = self._column = -1
        self._style = "0"
        self._is_error = self._in_value = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            place = attributes.get("r", "")
            letters = place.rstrip("0123456789")
            self._column = _column_number(letters) - 1 if letters else self._column + 1
            self._row = int(place[len(letters) :]) - 1 if letters else self._row
            self._is_error = attributes.get("t") == "e"
            self._style = attributes.get("s", "0")
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        self._in_value = tag == "v"

    def text(self, text: str) -> None:
        if self._in_value and (mark := marks.error(text) if self._is_error else self._codes.get(self._style)):
            self.marks.setdefault(self._column, {})[self._row] = mark
        self._in_value = False


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    return sum(
        (ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()))
    )
