"""One pass over a side, which finds the spellings in its columns and keeps its keys."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.side import Column, Side
from tieout.tables.columns import Census, take_census
from tieout.values.spellings import PADDING, Spelling, pattern_of

_HEAD = 64
_COLUMNS_PER_PATTERN = 8


def survey(
    engine: Engine, side: Side, kept: Sequence[Column], columns: Mapping[str, Column], typed: Collection[str]
) -> tuple[str, dict[str, Census]]:
    """A table with the `kept` cells of every row, and the census of each whole column in `columns`.

    The first rows only say what to expect, so that a row with nothing new costs one match. One cell of text
    ends the census of a column, unless it is among the `typed`, whose kind is already known.
    """
    head = engine.all(f"select {_texts(columns.values())} from {side.view} limit {_HEAD}") if columns else []
    censuses = {name: take_census(row[place] for row in head) for place, name in enumerate(columns)}

    def is_open(name: str) -> bool:
        return name in typed or Spelling.TEXT not in censuses[name]

    watched = list(filter(is_open, columns))
    surprises = "null"
    if watched:
        groups = (
            watched[at : at + _COLUMNS_PER_PATTERN] for at in range(0, len(watched), _COLUMNS_PER_PATTERN)
        )
        usual = " and ".join(_usual([(columns[name], censuses[name]) for name in group]) for group in groups)
        surprises = f"case when not ({usual}) then [{_texts(columns[name] for name in watched)}] end"
    cells = ", ".join(dict.fromkeys(column.sql for column in kept))
    table = engine.table(f"select {cells}, {surprises} as surprises from {side.view}")
    if watched and engine.count(f"{table} where surprises is not null"):
        for place, name in enumerate(watched, 1):
            while is_open(name) and (new := _news(engine, table, f"surprises[{place}]", censuses[name])):
                censuses[name] |= new
    return table, censuses


def _texts(columns: Iterable[Column]) -> str:
    return ", ".join(column.text for column in columns)


def _any_of(spellings: Collection[Spelling]) -> str:
    """A pattern for a blank cell, or one with any of these spellings other than text."""
    return f"[{PADDING}]*(?:{pattern_of(spellings)})?[{PADDING}]*"


def _usual(columns: Sequence[tuple[Column, Census]]) -> str:
    """No spelling holds a bar, so a cell with one cannot pass for two."""
    row = ", '|', ".join(column.text for column, _ in columns)
    return fits(f"concat({row})", r"\|".join(_any_of(census) for _, census in columns))


def _news(engine: Engine, table: str, cell: str, census: Census) -> Census:
    """One or more spellings that a census lacks, if the column has any."""
    unknown = f"not {fits(cell, _any_of(census))}"
    if Spelling.TEXT in census:
        unknown += f" and {fits(cell, _any_of(list(Spelling)))}"
    for rows in staging.batches(engine.stream(f"select {cell} from {table} where {unknown}")):
        found = take_census(row[0] for row in rows)
        if new := {spelling: example for spelling, example in found.items() if spelling not in census}:
            return new
    return {}
