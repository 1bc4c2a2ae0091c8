"""Exported rows that refer to a row which the export lacks."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from tieout.drills.differences import Difference
from tieout.drills.tables import keys
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import ComparedField, exported
from tieout.drills.tables.findings import Findings, in_order, label
from tieout.drills.tables.side import Column, Side, names_of, texts
from tieout.tables.columns import Form


def dangling(engine: Engine, own: Findings, tables: Mapping[str, Findings]) -> str:
    """A table with a row for each reference that does not resolve. One that is null throughout is none."""
    aligned, names = own.aligned, ", ".join(own.export_key.names())
    kept = names_of(column for fields in [aligned.key, *aligned.references] for column in exported(fields))
    numbered = engine.table(
        f"select row_number() over () as number, {', '.join(kept)} from {aligned.export_rows} "
        f"where {bool(aligned.references)}"
    )
    rows = own.export_key.over(numbered)
    select = f"select number, {names}, {texts(exported(aligned.key))} as label"
    queries = [f"{select}, 0 as place, []::varchar[] as cells from {rows} where false"]
    for place, (reference, fields) in enumerate(
        zip(aligned.table.references, aligned.references, strict=True)
    ):
        target, columns = tables[reference.table], exported(fields)
        if len(columns) < len(fields):
            queries.append(f"{select}, {place}, [] from {rows}")
            continue
        like = target.aligned.key
        columns = [
            _read_as(column, field, aligned.export) for column, field in zip(columns, like, strict=True)
        ]
        key = keys.build(engine, aligned.export_rows, columns, like)
        targets = ", ".join(f"{part} as target_{part}" for part in key.names())
        queries.append(
            f"{select}, {place}, {texts(columns)} from {key.over(rows, 'r')} "
            f"anti join (select {targets} from {target.export_key.over(target.aligned.export_rows)}) "
            f"on {keys.are_equal(key.names('r'), key.names('target_k'))} "
            f"where coalesce({', '.join(key.names('r'))}) is not null"
        )
    return engine.table(" union all ".join(queries))


def differences(engine: Engine, own: Findings, table: str) -> Iterator[Difference]:
    aligned = own.aligned
    rows = f"select label, place, cells from {table} order by {in_order(own.export_key)}, place, cells, label"
    for key, place, cells in engine.stream(rows):
        yield Difference(
            aligned.table.name,
            "invalid",
            label(aligned.key, key),
            f"refers to no exported row of {aligned.table.references[place].table}",
            ", ".join(field.name for field in aligned.references[place]),
            export=", ".join(cell or "" for cell in cells),
        )


def _read_as(column: Column, key: ComparedField, side: Side) -> Column:
    """A reference is read as the key that it points to."""
    if column.form.kind == "text" and not column.native:  # Its own cells have settled no convention.
        return replace(
            column, form=Form(key.kind, side.conventions.decimal or "point", side.conventions.dates or "dmy")
        )
    return replace(column, form=replace(column.form, kind=key.kind))
