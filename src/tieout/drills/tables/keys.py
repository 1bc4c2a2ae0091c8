"""Keys as text that two rows share just when their keys are equal, however each side spells them."""

from collections.abc import Sequence

import msgspec

from tieout.drills.tables import fields, operands, staging
from tieout.drills.tables.engine import Engine, fits
from tieout.drills.tables.fields import ComparedField
from tieout.drills.tables.side import Column
from tieout.scoring import matching
from tieout.values.instants import Zone


class RowKey(msgspec.Struct, frozen=True):
    """SQL for each part of a key, and the joins to the look-up tables that the parts need."""

    parts: list[str]
    joins: str

    def over(self, relation: str, prefix: str = "k") -> str:
        """A relation with the parts beside its own columns, as k0, k1 and so on."""
        parts = ", ".join(f"{part} as {prefix}{place}" for place, part in enumerate(self.parts))
        return f"(select own.*, {parts} from {relation} own {self.joins})"

    def names(self, prefix: str = "k") -> list[str]:
        return [f"{prefix}{place}" for place in range(len(self.parts))]

    def repeats(self, engine: Engine, relation: str) -> bool:
        """Whether any two rows of a relation have the same key."""
        names = ", ".join(self.names())
        return bool(
            engine.all(f"select {names} from {self.over(relation)} group by all having count(*) > 1 limit 1")
        )


def are_equal(first: Sequence[str], second: Sequence[str]) -> str:
    """A join's condition, under which null pairs with null."""
    return " and ".join(
        f"{one} is not distinct from {other}" for one, other in zip(first, second, strict=True)
    )


def build(engine: Engine, table: str, columns: Sequence[Column], like: Sequence[ComparedField]) -> RowKey:
    """The key in some columns of `table`, read as the key fields `like` are.

    SQL handles the common spellings. Python reads each of the others once, into a look-up table.
    """
    parts, joins = [], []
    for column, field in zip(columns, like, strict=True):
        folds = field.node.tolerance.type == "string"
        if field.kind == "text" and not folds:
            parts.append(column.text)
            continue
        is_whole = field.kind in ("integer", "float") and _all_whole(engine, table, column)
        part = column.text if is_whole else _common(column, field)
        odd = (
            f"select distinct {column.text} from {table} where {column.text} is not null and ({part}) is null"
        )
        if not is_whole and engine.all(f"{odd} limit 1"):
            rows = ((cell, _identity(column, field, cell)) for (cell,) in engine.stream(odd))
            lookup = engine.table(f"from {staging.stage_rows(engine, rows, ['cell', 'meaning'])}")
            joins.append(f"left join {lookup} on {lookup}.cell = {column.text}")
            part = f"coalesce({part}, {lookup}.meaning)"
        parts.append(part)
    return RowKey(parts, " ".join(joins))


def narrowed(baseline: RowKey, export: RowKey, like: Sequence[ComparedField]) -> tuple[RowKey, RowKey]:
    """The keys with each part that both sides store as a whole number left so, which is quicker to pair."""
    first, second = list(baseline.parts), list(export.parts)
    for place, field in enumerate(like):
        if (
            field.export
            and _is_stored(first[place], field.baseline)
            and _is_stored(second[place], field.export)
        ):
            first[place], second[place] = field.baseline.sql, field.export.sql
    return RowKey(first, baseline.joins), RowKey(second, export.joins)


def _is_stored(part: str, column: Column) -> bool:
    return bool(column.native) and column.kinds == {"integer"} and part == column.text


def _all_whole(engine: Engine, table: str, column: Column) -> bool:
    """The commonest key is its own identity."""
    if column.native:
        return column.kinds == {"integer"}
    return not engine.count(f"{table} where not {fits(column.text, '0|-?[1-9][0-9]{0,99}')}")


def _identity(column: Column, field: ComparedField, cell: str) -> str | None:
    if field.kind == "text":
        return matching.fold(cell)
    return fields.identity(column.value(cell), field.kind, Zone(field.timezone))


def _common(column: Column, field: ComparedField) -> str:
    text = column.text
    if field.kind == "text":
        return operands.folded(text)
    if field.kind == "boolean":
        return f"case when {text} in ('true', 'false') then {text} end"
    if field.kind in ("date", "timestamp"):
        wall = operands.wall_time(column) if field.timezone == "UTC" else "null"
        return f"cast(coalesce({wall}, {operands.instant(column)}) as varchar)"
    mark = "." if column.form.decimal == "point" else ","
    whole = "(?:0|-?[1-9][0-9]{0,99})"
    return (
        f"case when {fits(text, whole)} then {text} when {fits(text, f'{whole}[{mark}][0-9]{{1,99}}')} "
        f"then rtrim(rtrim(replace({text}, ',', '.'), '0'), '.') end"
    )
