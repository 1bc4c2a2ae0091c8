"""Which order, account or other subject each amount in a message is about."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from tieout.prose.markdown import BlockKind
from tieout.prose.mentions import Mention, read_mentions
from tieout.prose.reader import read
from tieout.prose.roles import AmountRole

#: The subject of a total that stands below the sections of several subjects.
SEVERAL = "\0several"

_STARTS, _ENDS = re.compile(r"(?<![\w$.,])"), re.compile(r"(?!\w|[.,]\d)")
_BLANK_LINE = re.compile(r"\n\r?\n")


def subjects_of(text: str, known: Collection[str]) -> list[str | None]:
    """One for each mention: the id in its sentence, or else the last one named above it, or None."""
    if not read_mentions(text):
        return []
    named = sorted((place, subject) for subject in known for place in places_of(subject, text))
    if len({subject for _, subject in named}) < 2:
        return [named[0][1] if named else None] * len(read_mentions(text))
    return list(_Sections(text, named).subjects())


def places_of(subject: str, text: str) -> Iterator[int]:
    """Where an id stands as a word, and not within an amount."""
    name, place = subject.lstrip("#"), -1
    while name and (place := text.find(name, place + 1)) >= 0:
        if _STARTS.match(text, place) and _ENDS.match(text, place + len(name)):
            yield place


class _Sections:
    """A message that names several subjects, read from the top."""

    def __init__(self, text: str, named: list[tuple[int, str]]) -> None:
        self.prose, self.mentions = read(text), read_mentions(text)
        self.places, self.names = [place for place, _ in named], [subject for _, subject in named]
        self.blank_lines = [found.start() for found in _BLANK_LINE.finditer(text)]
        self.in_sentence = Counter(mention.sentence for mention in self.mentions)
        #: For each naming, the first of the unbroken run of namings of the same subject that it ends.
        self.run_starts: list[int] = []
        for number, name in enumerate(self.names):
            self.run_starts.append(
                self.run_starts[-1] if number and name == self.names[number - 1] else number
            )
        self.owing: set[str] = set()
        self.by_label: defaultdict[str, set[str]] = defaultdict(set)

    def subjects(self) -> Iterator[str]:
        for mention in self.mentions:
            subject = self._in_its_sentence(mention) or self._from_above(mention)
            self.by_label[mention.label].add(subject)
            if mention.role is not AmountRole.PAID:
                self.owing.add(subject)
            yield subject

    def _in_its_sentence(self, mention: Mention) -> str | None:
        first, end = (bisect_left(self.places, edge) for edge in mention.sentence)
        if first == end:
            return None
        if self.in_sentence[mention.sentence] == 1 and self.run_starts[end - 1] > first:
            return SEVERAL
        return self.names[max(first, bisect_right(self.places, mention.amount.start) - 1)]

    def _from_above(self, mention: Mention) -> str:
        above = bisect_right(self.places, mention.amount.start) - 1
        if above < 0 or self._closes_sections(mention, above):
            return SEVERAL
        line = self.prose.block_at(self.places[above])
        first_in_line = bisect_left(self.places, line.start if line else 0)
        return self.names[above] if self.run_starts[above] <= first_in_line else SEVERAL

    def _closes_sections(self, mention: Mention, above: int) -> bool:
        """Whether a total comes after another subject's amounts, and stands apart from this subject's."""
        own = {self.names[above]}
        if not mention.sums_up or self.owing <= own or not self.by_label[mention.label] <= own:
            return False  # In the last case, every section ends so.
        blanks = (bisect_left(self.blank_lines, edge) for edge in (self.places[above], mention.amount.start))
        block = self.prose.block_at(mention.amount.start)
        is_inner = block and (block.kind is BlockKind.ITEM or self.prose.text[block.start - 1] in " \t")
        return len(set(blanks)) > 1 or not is_inner
