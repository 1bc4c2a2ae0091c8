"""Parquet, whose numbers, truth values and times keep their own types."""

import re
from pathlib import Path

import duckdb

from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables import header
from tieout.tables.columns import ColumnType

_KINDS: dict[str, ColumnType] = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)": "integer",
    r"FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)": "float",
    "BOOLEAN": "boolean",
    "DATE": "date",
    r"TIMESTAMP[\w ]*": "timestamp",
}


def read(engine: Engine, path: Path, name: str, source: File, *, careful: bool) -> Side:
    scan = f"read_parquet({literal(str(path))}, hive_partitioning = false)"
    try:
        described = engine.all(f"describe from {scan}")
        if careful:
            engine.all(f"select max(hash(columns(*))) from {scan}")
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        raise InputError(f"{name}: not a readable Parquet file; it may be cut off or damaged") from error
    titles = header.column_names([row[0] for row in described], name)
    columns, cells = zip(*(_column(f"c{place}", row[1]) for place, row in enumerate(described)), strict=True)
    aliases = ", ".join(column.sql for column in columns)
    view = engine.view(f"select {', '.join(cells)} from {scan} file({aliases})")
    return Side(
        name=name,
        view=view,
        columns=dict(zip(titles, columns, strict=False)),
        conventions=source.conventions,
        is_columnar=True,
    )


def _column(sql: str, native: str) -> tuple[Column, str]:
    """A column, and the expression that selects it. Every other type is read as a database's would be."""
    for types, kind in _KINDS.items():
        if re.fullmatch(types, native):
            return Column(sql, {kind}, native), sql
    nested = native.startswith(("STRUCT", "MAP", "JSON", "VARIANT")) or native.endswith("]")
    value = f"to_json({sql})" if nested else f"lower(hex({sql}))" if native == "BLOB" else sql
    return Column(sql, {"text"}, nested=nested), f"cast({value} as varchar) as {sql}"
