"""Reads two large tables of text once, where typing their columns and then comparing them reads them twice.

The first rows show which spellings to expect. One join then sets aside each cell that both sides write alike,
in such a spelling, since it can neither differ nor change its column's type. All other cells are kept, to be
surveyed and compared as usual. If they show that the rows pair otherwise, or that the sides mean different
things by the same text, the sides are joined again. So a wrong guess costs time, and nothing else.
"""

import msgspec
from msgspec.structs import replace

from tieout.drills.tables import pairing
from tieout.drills.tables.alignment import Aligned, align
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.outline import Outline
from tieout.drills.tables.pairing import BASELINE, EXPORT, Keys
from tieout.drills.tables.side import Column, Side, names_of
from tieout.drills.tables.sieves import Sieve, read_alike
from tieout.drills.tables.survey import HEAD, Survey
from tieout.errors import InputError

_SAMPLED_CELLS = 50_000
#: With fewer rows on the two sides, the guess would take longer than the second reading.
_FEWEST_ROWS = 100_000


class Sifted(msgspec.Struct, frozen=True, kw_only=True):
    """What the pass leaves. The surveys are of the whole sides, whatever the guess was."""

    surveys: tuple[Survey, Survey]
    keys: Keys
    #: Whether one of those keys occurs twice on either side.
    has_repeats: bool
    #: A view of the pairs that have anything left, in which the cells that were set aside are null.
    pairs: str
    #: The columns whose cells could be set aside.
    alike: set[str]

    def serves(self, aligned: Aligned, keys: Keys) -> bool:
        """Whether `pairs` gives the findings that joining the sides by these keys would."""
        return keys == self.keys and self.alike <= {field.name for field in read_alike(aligned)}


def sift(engine: Engine, outline: Outline) -> Sifted | None:
    """None if the tables do not gain by it, allow no guess, or have keys that multiply in the join."""
    if not _is_all_text(outline):
        return None
    most = _most_rows(engine, outline.baseline) + _most_rows(engine, outline.export)
    if most < _FEWEST_ROWS or not (guess := _guess(engine, outline)):
        return None
    keys = pairing.keys_of(engine, guess)
    if any(key.joins for key in keys):  # Its look-up table lacks the keys of the other rows.
        return None
    engine.watcher.begin(f"comparing {outline.table.name}")
    sieve = Sieve(outline, guess, keys, limit=most + 1)
    table, pairs, unusual = sieve.by_lines(engine) or sieve.by_cells(engine)
    if engine.count(table) > most:
        return None
    has_repeats = RowKey(keys[0].names(), "").repeats(engine, table)

    def surveyed(begun: Survey, side: Side, kept: list[Column], prefix: str) -> Survey:
        if has_repeats:  # Then a row may be in several pairs.
            rows = engine.table(f"select {', '.join(names_of(kept))} from {side.view}")
        else:
            cells = ", ".join(f"{prefix}{name} as {name}" for name in names_of(kept))
            rows = engine.view(f"select {cells} from {table} where {prefix}here")
        return begun.after(engine, engine.table(f"select {begun.surprises(prefix)} from {unusual}"), rows)

    return Sifted(
        surveys=(
            surveyed(guess.surveys[0], outline.baseline, outline.baseline_kept, BASELINE),
            surveyed(guess.surveys[1], outline.export, outline.export_kept, EXPORT),
        ),
        keys=keys,
        has_repeats=has_repeats,
        pairs=pairs,
        alike={field.name for field in read_alike(guess)},
    )


def _is_all_text(outline: Outline) -> bool:
    """Whether both sides have every column, as text. Types that a file stores need no reading to find."""
    columns = [*outline.used.values(), *(outline.export.columns[title] for title in outline.titles.values())]
    return len(outline.titles) == len(outline.used) and not any(column.native for column in columns)


def _most_rows(engine: Engine, side: Side) -> int:
    return side.lines or engine.staged_rows.get(side.view) or engine.count(side.view)


def _guess(engine: Engine, outline: Outline) -> Aligned | None:
    """The first rows, aligned as if they were all. None if they leave a column open to two readings."""

    def sample(side: Side) -> Side:
        with engine.in_order():
            rows = engine.table(f"from {side.view} limit {HEAD + _SAMPLED_CELLS // len(side.columns)}")
        return replace(side, view=rows, has_rows=lambda count: True)

    sampled = replace(outline, baseline=sample(outline.baseline), export=sample(outline.export))
    try:
        return align(engine, sampled)
    except InputError:
        return None
