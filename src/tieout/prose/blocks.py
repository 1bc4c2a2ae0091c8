"""The lines of a message as blocks, each with the block that introduces it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

import msgspec

from tieout.prose.markdown import BlockKind, Line, classify_lines

#: What stands before a line's words: indent, quote marks, and a bullet, number or heading's marks.
OPENING = re.compile(r"[ \t>]*+(?:(?:[-*+•◦▪‣–]|\d{1,3}[.)]|#{1,6})(?:[ \t]++|$)|•)?", re.MULTILINE)
_LOOSE_BULLET = re.compile(r"[ \t]*+[•◦▪‣–]")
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
    depth: int = 0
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
    def announces(self) -> bool:
        """Whether it ends in a colon, or is a title in bold."""
        return self.text.rstrip("*_ ").endswith(":") or bool(_TITLE.fullmatch(self.text))


def read_blocks(text: str) -> list[Block]:
    """In order of place."""
    outline, start = _Outline(), 0
    for words, line in zip(text.split("\n"), classify_lines(text), strict=True):
        if line.kind is BlockKind.RULE:
            outline.rule()
        elif words.strip("> \t"):
            outline.add(words, start, line)
        else:
            outline.after_blank = True
        start += len(words) + 1
    return outline.blocks


class _Outline:
    """Keeps the blocks that are still open, each with a rank: a block belongs to the nearest lower one."""

    # Headings have the ranks 1 to 6. Lines come next, and items and rows follow by their depth.
    _TITLE, _ANNOUNCER, _LINE = 7, 8, 9

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.after_blank = False
        self._open: list[tuple[int, Block]] = []

    def rule(self) -> None:
        if self.blocks and self.blocks[-1].kind is not BlockKind.HEADER:
            self._close(self._TITLE)

    def add(self, words: str, start: int, line: Line) -> None:
        kind = (
            BlockKind.ITEM if line.kind is BlockKind.PARAGRAPH and _LOOSE_BULLET.match(words) else line.kind
        )
        opening = OPENING.match(words) if kind is not BlockKind.CODE else None
        skipped = opening.end() if opening else 0
        body, start = words[skipped:].rstrip(), start + skipped
        cells = tuple(_cells(body, start)) if kind in (BlockKind.HEADER, BlockKind.ROW) else ()
        block = Block(kind, start, start + len(body), body, None, line.depth, line.is_quoted, cells)
        rank = self._rank(block, line, len(words) - len(words.lstrip()))
        self._close(self._ANNOUNCER if self._ends_announcement(rank) else rank)
        block = msgspec.structs.replace(block, parent=self._open[-1][1] if self._open else None)
        self._open.append((rank, block))
        self.blocks.append(block)
        self.after_blank = False

    def _rank(self, block: Block, line: Line, indent: int) -> int:
        if block.kind is BlockKind.HEADING:
            return line.level
        is_inner = block.kind is not BlockKind.PARAGRAPH or block.is_quoted
        if not (is_inner or indent):
            if _TITLE.fullmatch(block.text):
                return self._TITLE
            return self._ANNOUNCER if block.announces else self._LINE
        # The indent counts too: models nest a list by two spaces where Markdown wants three.
        return self._LINE + 1 + 2 * min(indent, _DEEPEST) + (block.kind is BlockKind.ROW)

    def _ends_announcement(self, rank: int) -> bool:
        """What a line announces ends at the first plain paragraph that stands apart from it."""
        return rank == self._LINE and self.after_blank and bool(self._open) and self._open[-1][0] >= rank

    def _close(self, rank: int) -> None:
        while self._open and self._open[-1][0] >= rank:
            self._open.pop()


def _cells(row: str, start: int) -> Iterator[Span]:
    position = int(row.startswith("|"))
    while position < len(row) and (cell := _CELL.match(row, position)):
        yield start + position, start + cell.end()
        position = cell.end() + 1
