"""Pairs the rows of a table's two sides by key, and finds those that are missing, extra or unlike."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from tieout.drills.differences import Difference
from tieout.drills.tables import keys, screening, staging
from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import ComparedField
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.side import Column, Side
from tieout.drills.tables.verdicts import MATCH, OPEN, WRONG, CellVerdicts
from tieout.errors import InputError

#: A finding's place is the index of a compared field, or one of these for a whole row.
MISSING, EXTRA, SOMEWHERE = -1, -2, -3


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
        same_cells = keys.pairs(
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
            f"on {keys.pairs(names, self.export_key.names('new_k'))} "
            f"group by {', '.join(names)} having count(*) > 1 order by {order}"
        )
        for cells, copies in engine.stream(surplus):
            yield from (
                Difference(name, "extra", label(aligned.key, cells), "repeats a key") for _ in range(copies)
            )


def find(engine: Engine, aligned: Aligned, *, in_detail: bool) -> Findings:
    """Without `in_detail`, a row that is certainly invalid is one finding, with no field and no label."""
    engine.watcher.begin(f"comparing {aligned.table.name}")
    baseline_key = keys.build(
        engine, aligned.baseline_rows, [field.baseline for field in aligned.key], aligned.key
    )
    _refuse_repeats(engine, aligned, baseline_key)
    export_key = keys.build(engine, aligned.export_rows, exported(aligned.key), aligned.key)
    verdicts, entries = CellVerdicts(), {}
    for place, field in enumerate(aligned.compared):
        baseline = _as("b", field.baseline)
        if field.export:
            verdict = verdicts.add(field, baseline, export := _as("e", field.export))
            entries[place] = verdict, baseline.text, export.text
        elif not field.node.optional:
            entries[place] = str(WRONG), baseline.text, "null"
    worst = f"greatest({', '.join([str(MATCH), *(entry[0] for entry in entries.values())])})"
    listed = ", ".join(_entry(place, *entry) for place, entry in entries.items()) or _entry(SOMEWHERE, MATCH)
    found = (
        f"case when e_here is null then [{_entry(MISSING, MATCH)}] "
        f"when b_here is null then [{_entry(EXTRA, MATCH)}] "
        f"when worst = {MATCH} then null "
        f"when worst = {WRONG} and not {in_detail} then [{_entry(SOMEWHERE, WRONG)}] "
        f"else [entry for entry in [{listed}] if entry.verdict != {MATCH}] end"
    )
    sides = [
        f"(select columns(*) as '{prefix}_\\0' from (select *, true as here from {side}))"
        for prefix, side in zip(
            "be", screening.unsettled(engine, aligned, baseline_key, export_key), strict=True
        )
    ]
    joined = (
        f"from {sides[0]} full join {sides[1]} "
        f"on {keys.pairs(export_key.names('b_k'), export_key.names('e_k'))}"
    )
    parts = ", ".join(f"coalesce(b_{part}, e_{part}) as {part}" for part in export_key.names())
    labels = (
        texts([_as("e", column) for column in exported(aligned.key)]),
        texts([_as("b", field.baseline) for field in aligned.key]),
    )
    shown = f"case when b_here is null then {labels[0]} else {labels[1]} end" if in_detail else "null"
    table = engine.table(
        f"select {parts}, {shown} as label, unnest({found}, max_depth := 2) "
        f"from (select *, {worst} as worst from ({verdicts.over(joined)}))"
    )
    return Findings(aligned=aligned, table=table, export_key=export_key)


def exported(fields: Sequence[ComparedField]) -> list[Column]:
    return [field.export for field in fields if field.export]


def texts(columns: Sequence[Column]) -> str:
    return f"[{', '.join(column.text for column in columns)}]"


def label(fields: Sequence[ComparedField], cells: Sequence[str | None]) -> str:
    return ", ".join(f"{field.name}={cell or ''}" for field, cell in zip(fields, cells, strict=True))


def in_order(key: RowKey) -> str:
    """An ORDER BY list that puts 9 before 10."""
    return ", ".join(f"try_cast({part} as double), {part}" for part in key.names())


def _is_assumed(side: Side, cell: str | None) -> bool:
    return side.is_assumed and not (cell or "").isascii()


def _as(prefix: str, column: Column) -> Column:
    """A column under its name in the join."""
    return replace(
        column, sql=f"{prefix}_{column.sql}", presence=column.presence and f"{prefix}_{column.presence}"
    )


def _entry(place: int, verdict: object, baseline: str = "null", export: str = "null") -> str:
    return f"{{place: {place}, verdict: {verdict}, baseline: {baseline}::varchar, export: {export}::varchar}}"


def _refuse_repeats(engine: Engine, aligned: Aligned, key: RowKey) -> None:
    """This comes before the join, which repeats on both sides would multiply."""
    rows, names = key.over(aligned.baseline_rows), key.names()
    repeated = f"select {', '.join(names)} from {rows} group by all having count(*) > 1 order by all limit 1"
    if not engine.all(repeated):
        return
    cells = texts([field.baseline for field in aligned.key])
    [(first, last, count)] = engine.all(
        f"select min({cells}), max({cells}), count(*) from {rows} own semi join ({repeated}) twice "
        f"on {keys.pairs(key.names('own.k'), key.names('twice.k'))}"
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
