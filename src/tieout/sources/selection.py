"""Picks a subject's record out of a whole document or table."""

from typing import Any

from tieout.documents import pointers
from tieout.errors import UnavailableError
from tieout.scoring.matching import as_text, number
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.source import SEVERAL_ROWS, Subject, fill, parameter
from tieout.values.numbers import Quantity


def select(document: Any, spec: SourceSpec, subject: Subject) -> object | None:
    """Follow `at`, then pick the row that `where` names; by default, the row that equals the subject."""
    for part in pointers.parts(spec.at or ""):
        key = fill(part, subject, str)
        try:
            document = document[pointers.step(document, key)]
        except LookupError:
            # A subject can be absent only from a collection; any other gap means the source changed shape.
            if key != part and isinstance(document, dict | list):
                return None
            raise UnavailableError(f"the document has no {part!r} where {spec.at} points") from None
    if isinstance(document, list) and (wanted := wanted_cells(spec, subject)):
        return _row(document, wanted)
    if spec.where:
        raise UnavailableError("where needs a list of rows; point at one with at")
    if document is None and not _is_placed(spec):
        raise UnavailableError("the document is null")
    record: object = document
    return record


def wanted_cells(spec: SourceSpec, subject: Subject) -> dict[str, Any]:
    """The value that each column of the subject's row must have. Empty if the subject picks no row."""
    where = spec.where or ({} if _is_placed(spec) else {name: name for name in subject})
    return {column: parameter(subject, name) for column, name in where.items()}


def _is_placed(spec: SourceSpec) -> bool:
    return "{" in (spec.at or "") + (spec.path or "")


def _row(rows: list[Any], wanted: dict[str, Any]) -> object | None:
    for column, value in wanted.items():
        if rows and not any(isinstance(row, dict) and column in row for row in rows):
            raise UnavailableError(f"no row has a column {column!r}")
        rows = [
            row for row in rows if isinstance(row, dict) and column in row and is_same_id(row[column], value)
        ]
    if len(rows) > 1:
        raise UnavailableError(SEVERAL_ROWS)
    return rows[0] if rows else None


def is_same_id(cell: object, value: object) -> bool:
    """Ids are exact, but 7 and "7" are one id: a CSV file cannot say which it holds."""
    if cell is None or value is None:
        return cell is value
    if (type(cell) is Quantity and str(cell) == value) or as_text(cell) == as_text(value):
        return True
    are_text = isinstance(cell, str) or isinstance(value, str)
    return not are_text and number(cell) is not None and number(cell) == number(value)
