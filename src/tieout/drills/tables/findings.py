"""Pairs the rows of a table's two sides by key, and finds those that are missing, extra or unlike."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import msgspec

from tieout.drills.differences import Difference
from tieout.drills.tables import keys, near_misses, one_pass, pairing, portions, staging
from tieout.drills.tables.alignment import Aligned, align
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import ComparedField, exported
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.outline import Outline
from tieout.drills.tables.pairing import EXTRA, MISSING, Keys
from tieout.drills.tables.side import Side, texts
from tieout.drills.tables.verdicts import OPEN, WRONG
from tieout.errors import InputError


class Findings(msgspec.Struct, frozen=True, kw_only=True):
    """`table` has a row for each finding: the key's parts, `label`, `place`, `verdict` and both cells."""

    aligned: Aligned
    table: str
    export_key: RowKey

    def invalid_keys(self, engine: Engine) -> str:
        """A query for the key of each paired row that differs, once Python has judged what SQL left open."""
        names = ", ".join(self.export_key.names())
        cells = ["place", "baseline", "export"]
        undecided = engine.stream(
            f"select distinct {', '.join(cells)} from {self.table} where verdict = {OPEN}"
        )
        compared = self.aligned.compared
        unlike = ((str(place), *pair) for place, *pair in undecided if compared[place].mismatch(*pair))
        judged = staging.stage_rows(engine, unlike, cells)
        same_cells = keys.are_equal(
            ["found.place::varchar", "found.baseline", "found.export"], [f"judged.{cell}" for cell in cells]
        )
        return (
            f"select {names} from {self.table} where verdict = {WRONG} "
            f"union all select {names} from {self.table} found "
            f"semi join {judged} judged on {same_cells} where verdict = {OPEN}"
        )

    def differences(self, engine: Engine) -> Iterator[Difference]:
        aligned, name = self.aligned, self.aligned.table.name
        order = in_order(self.export_key)
        rows = (
            f"select label, place, baseline, export from {self.table} order by {order}, place, export, label"
        )
        for cells, place, baseline, export in engine.stream(rows):
            if place == MISSING:
                yield Difference(name, "missing", label(aligned.key, cells), "not in the export")
            elif place == EXTRA:
                yield Difference(name, "extra", label(aligned.key, cells), "not in the baseline")
            elif reason := (field := aligned.compared[place]).mismatch(baseline, export):
                if baseline and export and (cause := near_misses.explain(baseline, export)):
                    reason += f"; {cause}"
                if _is_assumed(aligned.baseline, baseline) or _is_assumed(aligned.export, export):
                    reason += "; the text was assumed to be Windows-1252, so see the option encoding"
                yield Difference(
                    name, "invalid", label(aligned.key, cells), reason, field.name, baseline, export
                )
        names = self.export_key.names()
        surplus = (
            f"select min({texts(exported(aligned.key))}), count(*) - 1 "
            f"from {self.export_key.over(aligned.export_rows)} "
            f"anti join (select {', '.join(f'{part} as new_{part}' for part in names)} "
            f"from {self.table} where place = {EXTRA}) "
            f"on {keys.are_equal(names, self.export_key.names('new_k'))} "
            f"group by {', '.join(names)} having count(*) > 1 order by {order}"
        )
        for cells, copies in engine.stream(surplus):
            yield from (
                Difference(name, "extra", label(aligned.key, cells), "repeats a key") for _ in range(copies)
            )


def find(engine: Engine, outline: Outline, *, in_detail: bool) -> Findings:
    """Without `in_detail`, a row that is certainly invalid is one finding, with no field and no label."""
    engine.watcher.begin(f"finding the types of {outline.table.name}")
    sifted = one_pass.sift(engine, outline)
    aligned = align(engine, outline, sifted.surveys if sifted else (None, None))
    engine.watcher.begin(f"comparing {outline.table.name}")
    baseline_key, export_key = pairing.keys_of(engine, aligned)
    narrow = keys.narrowed(baseline_key, export_key, aligned.key)
    if sifted and not sifted.serves(aligned, narrow):
        sifted = None
    # This comes before the join, which repeats on both sides would multiply.
    if (not sifted or sifted.has_repeats) and narrow[0].repeats(engine, aligned.baseline_rows):
        _refuse_repeats(engine, aligned, baseline_key)
    pairs = [sifted.pairs] if sifted else _joins(engine, aligned, narrow)
    table = engine.table(
        *(pairing.findings(aligned, export_key, each, in_detail=in_detail) for each in pairs)
    )
    return Findings(aligned=aligned, table=table, export_key=export_key)


def label(fields: Sequence[ComparedField], cells: Sequence[str | None]) -> str:
    return ", ".join(f"{field.name}={cell or ''}" for field, cell in zip(fields, cells, strict=True))


def in_order(key: RowKey) -> str:
    """An ORDER BY list that puts 9 before 10."""
    return ", ".join(f"try_cast({part} as double), {part}" for part in key.names())


def _joins(engine: Engine, aligned: Aligned, key: Keys) -> list[str]:
    """Relations that have all the pairs between them."""
    return [
        f"({pairing.pairs(key, aligned.baseline.view, aligned.export.view, portion)})"
        for portion in portions.conditions(engine, aligned, key[0])
    ]


def _is_assumed(side: Side, cell: str | None) -> bool:
    return side.is_assumed and not (cell or "").isascii()


def _refuse_repeats(engine: Engine, aligned: Aligned, key: RowKey) -> NoReturn:
    rows, names = key.over(aligned.baseline_rows), key.names()
    repeated = f"select {', '.join(names)} from {rows} group by all having count(*) > 1 order by all limit 1"
    cells = texts([field.baseline for field in aligned.key])
    [(first, last, count)] = engine.all(
        f"select min({cells}), max({cells}), count(*) from {rows} own semi join ({repeated}) twice "
        f"on {keys.are_equal(key.names('own.k'), key.names('twice.k'))}"
    )
    advice = "add a column to the key that tells them apart"
    if first != last:
        advice = (
            f"it equals {label(aligned.key, last):.200}; "
            'if the key is text, give it type = "exact" in a profile'
        )
    raise InputError(
        f"{aligned.baseline.name}: {count:,} rows have the key {label(aligned.key, first):.200}; {advice}"
    )
