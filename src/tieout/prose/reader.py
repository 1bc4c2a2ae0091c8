"""The one reader of a message. Every offset counts characters of the text as it was given."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

import msgspec

from tieout.errors import InputError
from tieout.lazy import lazy
from tieout.prose.blocks import OPENING, Block, read_blocks
from tieout.prose.identifiers import Identifier, find_identifiers
from tieout.prose.marks import Mark, Spans, find_marked, needs_blocks, possible_marks
from tieout.prose.sentences import sentence_starts
from tieout.values.amounts import Amount, Unread, find_money
from tieout.values.dates import Date, Time, find_dates, find_times
from tieout.values.signs import has_digit, lower_in_place

#: The most characters that a message may have.
LONGEST_MESSAGE = 200_000

_START = attrgetter("start")
_FOLDS = (("’", "'"), ("‘", "'"), ("‑", "-"), ("\u00a0", " "), ("\u202f", " "), ("*", " "), ("`", " "))
_LAST_COLON, _LONGEST_LEAD_IN = re.compile(r": *+(?=\n)"), 200
_UNMARKED = Spans(())
_Found = TypeVar("_Found", Amount, Identifier, Date, Time)


class TooLongError(InputError):
    """A message is past `LONGEST_MESSAGE`. No part of it was read, so nothing may pass on its words."""


class Prose:
    """One message. Each part is read when it is first asked for, and in time linear in the text."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_MESSAGE:
            raise TooLongError(f"a message has more than {LONGEST_MESSAGE:,} characters, so it was not read")
        self.text = text
        self._lines = text.replace("\r\n", " \n").replace("\r", "\n") if "\r" in text else text
        self.has_digit = has_digit(text)
        self._marked: dict[Mark, Spans] = {}
        self._sentences: dict[int, Sentence] = {}

    @lazy
    def folded(self) -> str:
        """For searching, with the same offsets."""
        return fold(self._lines)

    @lazy
    def blocks(self) -> list[Block]:
        """Its lines. This is the one costly part, where the text has Markdown."""
        return read_blocks(self._lines)

    @lazy
    def sentences(self) -> list["Sentence"]:
        """Those that are not blank."""
        return [sentence for start in self._starts if (sentence := self.sentence_at(start)).text]

    @lazy
    def amounts(self) -> list[Amount]:
        """Sums of money, struck out or not."""
        return [found for found in self.money if isinstance(found, Amount)]

    @lazy
    def money(self) -> list[Amount | Unread]:
        """The amounts, and between them the money that could not be read whole."""
        return find_money(self._lines, self.has_digit)

    @lazy
    def ids(self) -> list[Identifier]:
        """Ids and mail addresses. The digits of an amount or a date are none."""
        if not (self.has_digit or "@" in self.text):
            return []
        ids = [found for found in find_identifiers(self.text) if not _is_date(found.name)]
        if not (ids and self.money):
            return ids
        taken = Spans((amount.start, amount.end) for amount in self.money)
        return [found for found in ids if found.start not in taken]

    @lazy
    def dates(self) -> list[Date]:
        """Days of the calendar. Words such as "tomorrow" are not read."""
        return find_dates(self.text)

    @lazy
    def times(self) -> list[Time]:
        """Times of day."""
        return find_times(self.text)

    def lead_ins(self, words: re.Pattern[str]) -> list[tuple[int, int]]:
        """Where these words come before a colon that ends a line: from their start to the line's end."""
        folded, spans = self.folded, []
        for colon in _LAST_COLON.finditer(folded):
            least = max(0, colon.start() - _LONGEST_LEAD_IN)
            least = max(least, folded.rfind("\n", least, colon.start()))
            if found := words.search(folded, least, colon.start()):
                spans.append((found.start(), colon.end()))
        return spans

    def marked(self, mark: Mark) -> Spans:
        """The spans with this mark: `amount.start in prose.marked(Mark.STRUCK)`."""
        if mark not in self._possible_marks:
            return _UNMARKED
        if mark not in self._marked:
            blocks = self.blocks if needs_blocks(mark, self._lines) else []
            self._marked[mark] = Spans(find_marked(mark, self._lines, blocks))
        return self._marked[mark]

    def has_mark(self, position: int, *marks: Mark) -> bool:
        """Whether the character at this offset has any of these marks."""
        return any(position in self.marked(mark) for mark in self._possible_marks if mark in marks)

    def is_set_apart(self, position: int) -> bool:
        """Whether the character at this offset has a mark of any kind."""
        return any(position in self.marked(mark) for mark in self._possible_marks)

    def block_at(self, position: int) -> Block | None:
        """The block that holds this offset, or else the last one before it."""
        place = bisect_right(self.blocks, position, key=_START)
        return self.blocks[place - 1] if place else None

    def sentence_at(self, position: int) -> "Sentence":
        """The sentence that holds this offset. It needs no parsing of Markdown."""
        text, starts = self._lines, self._starts
        place = bisect_right(starts, position)
        if place not in self._sentences:
            start, end = starts[place - 1], starts[place] if place < len(starts) else len(text)
            if (not start or text[start - 1] == "\n") and (opening := OPENING.match(text, start, end)):
                start = opening.end()
            self._sentences[place] = Sentence(self, start, start + len(text[start:end].rstrip()))
        return self._sentences[place]

    @lazy
    def _possible_marks(self) -> list[Mark]:
        return possible_marks(self._lines)

    @lazy
    def _starts(self) -> list[int]:
        return sentence_starts(self._lines)


class Sentence(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A sentence, an item or a line, without its bullet."""

    prose: Prose
    start: int
    end: int

    @property
    def text(self) -> str:
        """As it was written."""
        return self.prose.text[self.start : self.end]

    @lazy
    def words(self) -> str:
        """Its folded text with single spaces. Offsets into this are not offsets into the message."""
        return " ".join(self.prose.folded[self.start : self.end].split())

    @property
    def is_question(self) -> bool:
        """Whether it ends in a question mark."""
        return self.text.rstrip('*_"”)! ').endswith("?")

    @property
    def amounts(self) -> Sequence[Amount]:
        """The amounts in it."""
        return within(self.prose.amounts, self.start, self.end)

    @property
    def ids(self) -> Sequence[Identifier]:
        """The ids in it."""
        return within(self.prose.ids, self.start, self.end)


@lru_cache(maxsize=64)  # Several checks read the same message, and each reads it only once this way.
def read(text: str) -> Prose:
    """Raises `TooLongError` for a text past `LONGEST_MESSAGE`."""
    return Prose(text)


def fold(text: str) -> str:
    """Lower case, plain apostrophes, and spaces for * and `. Every character keeps its offset."""
    text = lower_in_place(text)
    for old, new in _FOLDS:
        text = text.replace(old, new)
    return text


def within(found: Sequence[_Found], start: int, end: int) -> Sequence[_Found]:
    """Those of a message's amounts, ids, dates or times that start between two offsets."""
    return found[bisect_left(found, start, key=_START) : bisect_left(found, end, key=_START)]


def _is_date(token: str) -> bool:
    return "-" in token and any(date.end - date.start == len(token) for date in find_dates(token))
