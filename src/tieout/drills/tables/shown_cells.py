"""A workbook stores the code 00007 or ¥7 as the number 7. The other side shows which is meant."""

from collections.abc import Iterable

from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.side import Column, Side
from tieout.tables.columns import Form
from tieout.values import currencies
from tieout.values.numbers import UNGROUPED
from tieout.values.spellings import Spelling

#: A cell without a digit, or a number with no more than its digits.
_AS_STORED = f"[^0-9]*|[ ]*-?{UNGROUPED}(?:[.,][0-9]+)?[ ]*"
_WITH_A_UNIT = f"[^0-9]*(?:{currencies.UNIT}|R).*[0-9].*|.*[0-9][^0-9]*(?:{currencies.UNIT}|%)[^0-9]*"
#: What numbers with units may have, where no census is taken of them.
_SPELLINGS = frozenset({Spelling.WHOLE, Spelling.POINT, Spelling.UNCOMMON})


def choose(engine: Engine, side: Side, other: Side, pairs: Iterable[tuple[Column, Column]]) -> None:
    """Read a column of `side` as it is shown, wherever its counterpart has more than plain numbers."""
    chosen = [
        column
        for column, counterpart in pairs
        if column.shown and _is_meant(engine, column, other, counterpart)
    ]
    if chosen:
        cells = ", ".join(f"coalesce({column.shown}, {column.sql}) as {column.sql}" for column in chosen)
        view = engine.view(f"select * replace ({cells}) from {side.view}")
        engine.staged_rows[view], side.view = engine.staged_rows[side.view], view
    for column in chosen:
        if not column.shows_codes:
            column.spellings = _SPELLINGS
            continue
        if column.kinds <= {"integer", "float"}:  # The digest of the rules must not depend on the export.
            column.stated_form = Form("float" if "float" in column.kinds else "integer")
        column.kinds = {"text"}


def _is_meant(engine: Engine, column: Column, other: Side, counterpart: Column) -> bool:
    """A unit matters only beside another, which the counterpart may have in its own formats."""
    if column.shows_codes:
        shows_more = f"not {fits(counterpart.text, _AS_STORED)}"
    elif counterpart.shown and not counterpart.shows_codes:
        return True
    else:
        shows_more = fits(counterpart.text, _WITH_A_UNIT)
    return bool(engine.all(f"select 1 from {other.view} where {shows_more} limit 1"))
