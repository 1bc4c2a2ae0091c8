"""For tables too large to join in memory: sets aside the rows that both sides write identically.

Joining digests and then reading both files again is much faster than spilling every cell to disk. To pass a
changed row off as the baseline's would take a second preimage of MD5, not a mere collision.
"""

from collections.abc import Sequence

from tieout.drills.tables import keys
from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.keys import RowKey
from tieout.drills.tables.side import Column

_BYTES_PER_CELL = 32  # In a join's hash table, for a short text.
_BETWEEN, _NULL = "chr(31)", "chr(30)"


def unsettled(engine: Engine, aligned: Aligned, baseline_key: RowKey, export_key: RowKey) -> list[str]:
    """Both sides with their keys, less any rows that are known to need no finding."""
    sides = [baseline_key.over(aligned.baseline.view), export_key.over(aligned.export.view)]
    pairs = [(field.baseline, field.export) for field in aligned.compared if field.export]
    rows = engine.count(aligned.baseline_rows)
    if (
        rows * len(pairs) * _BYTES_PER_CELL <= engine.memory_limit
        or len(pairs) < len(aligned.compared)
        or any(one.native or other.native or one.form != other.form for one, other in pairs)
    ):
        return sides
    names = export_key.names()
    first, second = (
        _digests(side, names, columns) for side, columns in zip(sides, zip(*pairs, strict=True), strict=True)
    )
    suspects = engine.table(
        f"select {', '.join(f'coalesce(b.{name}, e.{name}) as suspect_{name}' for name in names)} "
        f"from {first} b full join {second} e "
        f"on {keys.pairs(export_key.names('b.k'), export_key.names('e.k'))} "
        "where (b.digest = e.digest) is not true"
    )
    is_suspect = keys.pairs(names, export_key.names("suspect_k"))
    return [f"(from {side} semi join {suspects} on {is_suspect})" for side in sides]


def _digests(side: str, names: Sequence[str], columns: Sequence[Column]) -> str:
    """The digest is null for a row that holds one of the marks, and so could read as another."""
    key, cells = ", ".join(names), ", ".join(column.text for column in columns)
    marked = f", {_BETWEEN}, ".join(f"coalesce({column.text}, {_NULL})" for column in columns)
    return (
        f"(select {key}, if(contains(bare, {_BETWEEN}) or contains(bare, {_NULL}), null, digest) as digest "
        f"from (select {key}, concat({cells}) as bare, md5_number(concat({marked})) as digest from {side}))"
    )
