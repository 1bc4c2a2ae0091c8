"""A few words in a baseline's column, such as a row of units, must not turn its amounts into text."""

from collections.abc import Mapping

from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.side import Column, Side
from tieout.drills.tables.survey import has_any, survey
from tieout.tables import columns
from tieout.tables.columns import Census
from tieout.values.spellings import PADDING


def set_aside(
    engine: Engine, side: Side, used: Mapping[str, Column], censuses: Mapping[str, Census]
) -> dict[str, Census]:
    """The whole census, with the text noted as absent values, of each column whose text is only strays."""
    found = {}
    for name, census in censuses.items():
        if columns.may_have_strays(census):
            column = used[name]
            whole = survey(engine, side, [column], {name: column}, [name]).censuses[name]
            is_text = f"not {has_any(column.text, whole)}"
            [(filled, words, codes)] = engine.all(
                f"select count(*), count(*) filter (is_text), "
                f"count(*) filter (is_text and {fits('cell', columns.CODE)}) "
                f"from (select {column.text} as cell, {is_text} as is_text from {side.view}) "
                f"where not {fits('cell', f'[{PADDING}]*')}"
            )
            if columns.may_have_strays(whole) and columns.are_few(words, filled) and not codes:
                found[name] = columns.without_strays(whole)
    return found
