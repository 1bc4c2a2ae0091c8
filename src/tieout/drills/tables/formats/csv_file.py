"""CSV and TSV. Python's reader sets the rules; DuckDB's stands in for it where both must agree."""

import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from tieout.documents import files
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.tables import delimited
from tieout.tables.delimited import Layout

_LONGEST_LINE = 256 * 1024  # DuckDB's buffers grow with this. A longer line goes to Python.
_NOT_BLANK = r"[^\s\pZ\x0b\x1c-\x1f\x85]"  # As str.strip has it.


def read(engine: Engine, path: Path, name: str, source: File, key: Collection[str], *, careful: bool) -> Side:
    """Unless `careful`, the view may raise DuckDB's errors, for faults and for mere oddities alike."""
    with path.open("rb") as stream:
        layout = delimited.read_layout(stream, name, key)
        columns = {title: Column(f"c{place}", {"text"}) for place, title in enumerate(layout.columns)}
        names = [column.sql for column in columns.values()]
        if not careful and (plain := _plain_file(engine, path, stream, layout)):
            view = _scan(engine, plain, names, layout.delimiter)
        else:
            rows = delimited.read_cells(stream, name, layout)
            view = staging.stage_rows(engine, ([cell or None for cell in row] for row in rows), names)
    return Side(
        name=name,
        view=view,
        columns=columns,
        conventions=source.conventions,
        untyped=True,
        point_is_usual=layout.point_is_usual and not source.own,
        lines_above_header=layout.lines_before - 1,
    )


def _plain_file(engine: Engine, path: Path, stream: BinaryIO, layout: Layout) -> Path | None:
    """The table as UTF-8 below one line of header, or None if DuckDB might read it differently."""
    if layout.space_after_delimiter or not layout.delimiter.isascii():
        return None
    if not layout.encoding.startswith("utf-8") or layout.lines_before > 1:
        stream.seek(0)
        path = engine.scratch_file()
        text = io.TextIOWrapper(stream, layout.encoding, newline="")
        try:
            with path.open("w", encoding="utf-8", newline="") as copy:
                last = next(islice(text, layout.lines_before - 1, None), "")
                copy.write(
                    layout.delimiter.join("c" * len(layout.columns)) + last[len(last.rstrip("\r\n")) :]
                )
                while chunk := text.read(files.MIB):
                    copy.write(chunk)
        except UnicodeError:
            return None
        finally:
            text.detach()
    return None if _has_loose_quote(path, layout.delimiter) else path


def _has_loose_quote(path: Path, delimiter: str) -> bool:
    """DuckDB drops spaces between a quote and the edge of a cell, where Python keeps or refuses them."""
    edge = re.escape(delimiter).encode() + rb"\r\n"
    loose = re.compile(rb'"(?: +(?:["%s]|\Z)|(?<=[%s] ")|(?<=  "))' % (edge, edge))
    with path.open("rb") as stream:
        while chunk := stream.read(files.MIB) + stream.readline(_LONGEST_LINE):
            if b'"' in chunk and loose.search(b"\n" + chunk):
                return True
    return False


def _scan(engine: Engine, path: Path, names: list[str], delimiter: str) -> str:
    """A view that guesses nothing, gives text, and leaves out blank rows."""
    scan = (
        f"read_csv({literal(str(path))}, columns = {dict.fromkeys(names, 'varchar')}, auto_detect = false, "
        f"header = true, delim = {literal(delimiter)}, quote = '\"', escape = '\"', "
        "hive_partitioning = false, "
        f"max_line_size = {_LONGEST_LINE}, buffer_size = {8 * files.MIB})"
    )
    filled = f"regexp_matches(concat({', '.join(names)}), {literal(_NOT_BLANK)})"
    return engine.view(f"from {scan} where case when c0 between '!' and '~' then true else {filled} end")
