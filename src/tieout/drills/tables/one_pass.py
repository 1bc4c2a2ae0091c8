"""Types and compares large tables of text in one reading of each side, where the plain way takes two.

The first rows give a guess at every column's form. The pass that compares by that guess also surveys every
cell. Its findings count only if the whole survey then leads to the very same SQL, so a wrong guess costs time
and nothing else.
"""

import msgspec
from msgspec.structs import replace

from tieout.drills.tables import pairing
from tieout.drills.tables.alignment import Aligned, align
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.outline import Outline
from tieout.drills.tables.pairing import BASELINE, EXPORT, Pairing
from tieout.drills.tables.side import Column, Side, names_of
from tieout.drills.tables.survey import HEAD, Survey
from tieout.errors import InputError

_SAMPLED_CELLS = 50_000
#: With fewer cells on the two sides, the guess would take longer than the second reading.
_FEWEST_CELLS = 1_000_000


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """What the pass gave. The surveys hold whatever the guess was, and the rest only for its `pairing`."""

    surveys: tuple[Survey, Survey]
    pairing: Pairing
    #: A table of what `Pairing.judged` gives.
    judged: str
    #: Whether a key occurs twice on either side.
    has_repeats: bool


def attempt(engine: Engine, outline: Outline, *, in_detail: bool) -> Trial | None:
    """None if the tables are not worth a guess, allow none, or have keys that multiply in the join."""
    sides = outline.baseline, outline.export
    if all(side.is_columnar for side in sides):
        return None
    most = sum(_most_rows(engine, side) for side in sides)
    if most * len(outline.used) < _FEWEST_CELLS or not (guess := _guess(engine, outline)):
        return None
    keys = pairing.keys_of(engine, guess)
    if any(key.joins for key in keys):  # Its look-up table would lack the keys of the other rows.
        return None
    plan = pairing.build(guess, *keys, in_detail=in_detail)
    engine.watcher.begin(f"comparing {outline.table.name}")
    judged = engine.table(_query(outline, guess, plan, most + 1))
    if engine.count(judged) > most:
        return None
    has_repeats = RowKey(plan.export_key.names(), "").repeats(engine, judged)

    def surveyed(begun: Survey, side: Side, kept: list[Column], prefix: str) -> Survey:
        if has_repeats:  # Then a row may be in several pairs.
            rows = engine.table(f"select {', '.join(names_of(kept))} from {side.view}")
        else:
            cells = ", ".join(f"{prefix}{name} as {name}" for name in names_of(kept))
            rows = engine.view(f"select {cells} from {judged} where {prefix}here")
        return begun.after(engine, f"(select {prefix}surprises as surprises from {judged})", rows)

    return Trial(
        surveys=(
            surveyed(guess.surveys[0], outline.baseline, outline.baseline_kept, BASELINE),
            surveyed(guess.surveys[1], outline.export, outline.export_kept, EXPORT),
        ),
        pairing=plan,
        judged=judged,
        has_repeats=has_repeats,
    )


def _most_rows(engine: Engine, side: Side) -> int:
    return side.lines or engine.staged_rows.get(side.view) or engine.count(side.view)


def _guess(engine: Engine, outline: Outline) -> Aligned | None:
    """The first rows, aligned as if they were all. None if they leave a column open to two readings."""

    def sample(side: Side) -> Side:
        with engine.in_order():
            rows = engine.table(f"from {side.view} limit {HEAD + _SAMPLED_CELLS // len(outline.used)}")
        return replace(side, view=rows, has_rows=lambda count: True)

    sampled = replace(outline, baseline=sample(outline.baseline), export=sample(outline.export))
    try:
        return align(engine, sampled)
    except InputError:
        return None


def _query(outline: Outline, guess: Aligned, plan: Pairing, limit: int) -> str:
    """Each pair's findings, kept cells and surprises. Only repeated keys can reach the `limit`."""
    baseline, export = guess.surveys
    pairs = plan.pairs(outline.baseline.view, outline.export.view)
    return plan.judged(
        f"select *, {baseline.is_usual(baseline.watched, BASELINE)} as is_usual from ({pairs} limit {limit})",
        *(f"{BASELINE}{name}" for name in ["here", *names_of(outline.baseline_kept)]),
        *(f"{EXPORT}{name}" for name in ["here", *names_of(outline.export_kept)]),
        f"{baseline.surprises('is_usual', BASELINE)} as {BASELINE}surprises",
        f"{export.surprises(_export_is_usual(outline, baseline, export), EXPORT)} as {EXPORT}surprises",
    )


def _export_is_usual(outline: Outline, baseline: Survey, export: Survey) -> str:
    """A copy of a usual cell needs no match of its own, if the export has shown all that is usual there."""
    watched = set(baseline.watched), set(export.watched)
    shared = {
        title: baseline.columns[name]
        for name, title in outline.titles.items()
        if name in watched[0] and title in watched[1]
        if baseline.censuses[name].keys() <= export.censuses[title].keys()
    }
    copied = [
        f"{column.under(BASELINE).text} is not distinct from {export.columns[title].under(EXPORT).text}"
        for title, column in shared.items()
    ]
    return (
        f"if({' and '.join(['is_usual', *copied])}, true, {export.is_usual(list(shared), EXPORT)}) "
        f"and {export.is_usual([title for title in export.watched if title not in shared], EXPORT)}"
    )
