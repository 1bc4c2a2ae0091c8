"""The parts of a message that are not plainly the writer's own, current words."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import groupby

from tieout.prose.blocks import Block, Span
from tieout.prose.markdown import BlockKind, has_fence, has_quote, inline_spans

_HTML_STRUCK = re.compile(r"<(/?)(?:s|del|strike)>", re.IGNORECASE)
_OVERSTRUCK = re.compile("(?:.[\u0335\u0336])++")
_ONE_TILDE = re.compile(r"~(?<!~~)[$€£]\d[\d.,]*+~(?!~)")  # As chat programs strike out.
_IN_QUOTES = re.compile(r'"(?<![\w"]")(?=\S)[^"\n]++"|“[^“”]++”|«[^«»]++»')


class Mark(StrEnum):
    """How a span is set apart."""

    STRUCK = "struck out"
    QUOTED = "in a block quote"
    IN_QUOTES = "between quotation marks"
    CODE = "in a fenced block of code"
    INLINE_CODE = "between backticks"


class Spans:
    """Spans of a text, joined where they overlap, in which an offset is quick to look up."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._edges: list[int] = []
        for start, end in sorted(spans):
            if self._edges and start <= self._edges[-1]:
                self._edges[-1] = max(end, self._edges[-1])
            else:
                self._edges += (start, end)

    def __contains__(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __iter__(self) -> Iterator[Span]:
        return zip(self._edges[::2], self._edges[1::2], strict=True)


#: A text with none of a mark's signs has no span with that mark.
_SIGNS = {
    Mark.STRUCK: "~<\u0335\u0336",
    Mark.QUOTED: ">",
    Mark.IN_QUOTES: '"“«',
    Mark.CODE: "`~",
    Mark.INLINE_CODE: "`",
}


def possible_marks(text: str) -> list[Mark]:
    """The marks that are worth looking for. Most messages have none."""
    return list({mark: None for mark, signs in _SIGNS.items() for sign in signs if sign in text})


def needs_blocks(mark: Mark, text: str) -> bool:
    """A quick test that spares most messages the parser."""
    match mark:
        case Mark.STRUCK:
            return "~~" in text
        case Mark.QUOTED:
            return has_quote(text)
        case Mark.CODE:
            return has_fence(text)
        case Mark.INLINE_CODE:
            return "`" in text
    return False


def find_marked(mark: Mark, text: str, blocks: list[Block]) -> Iterator[Span]:
    """The spans that have this mark, in no order."""
    match mark:
        case Mark.STRUCK:
            yield from _inline("struck", "~~", text, blocks)
            yield from _struck_by_tags(text)
            yield from (found.span() for found in _ONE_TILDE.finditer(text))
            if "\u0336" in text or "\u0335" in text:
                yield from (found.span() for found in _OVERSTRUCK.finditer(text))
        case Mark.QUOTED:
            yield from ((block.start, block.end) for block in blocks if block.is_quoted)
        case Mark.IN_QUOTES:
            yield from (found.span() for found in _IN_QUOTES.finditer(text))
        case Mark.CODE:
            yield from ((block.start, block.end) for block in blocks if block.kind is BlockKind.CODE)
        case Mark.INLINE_CODE:
            yield from _inline("code", "`", text, blocks)


def _inline(name: str, sign: str, text: str, blocks: list[Block]) -> Iterator[Span]:
    for start, end in _paragraphs(text, blocks):
        if text.find(sign, start, end) >= 0:
            spans = inline_spans(text[start:end])
            yield from ((start + left, start + right) for kind, left, right in spans if kind == name)


def _paragraphs(text: str, blocks: list[Block]) -> Iterator[Span]:
    """A span may run over the lines of one paragraph, and no further."""
    number, numbers, end = 0, [], 0
    for block in blocks:
        number += block.kind is not BlockKind.PARAGRAPH or text.count("\n", end, block.start) > 1
        numbers.append(number)
        end = block.end
    for _, group in groupby(zip(numbers, blocks, strict=True), key=lambda pair: pair[0]):
        if lines := [block for _, block in group if block.kind is not BlockKind.CODE]:
            yield lines[0].start, lines[-1].end


def _struck_by_tags(text: str) -> Iterator[Span]:
    opened: list[int] = []
    for tag in _HTML_STRUCK.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            yield opened.pop(), tag.end()
