"""CSV and TSV. Python's reader sets the rules; DuckDB's stands in for it where both must agree."""

import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from tieout.documents import encodings, files
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Side
from tieout.tables import delimited
from tieout.tables.delimited import Layout

_LONGEST_LINE = 256 * 1024  # DuckDB's buffers grow with this. A longer line goes to Python.
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_NOT_BLANK = r"[^\s\pZ\x0b\x1c-\x1f\x85]"  # As str.strip has it.


def read(engine: Engine, path: Path, name: str, source: File, key: Collection[str], *, careful: bool) -> Side:
    """Unless `careful`, the view may raise DuckDB's errors, for faults and for mere oddities alike."""
    with path.open("rb") as stream:
        layout = delimited.read_layout(stream, name, key, source.conventions.encoding)
        columns = {title: Column(f"c{place}", {"text"}) for place, title in enumerate(layout.columns)}
        names = [column.sql for column in columns.values()]
        plain = None if careful else _plain_file(engine, path, stream, layout)
        lines = _count_lines(plain, layout.delimiter) if plain else None
        if plain and lines is not None:
            view = _scan(engine, plain, names, layout.delimiter)
        else:
            rows = delimited.read_cells(stream, name, layout)
            view = staging.stage_rows(engine, ([cell or None for cell in row] for row in rows), names)

    def has_rows(count: int) -> bool:
        """No row is less than a line, so if there is a row for each line below the header, none was lost."""
        if lines is None or count == lines - 1:
            return True
        with path.open("rb") as again:
            return count == sum(1 for _ in delimited.read_cells(again, name, layout))

    return Side(
        name=name,
        view=view,
        columns=columns,
        conventions=source.conventions,
        untyped=True,
        point_is_usual=layout.point_is_usual and not source.own,
        lines_above_header=layout.lines_before - 1,
        is_assumed=layout.is_assumed,
        has_rows=has_rows,
        lines=lines,
    )


def _plain_file(engine: Engine, path: Path, stream: BinaryIO, layout: Layout) -> Path | None:
    """The table as UTF-8 below one line of header, or None if DuckDB might read it differently."""
    if layout.space_after_delimiter or not layout.delimiter.isascii():
        return None
    if layout.encoding != encodings.UTF_8 or layout.lines_before > 1:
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
    return path


def _count_lines(path: Path, delimiter: str) -> int | None:
    """How many lines there are up to the last that is filled, or None if a quote is loose.

    DuckDB drops spaces between a quote and the edge of a cell, where Python keeps or refuses them.
    """
    edge = re.escape(delimiter).encode() + rb"\r\n"
    loose = re.compile(rb'"(?: +(?:["%s]|\Z)|(?<=[%s] ")|(?<=  "))' % (edge, edge))
    ends, last = 0, b""
    with path.open("rb") as stream:
        while chunk := stream.read(files.MIB) + stream.readline(_LONGEST_LINE):
            if b'"' in chunk and loose.search(b"\n" + chunk):
                return None
            ends, last = ends + _line_ends(chunk), chunk
    return ends + 1 - _line_ends(last[len(last.rstrip(b"\r\n")) :])


def _line_ends(data: bytes) -> int:
    lone_returns = len(_LONE_RETURN.findall(data)) if b"\r" in data else 0
    return len(data) - len(data.replace(b"\n", b"")) + lone_returns  # Three times as fast as `count`.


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
