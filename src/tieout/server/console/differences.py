"""Where two texts differ, in pieces that a page can mark."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from tieout.documents import json_text
from tieout.scoring.result import Field
from tieout.values.plurals import counted

_SHORT, _CONTEXT, _LONGEST_CHANGE = 12, 40, 200
#: The matcher's time grows with the square of this. Past it, all between the first and last change is marked.
_MOST_WORDS = 400
_MOST_CHANGES = 6
_WORD = re.compile(r"\w+|\W")

_Change = tuple[int, int, int, int]  # Its start and end in the claim, then in the record.


class Piece(NamedTuple):
    text: str
    style: str = ""
    """Empty for text that both sides share, "changed", or "note" for what stands in for omitted text."""


def marked(field: Field) -> tuple[list[Piece], list[Piece]] | None:
    """The claim and the record, if both are texts and too long to compare at a glance."""
    if field.match or not (isinstance(field.claim, str) and isinstance(field.record, str)):
        return None
    if max(len(field.claim), len(field.record)) <= _SHORT or field.claim == field.record:
        return None
    changes = _changes(field.claim, field.record, field.rule == "string")
    return (
        _pieces(field.claim, [change[:2] for change in changes]),
        _pieces(field.record, [change[2:] for change in changes]),
    )


def _changes(claim: str, record: str, ignores_case: bool) -> list[_Change]:
    start = _shared_start(claim, record)
    tail = _shared_start(claim[start:][::-1], record[start:][::-1])
    first, second = (
        _WORD.findall(text[start : len(text) - tail][: 20 * _MOST_WORDS]) for text in (claim, record)
    )
    whole = (start, len(claim) - tail, start, len(record) - tail)
    if max(len(first), len(second)) > _MOST_WORDS or max(whole[1], whole[3]) - start > 20 * _MOST_WORDS:
        return [whole]
    left, right = ([word.casefold() if ignores_case else word for word in words] for words in (first, second))

    def offset(words: list[str], count: int) -> int:
        return start + sum(map(len, words[:count]))

    found = [
        (offset(first, a), offset(first, b), offset(second, c), offset(second, d))
        for kind, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        if kind != "equal"
    ]
    if len(found) > _MOST_CHANGES:
        rest = found[_MOST_CHANGES - 1]
        found[_MOST_CHANGES - 1 :] = [(rest[0], found[-1][1], rest[2], found[-1][3])]
    return found or [whole]


def _shared_start(first: str, second: str) -> int:
    """How many characters are the same from the start. It stops short of a word that is only partly so."""
    pairs = enumerate(zip(first, second, strict=False))
    length = next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))
    begun = re.search(r"(?<=\W)\w+\Z", first[max(0, length - _SHORT) : length])
    goes_on = first[length : length + 1].isalnum() or second[length : length + 1].isalnum()
    return length - len(begun[0]) if begun and goes_on else length


def _pieces(text: str, changes: list[tuple[int, int]]) -> list[Piece]:
    pieces, position = [Piece('"')], 0
    for number, (start, end) in enumerate(changes):
        pieces += _cut(text[position:start], _CONTEXT if number else 0, _CONTEXT, "")
        pieces += _cut(text[start:end], _LONGEST_CHANGE, _CONTEXT, "changed")
        position = end
    return [*pieces, *_cut(text[position:], _CONTEXT, 0, ""), Piece('"')]


def _cut(text: str, head: int, tail: int, style: str) -> list[Piece]:
    """The text, without its middle if it is long. An empty change marks where the other has text."""
    omitted = len(text) - head - tail
    if omitted <= _CONTEXT:
        return [Piece(_quoted(text), style)]
    ends = [Piece(_quoted(end), style) for end in (text[:head], text[len(text) - tail :])]
    return [ends[0], Piece(f"… {counted(omitted, 'character')} …", "note"), ends[1]]


def _quoted(text: str) -> str:
    return json_text.dumps(text).decode()[1:-1]
