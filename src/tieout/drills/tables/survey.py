"""One pass over a side, which finds the spellings in its columns and keeps its keys."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import msgspec

from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.side import Column, Side, names_of, texts
from tieout.tables.columns import Census, kind_of, take_census
from tieout.values.spellings import NUMBERS, PADDING, Spelling, pattern_of

HEAD = 64
_COLUMNS_PER_PATTERN = 8
#: From about 30,000 characters, RE2 has no room for its quick automaton, and takes 40 times as long.
_LONGEST_PATTERN = 24_000
#: In a pattern, the comma of {1,3} stands for no character. Nor does a bar, since no spelling holds one.
_COUNT_OR_DELIMITER = re.compile(r"\{[0-9,]+\}|[,;\t]")

#: SQL for a cell, and the spellings that it is expected to have.
Expected = tuple[str, Collection[Spelling]]


class Survey(msgspec.Struct, frozen=True):
    """The census of each of some columns, from the rows that were read so far.

    One cell of text ends the census of a column, unless it is among the `thorough`.
    """

    columns: Mapping[str, Column]
    thorough: Collection[str]
    censuses: Mapping[str, Census]
    #: A relation with the kept cells of each of those rows.
    rows: str

    @property
    def watched(self) -> dict[str, Census]:
        """The censuses that have not ended."""
        return {name: census for name, census in self.censuses.items() if self._is_open(name, census)}

    def surprises(self, prefix: str = "") -> str:
        """SQL for the column `surprises`: a row's watched cells, or null if it has no new spelling."""
        watched = [(self.columns[name].under(prefix), census) for name, census in self.watched.items()]
        is_usual = are_usual((column.text, census) for column, census in watched)
        return f"case when not ({is_usual}) then {texts(column for column, _ in watched)} end as surprises"

    def after(self, engine: Engine, surprises: str, rows: str) -> "Survey":
        """The survey of some more `rows`, given a table of their `surprises`."""
        censuses = dict(self.censuses)
        if self.watched and engine.count(f"{surprises} where surprises is not null"):
            for place, name in enumerate(self.watched, 1):
                while self._is_open(name, censuses[name]) and (
                    new := _news(engine, surprises, f"surprises[{place}]", censuses[name])
                ):
                    censuses[name] = censuses[name] | new
        return Survey(self.columns, self.thorough, censuses, rows)

    def _is_open(self, name: str, census: Census) -> bool:
        return name in self.thorough or Spelling.TEXT not in census


def survey(
    engine: Engine, side: Side, kept: Sequence[Column], columns: Mapping[str, Column], typed: Collection[str]
) -> Survey:
    """The `kept` cells of every row, and the census of each whole column. The head says what to expect.

    Text does not end the census of a `typed` column, whose kind is already known.
    """
    cells = ", ".join(column.text for column in columns.values())
    with engine.in_order():
        head = engine.all(f"select {cells} from {side.view} limit {HEAD}") if columns else []
    censuses = {name: take_census(row[place] for row in head) for place, name in enumerate(columns)}
    # Below the head, rows come in any order. Which of a word and a value is met first must not matter.
    blank = [name for name, each in censuses.items() if Spelling.TEXT not in each and kind_of(each) == "text"]
    begun = Survey(columns, {*typed, *blank}, censuses, side.view)
    if side.is_columnar and not begun.watched:  # Its keys can be read again at less cost than they are kept.
        return begun
    table = engine.table(f"select {', '.join(names_of(kept))}, {begun.surprises()} from {side.view}")
    return begun.after(engine, table, table)


def are_usual(cells: Iterable[Expected]) -> str:
    """SQL for whether each cell is blank or has one of its spellings, with one match for several."""
    return " and ".join(map(_usual, _groups(cells))) or "true"


def is_usual_line(line: str, delimiter: str, cells: Sequence[Collection[Spelling] | None]) -> str | None:
    """As `are_usual`, for a line without quotes that has just these cells. One that is None may be anything.

    The result is None if one pattern cannot take the line.
    """
    pattern = f"[{delimiter}]".join(
        f"[^{delimiter}]*" if each is None else _without(delimiter, _any_of(each)) for each in cells
    )
    return fits(line, pattern) if len(pattern) <= _LONGEST_PATTERN else None


def _without(delimiter: str, pattern: str) -> str:
    """Puts a quote, which no line has, for the delimiter, so that no spelling reaches into the next cell."""
    return _COUNT_OR_DELIMITER.sub(lambda found: '"' if found[0] == delimiter else found[0], pattern)


def has_any(cell: str, spellings: Collection[Spelling]) -> str:
    """SQL for whether a cell is blank, or has any of these spellings other than text."""
    if len(pattern := _any_of(spellings)) <= _LONGEST_PATTERN:
        return fits(cell, pattern)
    halves = set(spellings) & (NUMBERS | {Spelling.UNCOMMON}), set(spellings) - NUMBERS
    return f"({' or '.join(fits(cell, _any_of(half)) for half in halves)})"


def _any_of(spellings: Collection[Spelling]) -> str:
    return f"[{PADDING}]*(?:{pattern_of(spellings)})?[{PADDING}]*"


def _groups(cells: Iterable[Expected]) -> Iterator[list[Expected]]:
    """As many cells at a time as one pattern can take."""
    group, length = list[Expected](), 0
    for cell, spellings in cells:
        more = len(_any_of(spellings))
        if group and (len(group) == _COLUMNS_PER_PATTERN or length + more > _LONGEST_PATTERN):
            yield group
            group, length = [], 0
        group.append((cell, spellings))
        length += more
    if group:
        yield group


def _usual(group: Sequence[Expected]) -> str:
    """No spelling holds a bar, so a cell with one cannot pass for two."""
    if len(group) == 1:
        return f"coalesce({has_any(*group[0])}, true)"
    row = ", '|', ".join(cell for cell, _ in group)
    return fits(f"concat({row})", r"\|".join(_any_of(spellings) for _, spellings in group))


def _news(engine: Engine, table: str, cell: str, census: Census) -> Census:
    """One or more spellings that a census lacks, if the column has any."""
    unknown = f"not {has_any(cell, census)}"
    if Spelling.TEXT in census:
        unknown += f" and {has_any(cell, list(Spelling))}"
    for rows in staging.batches(engine.stream(f"select {cell} from {table} where {unknown}")):
        found = take_census(row[0] for row in rows)
        if new := {spelling: example for spelling, example in found.items() if spelling not in census}:
            return new
    return {}
