"""The SQL that pairs the rows of a table's two sides by key, and gives what is wrong with each pair."""

from tieout.drills.tables import keys as row_keys
from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import exported
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.side import texts
from tieout.drills.tables.verdicts import MATCH, WRONG, CellVerdicts, written_alike

#: A finding's place is the index of a compared field, or one of these for a whole row.
MISSING, EXTRA, SOMEWHERE = -1, -2, -3
#: How the names of each side's columns start in a pair. `b_here` or `e_here` is null for a side with no row.
BASELINE, EXPORT = "b_", "e_"

#: The baseline's key and the export's.
Keys = tuple[RowKey, RowKey]


def keys_of(engine: Engine, aligned: Aligned) -> Keys:
    """Each side's key, which holds for the rows that were surveyed."""
    return (
        row_keys.build(engine, aligned.baseline_rows, [field.baseline for field in aligned.key], aligned.key),
        row_keys.build(engine, aligned.export_rows, exported(aligned.key), aligned.key),
    )


def pairs(keys: Keys, baseline: str, export: str, portion: str = "true") -> str:
    """A query for the pairs of two views, each with its key. A key that repeats on both sides multiplies.

    `portion` is a condition on the key, for the rows that take part.
    """
    first, second = (
        f"(select columns(*) as '{prefix}\\0' "
        f"from (select *, true as here from {key.over(view)} where {portion}))"
        for prefix, key, view in zip((BASELINE, EXPORT), keys, (baseline, export), strict=True)
    )
    names = keys[0].names
    parts = ", ".join(f"coalesce(b_{part}, e_{part}) as {part}" for part in names())
    same_key = row_keys.are_equal(names("b_k"), names("e_k"))
    return f"select *, {parts} from {first} full join {second} on {same_key}"


def findings(aligned: Aligned, key: RowKey, paired: str, *, in_detail: bool) -> str:
    """A query with a row for each finding in a relation of pairs."""
    verdicts, entries, alike = CellVerdicts(), {}, ["b_here is not null", "e_here is not null"]
    for place, field in enumerate(aligned.compared):
        baseline = field.baseline.under(BASELINE)
        if field.export:
            export = field.export.under(EXPORT)
            entries[place] = verdicts.add(field, baseline, export), baseline.text, export.text
            alike.append(written_alike(baseline, export))
        elif not field.node.optional:
            entries[place] = str(WRONG), baseline.text, "null"
            alike.append("false")
    worst = f"greatest({', '.join([str(MATCH), *(entry[0] for entry in entries.values())])})"
    listed = ", ".join(_entry(place, *entry) for place, entry in entries.items()) or _entry(SOMEWHERE, MATCH)
    found = (
        f"case when e_here is null then [{_entry(MISSING, MATCH)}] "
        f"when b_here is null then [{_entry(EXTRA, MATCH)}] "
        f"when worst = {MATCH} then null "
        f"when worst = {WRONG} and not {in_detail} then [{_entry(SOMEWHERE, WRONG)}] "
        f"else [entry for entry in [{listed}] if entry.verdict != {MATCH}] end"
    )
    labels = (
        texts(column.under(EXPORT) for column in exported(aligned.key)),
        texts(field.baseline.under(BASELINE) for field in aligned.key),
    )
    shown = f"case when b_here is null then {labels[0]} else {labels[1]} end" if in_detail else "null"
    parts = ", ".join(f"{part}::varchar as {part}" for part in key.names())
    unlike = f"from {paired} where not ({' and '.join(alike)})"
    return (
        f"select {parts}, {shown} as label, unnest({found}, max_depth := 2) "
        f"from (select *, {worst} as worst from ({verdicts.over(unlike)}))"
    )


def _entry(place: int, verdict: object, baseline: str = "null", export: str = "null") -> str:
    return f"{{place: {place}, verdict: {verdict}, baseline: {baseline}::varchar, export: {export}::varchar}}"
