"""The SQL that pairs the rows of a table's two sides by key, and gives what is wrong with each pair."""

import msgspec

from tieout.drills.tables import keys
from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import exported
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.side import texts
from tieout.drills.tables.verdicts import MATCH, WRONG, CellVerdicts, written_alike

#: A finding's place is the index of a compared field, or one of these for a whole row.
MISSING, EXTRA, SOMEWHERE = -1, -2, -3
#: How the names of each side's columns start in a pair.
BASELINE, EXPORT = "b_", "e_"


class Pairing(msgspec.Struct, frozen=True, kw_only=True):
    """Two that are equal give the same findings for the same views, whatever led to them.

    In a pair, `b_here` or `e_here` is null where that side has no row.
    """

    baseline_key: RowKey
    export_key: RowKey
    verdicts: CellVerdicts
    #: The verdict for a whole pair.
    worst: str
    #: Whether a pair is written alike on both sides, and so needs no verdict.
    is_alike: str
    #: The key's cells as they are shown.
    label: str
    #: A list of the pair's findings, or null.
    found: str

    def pairs(self, baseline: str, export: str) -> str:
        """A query for the pairs of two views. A key that repeats on both sides multiplies."""
        sides = (BASELINE, self.baseline_key.over(baseline)), (EXPORT, self.export_key.over(export))
        first, second = (
            f"(select columns(*) as '{prefix}\\0' from (select *, true as here from {rows}))"
            for prefix, rows in sides
        )
        names = self.export_key.names
        return f"from {first} full join {second} on {keys.pairs(names('b_k'), names('e_k'))}"

    def judged(self, pairs: str, *more: str) -> str:
        """A query for each pair's key, `label`, `found`, and `more`."""
        parts = [f"coalesce(b_{part}, e_{part}) as {part}" for part in self.export_key.names()]
        columns = [*parts, f"{self.label} as label", f"{self.found} as found", *more]
        return (
            f"select {', '.join(columns)} "
            f"from (select *, {self.worst} as worst from ({self.verdicts.over(pairs)}))"
        )

    def findings(self, judged: str) -> str:
        """A query with a row for each finding, from a relation that `judged` gave."""
        parts = ", ".join(f"{part}::varchar as {part}" for part in self.export_key.names())
        return f"select {parts}, label, unnest(found, max_depth := 2) from {judged}"


def keys_of(engine: Engine, aligned: Aligned) -> tuple[RowKey, RowKey]:
    """The baseline's key and the export's."""
    return (
        keys.build(engine, aligned.baseline_rows, [field.baseline for field in aligned.key], aligned.key),
        keys.build(engine, aligned.export_rows, exported(aligned.key), aligned.key),
    )


def build(aligned: Aligned, baseline_key: RowKey, export_key: RowKey, *, in_detail: bool) -> Pairing:
    """Without `in_detail`, a row that is certainly invalid is one finding, with no field and no label."""
    verdicts, entries, alike = CellVerdicts(), {}, ["b_here is not null", "e_here is not null"]
    for place, field in enumerate(aligned.compared):
        baseline = field.baseline.under(BASELINE)
        if field.export:
            export = field.export.under(EXPORT)
            entries[place] = verdicts.add(field, baseline, export), baseline.text, export.text
            alike.append(f"({written_alike(baseline, export)})")
        elif not field.node.optional:
            entries[place] = str(WRONG), baseline.text, "null"
            alike.append("false")
    listed = ", ".join(_entry(place, *entry) for place, entry in entries.items()) or _entry(SOMEWHERE, MATCH)
    labels = (
        texts(column.under(EXPORT) for column in exported(aligned.key)),
        texts(field.baseline.under(BASELINE) for field in aligned.key),
    )
    baseline_key, export_key = keys.narrowed(baseline_key, export_key, aligned.key)
    return Pairing(
        baseline_key=baseline_key,
        export_key=export_key,
        verdicts=verdicts,
        worst=f"greatest({', '.join([str(MATCH), *(entry[0] for entry in entries.values())])})",
        is_alike=" and ".join(alike),
        label=f"case when b_here is null then {labels[0]} else {labels[1]} end" if in_detail else "null",
        found=(
            f"case when e_here is null then [{_entry(MISSING, MATCH)}] "
            f"when b_here is null then [{_entry(EXTRA, MATCH)}] "
            f"when worst = {MATCH} then null "
            f"when worst = {WRONG} and not {in_detail} then [{_entry(SOMEWHERE, WRONG)}] "
            f"else [entry for entry in [{listed}] if entry.verdict != {MATCH}] end"
        ),
    )


def _entry(place: int, verdict: object, baseline: str = "null", export: str = "null") -> str:
    return f"{{place: {place}, verdict: {verdict}, baseline: {baseline}::varchar, export: {export}::varchar}}"
