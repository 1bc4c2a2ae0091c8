"""Divides the keys of two Parquet files into portions, when their rows are too many to join in memory.

Each portion reads both files again, which up to a point is quicker than a join that spills. The hash of a key
only chooses its portion. Rows are still paired by their keys, and compared by their cells.
"""

from itertools import pairwise
from math import ceil

from tieout.drills.tables.alignment import Aligned
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import exported
from tieout.drills.tables.keys import RowKey

#: With more, reading the files so often costs as much as the spilling.
_MOST = 3
#: The share of the memory limit that DuckDB gives a join before it spills.
_ROOM = 0.85
#: About how many bytes a join holds for a row, for a cell of a stored type, and for a cell of text.
_ROW, _STORED, _TEXT = 40, 8, 16
#: Text up to this length takes no bytes beyond those.
_INLINE = 12
_SAMPLED_ROWS = 2048


def conditions(engine: Engine, aligned: Aligned, key: RowKey) -> list[str]:
    """SQL for whether a key is in each portion. Every key is in just one, which is the same on both sides."""
    count = _count(engine, aligned)
    if count == 1:
        return ["true"]
    hashed, ends = f"hash({', '.join(key.names())})", [2**64 * each // count for each in range(count + 1)]
    return [f"{hashed} between {start}::ubigint and {end - 1}::ubigint" for start, end in pairwise(ends)]


def _count(engine: Engine, aligned: Aligned) -> int:
    if not (aligned.baseline.is_columnar and aligned.export.is_columnar):
        return 1
    # Equal numbers of two types may have different hashes.
    if any(field.export and field.export.native != field.baseline.native for field in aligned.key):
        return 1
    columns, rows = exported(aligned.fields), engine.count(aligned.export_rows)
    width = _ROW + sum(_STORED if column.native else _TEXT for column in columns)
    room = _ROOM * engine.memory_limit
    lengths = [f"strlen({column.sql})" for column in columns if not column.native]
    if lengths and rows * width > room / _MOST:  # A small table is spared the sample.
        beyond = " + ".join(f"if({length} > {_INLINE}, {length}, 0)" for length in lengths)
        width += engine.all(f"select avg({beyond}) from (from {aligned.export.view} limit {_SAMPLED_ROWS})")[
            0
        ][0]
    count = ceil(rows * width / room)
    return count if 1 < count <= _MOST else 1
