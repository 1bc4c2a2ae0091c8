"""A workbook stores the code 00007 as the number 7. The other side shows which of the two is meant."""

from collections.abc import Iterable

from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.side import Column, Side
from tieout.tables.columns import Form
from tieout.values.numbers import UNGROUPED

#: A cell without a digit, or a number with no more than its digits.
_AS_STORED = f"[^0-9]*|[ ]*-?{UNGROUPED}(?:[.,][0-9]+)?[ ]*"


def choose(engine: Engine, side: Side, other: Side, pairs: Iterable[tuple[Column, Column]]) -> None:
    """Read a column of `side` as it is shown, wherever its counterpart has more than plain numbers."""
    chosen = [
        column
        for column, counterpart in pairs
        if column.shown
        and engine.all(f"select 1 from {other.view} where not {fits(counterpart.text, _AS_STORED)} limit 1")
    ]
    if chosen:
        cells = ", ".join(f"coalesce({column.shown}, {column.sql}) as {column.sql}" for column in chosen)
        view = engine.view(f"select * replace ({cells}) from {side.view}")
        engine.staged_rows[view], side.view = engine.staged_rows[side.view], view
    for column in chosen:
        if column.kinds <= {"integer", "float"}:  # The digest of the rules must not depend on the export.
            column.stated_form = Form("float" if "float" in column.kinds else "integer")
        column.kinds = {"text"}
