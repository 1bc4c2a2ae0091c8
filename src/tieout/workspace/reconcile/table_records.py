"""A record that is a table's row: its header has no fixed case, and its encoding may be assumed."""

import re
from collections.abc import Iterable
from typing import Any

from tieout.documents.encodings import ASSUMED
from tieout.scoring import doubts
from tieout.scoring.result import Field, Reason, Score, UncheckedError
from tieout.scoring.rules import Node
from tieout.tables.delimited import ENCODING_ADVICE
from tieout.tables.header import column_key
from tieout.tables.rows import Row


def _rows(record: object) -> list[Row]:
    rows: list[Any] = record if isinstance(record, list) else [record]
    return rows if rows and isinstance(rows[0], Row) else []


def with_claimed_names(record: object, state: Any, rules: Node) -> object:
    """A row, or a list of rows, with each column named as the profile or else the claim names it.

    The evidence holds the record so renamed, and so recomputes without knowing of tables.
    """
    if not (rows := _rows(record)):
        return record
    is_list = isinstance(record, list)
    items = state if is_list and isinstance(state, list) else [state]
    claimed = dict.fromkeys(key for item in items if isinstance(item, dict) for key in item)
    profiled = [*rules.item.keys, *rules.key] if is_list else rules.keys
    names = _names(rows[0], profiled, claimed)
    renamed = [{names.get(column, column): value for column, value in row.items()} for row in rows]
    return renamed if is_list else renamed[0]


def _names(row: Row, profiled: Iterable[str], claimed: dict[str, None]) -> dict[str, str]:
    alike: dict[str, list[str]] = {}
    for column in row:
        alike.setdefault(_words(column), []).append(column)
    names: dict[str, str] = {}
    for name in (*profiled, *sorted(claimed, key=lambda name: name not in row)):
        columns = [name] if name in row else alike.get(_words(name), [])
        columns = [column for column in columns if column_key(column) == column_key(name)] or columns
        if len(columns) > 1:
            raise UncheckedError(f"{name!r} could be the column {columns[0]!r} or {columns[1]!r}; rename one")
        taken = names.setdefault(columns[0], name) if columns else name
        if taken != name and name in claimed and taken not in claimed:
            raise UncheckedError(
                f"the claim says {name!r} and the profile {taken!r} for the same column, so the profile's "
                "rule would not reach the field; spell them alike"
            )
    return names


def _words(name: str) -> str:
    """A hyphen between two words is spacing too, so that `E-Mail` is `email`."""
    return column_key(re.sub(r"(?<=\w)-(?=[^\W\d])", "", name))


def is_encoding_assumed(record: object) -> bool:
    """Whether the record comes from a file that does not show its encoding."""
    rows = _rows(record)
    return bool(rows) and rows[0].is_assumed


def encoding_warnings(result: Score) -> list[str]:
    """For such a record. Raises UncheckedError where another encoding could make the result right."""
    if not result.score:
        return []
    beyond_ascii = [field for field in result.wrong if not f"{field.path}{field.record}".isascii()]
    paths = {field.path for field in beyond_ascii if _may_be_misread(field)}
    if doubts.deciding(result, lambda field: field.path in paths):
        raise UncheckedError(f"{min(paths)} differs, but {ENCODING_ADVICE}")
    return [f"text outside ASCII differs, and {ENCODING_ADVICE}"] if beyond_ascii else []


def _may_be_misread(field: Field) -> bool:
    if field.reason is Reason.NOT_IN_RECORD:
        return not field.path.isascii()
    claim, record = str(field.claim), str(field.record)
    if claim.isascii() or record.isascii():
        return False
    said, found = _ascii_part(claim), _ascii_part(record)
    if claim.encode(ASSUMED, "ignore").decode(ASSUMED) == claim:
        return said == found
    # In Shift JIS, GBK and Big5 the second byte of a character may look like ASCII.
    surely_ascii = _ascii_part(re.sub(r"[^ -~]+[0-9@-~]", "", record))
    return _is_within(surely_ascii, said) and _is_within(said, found)


def _is_within(part: str, whole: str) -> bool:
    """Whether `whole` has the characters of `part` in their order."""
    rest = iter(whole)
    return all(character in rest for character in part)


def _ascii_part(text: str) -> str:
    return re.sub(r"[^!-~]", "", text).lower()
