"""A CSV or TSV file as plain values, for tables that fit in memory."""

import io
from functools import cache
from typing import Any

from tieout.documents import files, shapes
from tieout.tables import columns, delimited
from tieout.tables.header import column_key

__all__ = ["column_key", "read_rows"]

MAX_BYTES = 64 * files.MIB


def read_rows(
    path: files.StrPath, *, decimal: str | None = None, dates: str | None = None
) -> list[dict[str, Any]]:
    """Each row by the names in the header, typed by whole column. Dates and times come as ISO text.

    `decimal` ("point" or "comma") and `dates` ("dmy" or "mdy") settle what a column leaves open.
    """
    name = files.display_name(path)
    given = shapes.convert({"decimal": decimal, "dates": dates}, columns.Conventions, name)
    stream = io.BytesIO(files.read_bytes(path, MAX_BYTES))
    layout = delimited.read_layout(stream, name)
    rows = list(delimited.read_cells(stream, name, layout))
    censuses = {
        column: columns.take_census(row[place] for row in rows) for place, column in enumerate(layout.columns)
    }
    forms = columns.choose_forms(censuses, given, name, point_is_usual=layout.point_is_usual and not decimal)
    readers = [(column, cache(form.read)) for column, form in forms.items()]
    return [{column: read(cell) for (column, read), cell in zip(readers, row, strict=True)} for row in rows]
