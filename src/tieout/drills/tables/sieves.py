"""Joins that set aside what both sides write alike, in spellings that are new to neither side's survey."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tieout.drills.tables import pairing, survey
from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.fields import ComparedField
from tieout.drills.tables.outline import Outline
from tieout.drills.tables.pairing import BASELINE, EXPORT, Keys
from tieout.drills.tables.side import Column, Lines, names_of
from tieout.values.spellings import Spelling

_LINES = ("b_line", "e_line")


class Joined(NamedTuple):
    #: A table with the key and the kept cells of every pair.
    table: str
    #: A view of the pairs of which anything is left, with null for what was set aside.
    pairs: str
    #: A view of at least those of them that may have a new spelling.
    unusual: str


class Sieve(msgspec.Struct, frozen=True):
    """Only keys that repeat can take a join to its `limit` of pairs.

    What is left of a pair is stored as one list, `rest`, which costs little when it is null.
    """

    outline: Outline
    guess: Aligned
    keys: Keys
    limit: int

    def by_cells(self, engine: Engine) -> Joined:
        """For any two sides of text."""
        alike, settled = {field.name for field in read_alike(self.guess)}, []
        cells: dict[str, str] = {}
        for field in self.guess.fields:
            assert field.export
            first, second = field.baseline.under(BASELINE), field.export.under(EXPORT)
            same = f"{first.text} is not distinct from {second.text}" if field.name in alike else "false"
            settled.append(same)
            cells |= {each.sql: f"if(is_usual and {same}, null, {each.sql})" for each in (first, second)}
            cells |= {second.presence: second.presence} if second.presence else {}
        kept = self._kept()
        left = [name for name in cells if name not in kept]
        is_usual = survey.are_usual((column.under(BASELINE).text, usual) for column, usual in self._usual())
        pairs = self._pairs(self.outline.baseline.view, self.outline.export.view)
        are_same = " and ".join(["b_here", "e_here", *settled])
        table, rest = self._tables(engine, pairs, is_usual, are_same, [cells[name] for name in left])
        unpacked = [f"rest[{place}] as {name}" for place, name in enumerate(left, 1)]
        view = self._view(engine, kept + unpacked, rest)
        return Joined(table, view, view)

    def by_lines(self, engine: Engine) -> Joined | None:
        """For two files of one layout and without quotes, whose lines are only split where they differ.

        None for any others. Splitting every line into cells is about half of the cost of `by_cells`.
        """
        outline, first, second = self.outline, self.outline.baseline.bare, self.outline.export.bare
        if not (first and second and (first.delimiter, first.names) == (second.delimiter, second.names)):
            return None
        if not all(field.export and field.export.sql == field.baseline.sql for field in self.guess.fields):
            return None
        usual = {column.sql: spellings for column, spellings in self._usual()}
        spellings = list(map(usual.get, first.names))
        checks = [survey.is_usual_line(line, first.delimiter, spellings) for line in _LINES]
        if not all(checks) or len(read_alike(self.guess)) < len(outline.used):
            return None
        pairs = self._pairs(*(_with_cells(lines, outline.baseline_kept) for lines in (first, second)))
        are_same = " = ".join(_LINES)
        is_usual = f"if({checks[0]}, if({are_same}, true, {checks[1]}), false)"
        table, rest = self._tables(engine, pairs, is_usual, are_same, _LINES)
        unusual = f"(from {rest} where is_usual is not true)"
        if _has_uneven(engine, first, unusual):  # The reader of cells knows which such rows to refuse.
            return None
        return Joined(table, self._split(engine, first, rest), self._split(engine, first, unusual))

    def _split(self, engine: Engine, lines: Lines, rest: str) -> str:
        """A view of the cells of both lines."""
        kept, split, cells = self._kept(), [], []
        for number, prefix in enumerate((BASELINE, EXPORT), 1):
            split.append(f"string_split(rest[{number}], {literal(lines.delimiter)}) as {prefix}cells")
            cells += [
                f"nullif({prefix}cells[{place}], '') as {prefix}{name}"
                for place, name in enumerate(lines.names, 1)
                if prefix + name not in kept
            ]
        return self._view(engine, kept + cells, f"(select *, {', '.join(split)} from {rest})")

    def _kept(self) -> list[str]:
        sides = (BASELINE, self.outline.baseline_kept), (EXPORT, self.outline.export_kept)
        cells = [prefix + name for prefix, kept in sides for name in ["here", *names_of(kept)]]
        return self.keys[0].names() + cells

    def _pairs(self, baseline: str, export: str) -> str:
        return f"({pairing.pairs(self.keys, baseline, export)} limit {self.limit})"

    def _tables(
        self, engine: Engine, pairs: str, is_usual: str, are_same: str, rest: Sequence[str]
    ) -> tuple[str, str]:
        """All pairs, and those with a `rest`. If these are few, they are read much faster close together."""
        left = f"if(is_usual and {are_same}, null, [{', '.join(rest)}]::varchar[])"
        table = engine.table(
            f"select {', '.join(self._kept())}, is_usual, {left} as rest "
            f"from (select *, {is_usual} as is_usual from {pairs})"
        )
        unsettled = f"(from {table} where rest is not null)"
        are_few = engine.count(unsettled) < self.limit // 16
        return table, engine.table(unsettled) if are_few else unsettled

    def _view(self, engine: Engine, columns: Sequence[str], rest: str) -> str:
        """The LIMIT keeps DuckDB from moving a filter in, where it would unpack a row again for each cell."""
        return engine.view(f"select {', '.join(columns)} from {rest} limit {self.limit}")

    def _usual(self) -> list[tuple[Column, set[Spelling]]]:
        """The baseline's columns that are read alike and surveyed, with what each such survey has found."""
        first, second = (each.watched for each in self.guess.surveys)
        found = []
        for field in read_alike(self.guess):
            censuses = first.get(field.name), second.get(self.outline.titles[field.name])
            if known := [set(census) for census in censuses if census is not None]:
                found.append((field.baseline, set.intersection(*known)))
        return found


def read_alike(aligned: Aligned) -> list[ComparedField]:
    """The fields in which the same text means the same on both sides."""
    return [field for field in aligned.fields if field.export and field.baseline.form == field.export.form]


def _with_cells(lines: Lines, columns: Sequence[Column]) -> str:
    """Each line with some of its cells. The first, which is the commonest key, can be cut off cheaply."""
    delimiter, cells = literal(lines.delimiter), []
    for name in names_of(columns):
        place = lines.names.index(name)
        cell = f"split_part(line, {delimiter}, {place + 1})"
        if not place and len(lines.names) > 1:
            cell = f"substr(line, 1, instr(line, {delimiter}) - 1)"
        cells.append(f"nullif({cell}, '') as {name}")
    return f"(select line, {', '.join(cells)} from {lines.rows})"


def _has_uneven(engine: Engine, lines: Lines, rest: str) -> bool:
    """Whether a line that was left has more or fewer cells than the header. A usual line has not."""
    delimiters = f"strlen(line) - strlen(replace(line, {literal(lines.delimiter)}, ''))"
    left = f"(select unnest(rest) as line from {rest})"
    return bool(engine.count(f"{left} where {delimiters} != {len(lines.names) - 1}"))
