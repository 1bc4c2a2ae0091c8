"""The rows and fields at fault, as a CSV file that is safe to open in a spreadsheet."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from tieout.documents import files

_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+@＝＋－＠-]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:[.,][0-9]+)?")


class Difference(NamedTuple):
    dimension: str
    problem: Literal["missing", "extra", "invalid"]
    key: str
    reason: str
    field: str | None = None
    baseline: str | None = None
    export: str | None = None


Record = Callable[[Iterable[Difference]], None]


@contextmanager
def writing(path: files.StrPath) -> Iterator[Record]:
    """The file appears once the block ends well. Its byte order mark tells Excel that it is UTF-8."""
    with files.write_atomically(path, private=True) as stream:
        text = codecs.getwriter("utf-8-sig")(stream, "backslashreplace")
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        writer.writerow(Difference._fields)
        yield lambda differences: writer.writerows(map(_inert, row) for row in differences)


def _inert(cell: str | None) -> str | None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{cell}" if cell and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
