"""The lines of a message as blocks, each with the block that introduces it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

import msgspec

from tieout.prose.markdown import BlockKind, Line, classify_lines

#: What stands before a line's words: indent, quote marks, and a bullet, number or heading's marks.
OPENING = re.compile(
    r"[ \t>]*+(?:(?:(?P<bullet>[-*+•◦▪‣–]|\d{1,3}[.)])|(?P<hashes>#{1,6}))(?:[ \t]++|$)|(?P<dot>•))?",
    re.MULTILINE,
)
_RULE = re.compile(r"[ \t]*+(?:[-*_=] ?){3,}+[ \t]*+")
_PLAIN = Line()
_KINDS = {
    "bullet": BlockKind.ITEM,
    "dot": BlockKind.ITEM,
    "hashes": BlockKind.HEADING,
    None: BlockKind.PARAGRAPH,
}
_CELL = re.compile(r"(?:\\.|[^|\\])*+\\?")
_TITLE = re.compile(r"(\*\*|__)[^*_$€£]++\1")
_DEEPEST = 24

Span = tuple[int, int]


class Block(msgspec.Struct, frozen=True, eq=False):
    """One line that is not blank. `start` and `end` leave out its indent and its bullet."""

    kind: BlockKind
    start: int
    end: int
    text: str
    parent: "Block | None"
    """The item that it is nested in, the line that announces it, its table's header, or its heading."""
    is_quoted: bool = False
    cells: tuple[Span, ...] = ()

    def parents(self) -> Iterator["Block"]:
        """The blocks that introduce this one, nearest first."""
        block = self.parent
        while block is not None:
            yield block
            block = block.parent

    def column_at(self, position: int) -> int | None:
        """Which cell of a table's row holds this offset."""
        column = bisect_right(self.cells, position, key=itemgetter(0)) - 1
        return column if column >= 0 and position < self.cells[column][1] else None

    def cell(self, column: int, longest: int | None = None) -> str:
        """The text of a cell, or its first `longest` characters. It is empty where the row is too short."""
        start, end = self.cells[column] if column < len(self.cells) else (self.start, self.start)
        end = end if longest is None else min(end, start + longest)
        return self.text[start - self.start : end - self.start].strip()

    @property
    def depth(self) -> int:
        """How many lists it is in."""
        return sum(block.kind is BlockKind.ITEM for block in (self, *self.parents()))

    @property
    def announces(self) -> bool:
        """Whether it ends in a colon, or is a title in bold."""
        return _ends_in_colon(self.text) or bool(_TITLE.fullmatch(self.text))


def read_blocks(text: str) -> list[Block]:
    """In order of place."""
    outline, start, lines = _Outline(), 0, classify_lines(text)
    for number, words in enumerate(text.split("\n")):
        line = lines.get(number, _PLAIN)
        if not words.strip("> \t"):
            outline.after_blank = True
        elif line.kind is BlockKind.RULE or (not line.kind and _RULE.fullmatch(words)):
            outline.rule()
        else:
            outline.add(words, start, line)
        start += len(words) + 1
    return outline.blocks


class _Outline:
    """Keeps the blocks that are still open, each with a rank: a block belongs to the nearest lower one."""

    # Headings have the ranks 1 to 6. Lines come next, and items and rows follow by their indent.
    _TITLE, _ANNOUNCER, _LINE = 7, 8, 9

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.after_blank = False
        self._open: list[tuple[int, Block]] = []

    def rule(self) -> None:
        if self.blocks and self.blocks[-1].kind is not BlockKind.HEADER:
            self._close(self._TITLE)

    def add(self, words: str, start: int, line: Line) -> None:
        opening = OPENING.match(words)
        assert opening  # Every part of it is optional.
        kind = line.kind or _KINDS[opening.lastgroup]
        skipped = 0 if kind is BlockKind.CODE else opening.end()
        body, start = words[skipped:].rstrip(), start + skipped
        if kind is BlockKind.HEADING:
            rank = len(opening["hashes"])
        else:
            rank = self._rank(kind, body, len(words) - len(words.lstrip()) + line.is_quoted)
        self._close(self._ANNOUNCER if self._ends_announcement(rank) else rank)
        parent = self._open[-1][1] if self._open else None
        cells = tuple(_cells(body, start)) if kind in (BlockKind.HEADER, BlockKind.ROW) else ()
        self.blocks.append(Block(kind, start, start + len(body), body, parent, line.is_quoted, cells))
        self._open.append((rank, self.blocks[-1]))
        self.after_blank = False

    def _rank(self, kind: BlockKind, body: str, indent: int) -> int:
        """Lists go by bullet and indent alone. Models nest them by two spaces where Markdown wants three."""
        if indent or kind is not BlockKind.PARAGRAPH:
            return self._LINE + 1 + 2 * min(indent, _DEEPEST) + (kind is BlockKind.ROW)
        if _TITLE.fullmatch(body):
            return self._TITLE
        return self._ANNOUNCER if _ends_in_colon(body) else self._LINE

    def _ends_announcement(self, rank: int) -> bool:
        """What a line announces ends at the first plain paragraph that stands apart from it."""
        return rank == self._LINE and self.after_blank and bool(self._open) and self._open[-1][0] >= rank

    def _close(self, rank: int) -> None:
        while self._open and self._open[-1][0] >= rank:
            self._open.pop()


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith(":")


def _cells(row: str, start: int) -> Iterator[Span]:
    position = int(row.startswith("|"))
    while position < len(row) and (cell := _CELL.match(row, position)):
        yield start + position, start + cell.end()
        position = cell.end() + 1
