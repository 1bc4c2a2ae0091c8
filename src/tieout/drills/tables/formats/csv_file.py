"""CSV and TSV. Python's reader sets the rules; DuckDB's stands in for it where both must agree."""

import io
import re
import shutil
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from tieout.documents import encodings, files
from tieout.drills.tables import staging
from tieout.drills.tables.engine import Engine, literal
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Column, Lines, Side
from tieout.tables import delimited
from tieout.tables.delimited import Layout

_LONGEST_LINE = 256 * 1024  # DuckDB's buffers grow with this. A longer line goes to Python.
_BLOCK = 64 * 1024  # It stays in the processor's cache between the searches of it.
_LONE_RETURN = re.compile(rb"\r(?!\n)")
#: Few quotes have a space on either side, and asking that first halves the search for a loose one.
_QUOTE_BY_SPACE = rb'"(?<![^ ]"(?! ))'
_NOT_BLANK = r"[^\s\pZ\x0b\x1c-\x1f\x85]"  # As str.strip has it.


def read(engine: Engine, path: Path, name: str, source: File, key: Collection[str], *, careful: bool) -> Side:
    """Unless `careful`, the view may raise DuckDB's errors, for faults and for mere oddities alike."""
    with path.open("rb") as stream:
        layout = delimited.read_layout(stream, name, key, source.conventions.encoding)
        columns = {title: Column(f"c{place}", {"text"}) for place, title in enumerate(layout.columns)}
        names = [column.sql for column in columns.values()]
        plain = None if careful else _plain_file(engine, path, stream, layout)
        lines, is_bare = _count_lines(plain, layout.delimiter, len(names)) if plain else (None, False)
        if plain and lines is not None:
            size = lines if plain.stat().st_size > engine.memory_limit // 4 else 0
            view = engine.view(_sized(_cells(plain, names, layout.delimiter), len(names), size))
            whole = f"({_sized(_lines(plain, layout.delimiter), 1, size)})"
            bare = Lines(whole, layout.delimiter, names) if is_bare else None
        else:
            rows, bare = delimited.read_cells(stream, name, layout), None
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
        bare=bare,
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
                shutil.copyfileobj(text, copy)
        except UnicodeError:
            return None
        finally:
            text.detach()
    return path


def _count_lines(path: Path, delimiter: str, width: int) -> tuple[int | None, bool]:
    """How many lines there are up to the last that is filled, and whether they are no more than their cells.

    The count is None if a quote is loose: DuckDB drops spaces between a quote and the edge of a cell, where
    Python keeps or refuses them.
    """
    edge = re.escape(delimiter).encode() + rb"\r\n"
    loose = re.compile(_QUOTE_BY_SPACE + rb'(?: +(?:["%s]|\Z)|(?<=[%s] ")|(?<=  "))' % (edge, edge))
    ends, last = 0, b""
    with path.open("rb") as stream:
        header = stream.readline(_LONGEST_LINE)
        is_bare = delimiter in delimited.DELIMITERS and header.count(delimiter.encode()) == width - 1
        stream.seek(0)
        while chunk := stream.read(_BLOCK) + stream.readline(_LONGEST_LINE):
            if b'"' in chunk:
                is_bare = False
                if loose.search(b"\n" + chunk):
                    return None, False
            ends, last = ends + _line_ends(chunk), chunk
    return ends + 1 - _line_ends(last[len(last.rstrip(b"\r\n")) :]), is_bare


def _line_ends(data: bytes) -> int:
    lone_returns = len(_LONE_RETURN.findall(data)) if b"\r" in data else 0
    return len(data) - len(data.replace(b"\n", b"")) + lone_returns  # Three times as fast as `count`.


def _cells(path: Path, names: list[str], delimiter: str) -> str:
    """A query that leaves out blank rows."""
    scan, filled = _scan(path, names, delimiter, '"'), _is_filled(f"concat({', '.join(names)})")
    return f"from {scan} where if(c0 between '!' and '~', true, {filled})"


def _lines(path: Path, delimiter: str) -> str:
    """The rows of `_cells` for a file without quotes. With a quote as the delimiter, each stays whole."""
    scan, mark = _scan(path, ["line"], '"', ""), literal(delimiter)
    starts_filled = f"line between '!' and '~' and not starts_with(line, {mark})"
    filled = _is_filled(f"replace(line, {mark}, '')")
    return f"from {scan} where if({starts_filled}, true, {filled})"


def _sized(query: str, width: int, size: int) -> str:
    """The same rows, which DuckDB is led to expect `size` of, unless that is 0.

    It takes any CSV file for a few rows, and would leave a join that spills to one thread.
    """
    nothing = f"select {', '.join(['null'] * width)} from range({size}) where random() < 0"
    return f"{query} union all {nothing}" if size else query


def _is_filled(text: str) -> str:
    return f"regexp_matches({text}, {literal(_NOT_BLANK)})"


def _scan(path: Path, names: list[str], delimiter: str, quote: str) -> str:
    """A scan that guesses nothing, and gives text."""
    return (
        f"read_csv({literal(str(path))}, columns = {dict.fromkeys(names, 'varchar')}, auto_detect = false, "
        f"header = true, delim = {literal(delimiter)}, quote = '{quote}', escape = '{quote}', "
        f"hive_partitioning = false, max_line_size = {_LONGEST_LINE}, buffer_size = {8 * files.MIB})"
    )
