"""Which row of a table is its header, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from tieout.errors import InputError
from tieout.values.spellings import Spelling, spelling_of

#: How many rows from the top are searched for the header.
SEARCHED = 100
MAX_COLUMNS = 2000


def column_key(name: str) -> str:
    """A column's name without case, spaces or underscores, so that `Order ID` is `order_id`."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_column(name: str, columns: Collection[str], table: str) -> str | None:
    """The column with this very name, or else the only one that has it but for case and spaces."""
    if name in columns:
        return name
    key = column_key(name)
    alike = [column for column in columns if column_key(column) == key]
    if len(alike) > 1:
        raise InputError(f"{table}: {name!r} could be the column {alike[0]!r} or {alike[1]!r}; rename one")
    return alike[0] if alike else None


def is_blank(row: Iterable[str]) -> bool:
    """Whether a row has nothing but white space."""
    return not "".join(row).strip()


def extent(row: Sequence[str]) -> int:
    """How many cells there are up to the last that is filled."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def holds(row: Sequence[str], names: Collection[str]) -> bool:
    """Whether there are `names`, and the row has them all, apart from case and spacing."""
    return bool(names) and set(map(column_key, names)) <= set(map(column_key, row))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str] = ()) -> int | None:
    """The index of the header among a table's first rows, or None if all are blank.

    It is the first row with the `expected` names. Failing that, titles are passed over: rows of one cell,
    and narrow rows that a blank row sets apart from the table.
    """
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not filled:
        return None
    if named := [index for index in filled if holds(rows[index], expected)]:
        return named[0]
    extents = Counter(extent(rows[index]) for index in reversed(filled))
    [(usual, _)] = extents.most_common(1)
    wide = next(index for index in filled if extent(rows[index]) >= usual)
    start = max((index for index in range(wide) if index not in filled), default=0)
    header = next((index for index in filled if index >= start and extent(rows[index]) > 1), wide)
    is_words = any(spelling_of(cell) is Spelling.TEXT for cell in rows[header])
    return header if is_words and usual > 1 else filled[0]


def read_header(
    rows: Sequence[Sequence[str]], expected: Collection[str] = ()
) -> tuple[int, list[str]] | None:
    """The index of the header's last row, and its cells. A header of two rows gives one name for each column.

    The upper row names groups of columns, as merged cells do, and leaves the rest of each group blank.
    """
    index = find_header(rows, expected)
    if index is None:
        return None
    cells = list(rows[index])
    if index + 1 < len(rows) and _is_lower_row(cells, rows[index + 1], expected):
        return index + 1, _joined(cells, rows[index + 1])
    repeats = any(count > 1 for name, count in Counter(map(str.strip, cells)).items() if name)
    return index, _joined(rows[index - 1], cells) if index and repeats else cells


def _is_lower_row(upper: Sequence[str], lower: Sequence[str], expected: Collection[str]) -> bool:
    """Whether a row is all names, fills each gap in the row above, and has nothing where the key would be."""
    pairs = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    pairs = pairs[: max(extent(upper), extent(lower))]
    keys = set(map(column_key, expected))
    under_key = [below for above, below in pairs if column_key(above) in keys]
    return (
        bool(under_key)
        and not any(under_key)
        and not all(above for above, _ in pairs)
        and all(spelling_of(below) is Spelling.TEXT if below else above for above, below in pairs)
    )


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """The lower names, or the upper where there is none. A name that repeats follows that of its group."""
    counts, group, names = Counter(map(str.strip, lower)), "", []
    for above, below in zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue=""):
        group = above or group
        names.append(f"{group} {below}" if below and counts[below] > 1 else below or above)
    return names


def column_names(header: Sequence[str], place: str) -> list[str]:
    """The names in a header row, trimmed. A column without a name is called by its number."""
    cells = header[: extent(header)]
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{place}: more than {MAX_COLUMNS} columns, which is the limit")
    names = [cell.strip().strip("\ufeff") or f"column {number}" for number, cell in enumerate(cells, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: the header has the column {name[:80]!r} {count} times")
    return names
