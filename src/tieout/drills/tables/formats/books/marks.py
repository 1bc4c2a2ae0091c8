"""The cells of a sheet that are more than their stored value, and the limits that a sheet must keep to."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import IO, Any
from xml.parsers import expat

import msgspec

from tieout.documents import files
from tieout.errors import InputError
from tieout.values.numbers import MASK, PER_CENT, SPACES, Quantity, mask_units

#: A sheet is held in memory whole, as the rectangle up to its last cell, with a copy of each cell's text.
MAX_CELLS = 20_000_000
MAX_TEXT = 256 * files.MIB

#: Turns the value that calamine gives for a cell into the cell.
Mark = Callable[[Any], Any]
#: By column and then by row, both counted from 0.
Marks = dict[int, dict[int, Mark]]

_CODE_FORMAT = re.compile(r'(?:0|[- ()]|\\.|"[^"0]*")+')
#: As Excel formats telephone numbers and postal codes: one layout for the short ones, and one for the rest.
_BY_LENGTH = re.compile(r"\[<=(9{1,15})\]([^;]*);([^;]*)")
#: In a format: quoted text, an escaped character, a currency and locale, what shows nothing, or a character.
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].|(General|.)', re.IGNORECASE)


class ErrorCell(str):
    """Such as #N/A. It is a value, but says nothing of its column's type."""

    __slots__ = ()


class Formatted(msgspec.Struct, frozen=True):
    """A number that the sheet shows, and exports, as a code or a length of time: 7 as 00007."""

    stored: Any
    shown: str

    def __str__(self) -> str:
        return self.shown


class WithUnit(Formatted, frozen=True):
    """A number whose format gives it a currency or a per cent sign. `shown` has all the stored digits."""


@lru_cache(maxsize=64)
def error(text: str) -> Mark:
    """The mark of an error cell."""
    return lambda _: ErrorCell(text or "#N/A")


@lru_cache(maxsize=256)
def code(number_format: str) -> Mark | None:
    """The mark for a format of zeros and fixed text, such as 00000 or 000-00-0000. None for any other."""
    if by_length := _BY_LENGTH.fullmatch(number_format):
        short, long = (code(section.replace("#", "0")) for section in by_length.groups()[1:])
        if short and long:
            most = int(by_length[1])
            return lambda value: (short if type(value) is int and value <= most else long)(value)
    first = number_format.split(";")[0]
    if first.count("0") < 2 or not _CODE_FORMAT.fullmatch(first):
        return None
    fixed = re.sub(r'\\(.)|"', r"\1", first).split("0")

    def mark(value: Any) -> Any:
        if type(value) is not int or value < 0:
            return value
        digits = str(value).zfill(len(fixed) - 1)
        surplus = len(digits) - len(fixed) + 2  # The first zero takes the digits that have no other.
        places = [digits[:surplus], *digits[surplus:], ""]
        return Formatted(value, "".join(text + place for text, place in zip(fixed, places, strict=True)))

    return mark


@lru_cache(maxsize=256)
def of_format(number_format: str) -> Mark | None:
    """The mark for a number format that writes a code or a unit. None for any other."""
    texts = [""]  # What stands between the places for digits.
    for quoted, escaped, currency, other in _FORMAT_PART.findall(number_format):
        if other == ";":
            break
        if other == PER_CENT:
            return unit(PER_CENT)
        if other.lower() in ("0", "#", "?", "general"):
            texts.append("")
        else:
            texts[-1] += quoted + escaped + currency + other
    edges = (text.strip(f"{SPACES}()-+") for text in (texts[0], texts[-1].lstrip(".,")))
    units = (in_per_cent if edge == PER_CENT else unit(edge) for edge in edges)
    return code(number_format) or next(filter(None, units), None)


@lru_cache(maxsize=256)
def unit(sign: str) -> Mark | None:
    """The mark of a number with this currency or per cent sign. None if it is neither."""
    if sign != PER_CENT and mask_units(f"{sign} 1")[0] != f"{MASK} 1":
        return None

    def mark(value: Any) -> Any:
        return WithUnit(value, Quantity(repr(value), sign).text) if _is_number(value) else value

    return mark


def in_per_cent(value: Any) -> Any:
    """A per cent sign in quotes does not scale the number: 5 is shown, and exported, as 5%."""
    return WithUnit(value, f"{Quantity(repr(value)):f}{PER_CENT}") if _is_number(value) else value


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def check_size(cells: int, text: int, name: str) -> None:
    """A small file can repeat one long text, or have two cells so far apart that no memory holds the rest."""
    if cells > MAX_CELLS:
        raise InputError(
            f"{name}: a sheet spans more than {MAX_CELLS:,} cells, which is the limit; save it as CSV"
        )
    if text > MAX_TEXT:
        raise InputError(
            f"{name}: its cells hold more than {MAX_TEXT // files.MIB} MiB of text, which is the limit; "
            "save it as CSV"
        )


class XmlScan:
    """One pass over a part of a workbook. Subclasses hear of elements by their local names."""

    def run(self, stream: IO[bytes]) -> None:
        """Raises ExpatError for a part that is not XML."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = lambda tag, attributes: self.start(_local(tag), attributes)
        parser.EndElementHandler = lambda tag: self.end(_local(tag))
        parser.CharacterDataHandler = self.text
        parser.ParseFile(stream)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """An element opens. Its attributes keep their prefixes."""

    def end(self, tag: str) -> None:
        """An element closes."""

    def text(self, text: str) -> None:
        """Some text inside an element."""


@lru_cache(maxsize=256)
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]
