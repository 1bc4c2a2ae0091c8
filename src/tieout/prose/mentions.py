"""Each amount in a message, with its sentence and with what that sentence makes of it."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, pairwise

import msgspec
from msgspec.structs import replace

from tieout.lazy import lazy
from tieout.prose import money_words as cues
from tieout.prose import units
from tieout.prose.blocks import Block
from tieout.prose.markdown import BlockKind
from tieout.prose.marks import Mark
from tieout.prose.reader import Prose, read
from tieout.prose.roles import MOVES, AmountRole, plain_words, role_of
from tieout.prose.withdrawals import is_withdrawn, topic_of
from tieout.values.amounts import Amount

#: How many characters on each side of an amount may bear on it, and how many may join two terms of a sum.
_REACH, _LONGEST_JOINT = 240, 160
_TITLE_REACH, _MOST_COMPARED = 1500, 4

_ASIDE = r"(?:\([^()$€£]{0,60}\) ?)?"
_TERM_WORDS = rf"[\s*_)]*(?:[A-Za-z]++[ /]?|/){{0,4}}{_ASIDE}"
_FACTOR = r"(?:[×x*] ?\d++ ?(?:[A-Za-z]++ ?){0,2}\)? ?){0,2}"
_OPERATOR = r"(?:[-+−–×*/]|->|→|plus|minus)[\s(*_]*+(?:\d++ ?(?:[A-Za-z]++ )?[×x*] ?)?"
_LEADS_ON = re.compile(rf"{_TERM_WORDS}{_FACTOR}(?:{_OPERATOR}|(?P<equals>(?:\| ?)?[=≈][\s*_|]*+))")
_COMPARES = re.compile(r"\bdifference (?:\w+ ){0,3}(?:between|from|vs|versus)\b[^:]*$")
_COMPARED = re.compile(r" (?:between|from|vs|versus) [^:]*$")
_ANSWER = re.compile(r"(?:\b(?:is|be|comes to)|:)[\s*_]*$")
_MULTIPLIES = re.compile(r"[×x*] ?\d|\d ?(?:\w+ )?[×x*]")
_CLAUSE_END = re.compile(r"[;:|]|,(?! which)")
_OPEN_BRACKET = re.compile(r"\([^()]*$")


class Mention(msgspec.Struct, frozen=True, dict=True):
    """`label`, `sequel` and `heading` are the plain words before it, after it and above its list."""

    amount: Amount
    role: AmountRole
    unit: str | None
    """What it is the price of one of, or None if it is for the whole."""
    sentence: tuple[int, int]
    label: str
    sequel: str
    heading: str

    @property
    def value(self) -> Decimal:
        """Never negative."""
        return self.amount.value

    @property
    def direction(self) -> int:
        """1 if the customer pays, -1 if the customer is paid, 0 if the words leave it open."""
        if self.role is AmountRole.REFUND or (self.role in MOVES and self.amount.sign < 0):
            return -1
        if self.role is AmountRole.CHARGE:
            return 1
        return self.amount.sign if self.role is AmountRole.DIFFERENCE else 0

    @lazy
    def sums_up(self) -> bool:
        """Whether it is called a total or a net figure."""
        return bool(cues.SUMS_UP.search(self.label[-80:]) or cues.TOTAL_AFTER.match(self.sequel))

    @lazy
    def is_rough(self) -> bool:
        """Whether it follows a word such as "about"."""
        return bool(cues.ROUGH.search(self.label[-20:]))

    @lazy
    def topic(self) -> frozenset[str]:
        """The words that say what it is for."""
        clauses = [clause for clause in cues.CLAUSE_BREAK.split(self.label) if clause.strip()]
        return topic_of(" ".join([*clauses[-1:], *_CLAUSE_END.split(self.sequel)[0].split()[:4]]))


@lru_cache(maxsize=128)  # With a workspace, each check decodes the same turns anew.
def read_mentions(text: str) -> list[Mention]:
    """In order of place. Raises `TooLongError` as `read` does."""
    prose = read(text)
    if not prose.amounts:
        return []
    current, struck = _without_struck(prose), prose.marked(Mark.STRUCK)
    mentions: list[Mention] = []
    for sentence, group in groupby(prose.amounts, lambda amount: prose.sentence_at(amount.start)):
        amounts = list(group)
        span = (sentence.start, max(sentence.end, amounts[-1].end))
        mentions += (_struck(text, amount, span) for amount in amounts if amount.start in struck)
        if amounts := [amount for amount in amounts if amount.start not in struck]:
            mentions += _SentenceReader(prose, current, span, amounts).mentions()
    mentions.sort(key=lambda mention: mention.amount.start)
    return [mentions[0], *(_after(text, last, mention) for last, mention in pairwise(mentions))]


def _without_struck(prose: Prose) -> str:
    """With spaces for what is struck out, so that `Fee: ~~$40~~ $35` gives the label to $35."""
    pieces: list[str] = []
    done = 0
    for start, end in prose.marked(Mark.STRUCK):
        pieces += (prose.text[done:start], " " * (end - start))
        done = end
    return "".join([*pieces, prose.text[done:]])


def _struck(text: str, amount: Amount, sentence: tuple[int, int]) -> Mention:
    label = text[max(sentence[0], amount.start - _REACH) : amount.start]
    return Mention(amount, AmountRole.WITHDRAWN, None, sentence, plain_words(label), "", "")


def _after(text: str, last: Mention, mention: Mention) -> Mention:
    """A plain `Total:` right after a difference for each person is a difference itself."""
    is_plain = mention.role is AmountRole.TOTAL and not cues.WHOLE_PRICE.search(mention.label)
    follows = is_plain and last.role in MOVES and units.is_person(last.unit or "")
    if follows and text.count("\n", last.amount.end, mention.amount.start) <= 1:
        return replace(mention, role=AmountRole.DIFFERENCE)
    return mention


class _SentenceReader:
    """The amounts of one sentence or row. In `Refund: $9 - $4 = $5` the label belongs to the result."""

    def __init__(self, prose: Prose, text: str, span: tuple[int, int], amounts: Sequence[Amount]) -> None:
        self.span, self.amounts, self.block = span, amounts, prose.block_at(amounts[0].start)
        edges = [span[0], *(edge for amount in amounts for edge in (amount.start, amount.end)), span[1]]
        #: The text before each amount, and that after the last.
        self.gaps = [text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True)]
        self.joints = [_LEADS_ON.fullmatch(gap) if len(gap) < _LONGEST_JOINT else None for gap in self.gaps]
        self.joints[-1] = None
        self.heading = _heading(text, self.block)

    def mentions(self) -> Iterator[Mention]:
        terms: list[Mention] = []  # Those of the sum that is under way.
        for index in range(len(self.amounts)):
            label = self._label(index)
            if self._leads_on(index, terms[0].label if terms else label):
                terms.append(self._mention(index, label, AmountRole.PRICE))
                yield terms[-1]
                continue
            if terms and self._gives_result(index):
                yield self._result(index, terms)
            else:
                yield self._mention(index, label, AmountRole.PRICE if terms else None)
            terms = []

    def _label(self, index: int) -> str:
        return _cell_label(self.block, self.amounts[index].start) or plain_words(self.gaps[index][-_REACH:])

    def _leads_on(self, index: int, label: str) -> bool:
        """Whether this amount is a term, and a further one or a result follows."""
        if self.joints[index + 1]:
            return True
        ahead = self.gaps[index + 1 : min(len(self.gaps) - 1, index + _MOST_COMPARED)]
        return bool(_COMPARES.search(label)) and any(map(_answers, ahead)) and not _answers(self.gaps[index])

    def _gives_result(self, index: int) -> bool:
        joint = self.joints[index]
        return bool(joint and joint["equals"]) or _answers(self.gaps[index])

    def _result(self, index: int, terms: list[Mention]) -> Mention:
        result = self._mention(index, _COMPARED.sub(": ", terms[0].label), None, is_result=True)
        if terms[-1].unit is None or units.unit_after(result.sequel):
            return result
        working = self.gaps[index - len(terms) : index + 1]
        is_multiplied = any(_MULTIPLIES.search(gap[-_REACH:]) for gap in working)
        return replace(result, unit=None if is_multiplied else terms[-1].unit)

    def _mention(
        self, index: int, label: str, role: AmountRole | None, *, is_result: bool = False
    ) -> Mention:
        amount, is_first = self.amounts[index], is_result or not index
        sequel = plain_words(self.gaps[index + 1][:_REACH])
        if is_withdrawn(label, sequel):
            role = AmountRole.WITHDRAWN
        elif role is None:
            own_words = _own_words(sequel, more=index + 1 < len(self.amounts))
            role = role_of(label, own_words, self.heading if is_first else "")
        if role in MOVES and not amount.currencies and not cues.NAMES_MONEY.search(label + self.heading):
            role = AmountRole.PRICE
        unit = units.unit_of(label, sequel, self.heading, is_first=is_first)
        return Mention(amount, role, unit, self.span, label, sequel, self.heading)


def _answers(gap: str) -> bool:
    return bool(_ANSWER.search(gap[-20:]))


def _own_words(sequel: str, *, more: bool) -> str:
    """The words after an amount, without those that open the next amount's clause."""
    if more:
        sequel = _OPEN_BRACKET.sub("", sequel)
    return _CLAUSE_END.split(sequel, maxsplit=1)[0].replace(", which", "")


def _cell_label(row: Block | None, position: int) -> str | None:
    """For an amount that opens a cell of a table: the names of its row and of its column."""
    if not (row and row.kind is BlockKind.ROW and row.parent) or (column := row.column_at(position)) is None:
        return None
    opening = row.text[max(row.cells[column][0], position - _REACH) - row.start : position - row.start]
    if re.search(r"[A-Za-z]{2}|[$€£]", opening):
        return None
    of_row, of_column = row.cell(0, _REACH), row.parent.cell(column, _REACH)
    name = of_column if not column else of_row if len(row.cells) == 2 else f"{of_row}: {of_column}"
    return plain_words(f"{name}: {opening.lstrip()}")


def _heading(text: str, block: Block | None) -> str:
    """The line that introduces a block. A title says nothing of a later paragraph that stands apart."""
    parent = block.parent if block else None
    if parent and parent.kind is BlockKind.HEADER:
        parent = parent.parent
    if block is None or parent is None or block.start - parent.end > _TITLE_REACH:
        return ""
    is_apart = block.kind is BlockKind.PARAGRAPH and "\n\n" in text[parent.end : block.start].lstrip()
    return "" if is_apart else plain_words(parent.text[:_REACH])
