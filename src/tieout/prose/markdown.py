"""What markdown-it makes of a text, turned into offsets: its tables, fences, quotes and marked spans."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_DEEPEST = 20
_BLOCK_QUOTE = re.compile(r"^[-*+\d.) \t]*+>", re.MULTILINE)
_UNDER_A_HEADER = re.compile(r"^[ \t>]*+[-:| \t]++$", re.MULTILINE)


class BlockKind(Enum):
    """What a line of a message is."""

    PARAGRAPH = "paragraph"
    HEADING = "heading"
    ITEM = "item of a list"
    HEADER = "header of a table"
    ROW = "row of a table"
    CODE = "code"
    RULE = "rule, or line under a table's header"


class Line(msgspec.Struct):
    """What only the lines around it can show of a line: that it is in a table, a fence or a quote."""

    kind: BlockKind | None = None
    is_quoted: bool = False


def classify_lines(text: str) -> dict[int, Line]:
    """By number, where only a line feed ends a line. A text with none of the three is not parsed."""
    lines: defaultdict[int, Line] = defaultdict(Line)
    if has_fence(text) or has_quote(text) or ("|" in text and _UNDER_A_HEADER.search(text)):
        tokens: list[Token] = []
        _parser().block.parse(text, _parser(), {}, tokens)
        for token in tokens:
            if token.map and token.type in ("blockquote_open", "table_open", "fence"):
                _note(token.type, [lines[number] for number in range(*token.map)])
    return lines


def has_fence(text: str) -> bool:
    """False only if the text has no fenced code."""
    return "```" in text or "~~~" in text


def has_quote(text: str) -> bool:
    """False only if the text has no block quote."""
    return ">" in text and bool(_BLOCK_QUOTE.search(text))


def _note(opened: str, lines: list[Line]) -> None:
    for line in lines:
        if opened == "blockquote_open":
            line.is_quoted = True
        else:
            line.kind = BlockKind.CODE if opened == "fence" else BlockKind.ROW
    if opened == "table_open":
        lines[0].kind, lines[1].kind = BlockKind.HEADER, BlockKind.RULE


def inline_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Each `code` and `struck` span of one paragraph or cell, with its marks."""
    tokens: list[Token] = []
    _parser().inline.parse(text, _parser(), {}, tokens)
    position, opened = 0, []
    for token in tokens:
        start, position = position, position + _width(token, text, position)
        if token.type == "code_inline":
            yield "code", start, position
        elif token.type == "s_open":
            opened.append(start)
        elif token.type == "s_close":
            yield "struck", opened.pop(), position


def _width(token: "Token", text: str, start: int) -> int:
    """The parser keeps no offsets. With so few rules on, each token shows how much text it took."""
    if token.type != "code_inline":
        return len(token.markup or token.content)
    inner = start + len(token.markup)
    is_trimmed = not text.startswith(token.markup, inner + len(token.content))
    return len(token.content) + 2 * len(token.markup) + 2 * is_trimmed


@cache
def _parser() -> "MarkdownIt":
    """Indented code is off, because models indent lists and paragraphs as they please."""
    from markdown_it import MarkdownIt

    rules = ["blockquote", "fence", "heading", "hr", "list", "table", "backticks", "escape", "strikethrough"]
    parser = MarkdownIt("zero", {"maxNesting": _DEEPEST}).enable(rules)
    parser.block.ruler.before("paragraph", "ends_early", _ends_early, {"alt": ["blockquote"]})
    return parser


def _ends_early(state: "StateBlock", line: int, _end: int, is_asked: bool) -> bool:
    """A quote ends at a line without >, and a table at a line with too few cells to be a row of it.

    Markdown would go on in both. That gives a writer's next words to the quote or the table, and lets a short
    text take quadratic time. The parser asks this rule whether a line ends either.
    """
    if not is_asked or state.parentType != "table":
        return is_asked
    if state.env.get("row") != line - 1:  # The first row, which is two lines below the header.
        state.env["bars"] = _bars(state, line - 2)
    state.env["row"] = line
    return bool(_bars(state, line) < max(1, state.env["bars"] // 4))


def _bars(state: "StateBlock", line: int) -> int:
    return state.src.count("|", state.bMarks[line], state.eMarks[line])
