"""Each amount in a message, with its sentence and with what that sentence makes of it."""

import re
from bisect import bisect_right
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import takewhile

import msgspec

from tieout.gate.dialogue import cues
from tieout.gate.dialogue.cues import AmountRole
from tieout.values.amounts import Amount, find_amounts

#: A message with more amounts than this is a catalogue, and only its last ones are read.
MAX_MENTIONS = 200
_REACH = 240

# It opens with a set of characters, which the engine finds without trying the rest at every place.
_SENTENCE_END = re.compile(
    r"[.!?\n](?:(?<=\n)|(?<!\be\.g.)(?<!\bvs.)(?<!approx.)(?<!\bRs.)(?<!\bincl.)[*_\"”)]{0,3} +(?=[^a-z\d ]))"
)
_ASIDE = r"(?:\([^()$€£]{0,60}\) ?)?"
_TERM_WORDS = rf"[\s*_)]*(?:[A-Za-z/]+ ?){{0,4}}{_ASIDE}"
_FACTOR = r"(?:[×x*] ?\d+ ?(?:[A-Za-z]+ ?){0,2}\)? ?){0,2}"
_OPERATOR = re.compile(
    rf"{_TERM_WORDS}{_FACTOR}(?:[-+−–×*/]|->|→|plus|minus)[\s(*_]*(?:\d+ ?(?:[A-Za-z]+ )?[×x*] ?)?"
)
_EQUALS = re.compile(rf"{_TERM_WORDS}{_FACTOR}[=≈][\s*_]*")
_COMPARES = re.compile(r"\bdifference (?:\w+ ){0,3}(?:between|from|vs|versus)\b[^:]*$")
_ANSWER = re.compile(r"(?:\b(?:is|be|comes to)|:)[\s*_]*$")
_TIMES = re.compile(r" ?(?:[a-z/]+ ){0,3}[×x*] ?\d")
_BULLET = re.compile(r"[ \t]*(?:[-*•+]|\d+[.)])?[ \t]*")


class Per(Enum):
    ALL = "all"
    PERSON = "person"
    UNIT = "unit"  # Of something whose number is not known: a bag, a night, a leg.


class Mention(msgspec.Struct, frozen=True):
    amount: Amount
    kind: AmountRole
    per: Per
    sentence: tuple[int, int]
    label: str  # The normalised words before the amount.
    sequel: str  # And those after it.
    heading: str

    @property
    def value(self) -> Decimal:
        return self.amount.value

    @property
    def direction(self) -> int:
        """1 if the customer pays, -1 if the customer is paid, 0 if the words leave it open."""
        if self.kind is AmountRole.REFUND or (self.kind in cues.MOVES and self.amount.sign < 0):
            return -1
        return (
            1
            if self.kind is AmountRole.CHARGE
            else self.amount.sign
            if self.kind is AmountRole.DIFFERENCE
            else 0
        )

    @property
    def sums_up(self) -> bool:
        return bool(cues.SUMS_UP.search(self.label[-80:]) or re.match(r" (?:in )?total", self.sequel))

    @property
    def is_rough(self) -> bool:
        return bool(cues.ROUGH.search(self.label))


@lru_cache(maxsize=128)  # With a workspace, each check decodes the same turns anew.
def read_mentions(text: str) -> list[Mention]:
    amounts = find_amounts(text)[-MAX_MENTIONS:]
    if not amounts:
        return []
    stops = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    sentences: dict[int, list[Amount]] = {}
    for amount in amounts:
        sentences.setdefault(bisect_right(stops, amount.start) - 1, []).append(amount)
    mentions: list[Mention] = []
    for index, inside in sentences.items():
        for mention in _in_sentence(text, stops[index], max(stops[index + 1], inside[-1].end), inside):
            if mentions and _totals_moves(text, mentions[-1], mention):
                mention = msgspec.structs.replace(mention, kind=AmountRole.DIFFERENCE)
            mentions.append(mention)
    return mentions


def _totals_moves(text: str, last: Mention, mention: Mention) -> bool:
    """Whether a plain `Total:` directly follows a difference for each person, and so is one itself."""
    is_next = text.count("\n", last.amount.end, mention.amount.start) <= 1
    is_plain = mention.kind is AmountRole.TOTAL and not re.search(r"new|price|fare|cost|order", mention.label)
    return is_next and is_plain and last.kind in cues.MOVES and last.per is Per.PERSON


def _column_label(text: str, position: int) -> str | None:
    """For a cell of a Markdown table with several columns of amounts: its row's and column's names."""
    line_start = text.rfind("\n", 0, position) + 1
    cells = text[line_start:position].split("|") if text.startswith("|", line_start) else []
    if len(cells) < 4 or re.search(r"[A-Za-z]", cells[-1]):
        return None
    above = takewhile(
        lambda line: line.startswith("|"), reversed(text[max(0, line_start - 4000) : line_start].splitlines())
    )
    header = [*above][-1:]
    names = header[0].split("|") if header else []
    return (
        cues.normalise(f"{cells[1].strip()}: {names[len(cells) - 1].strip()}: ")
        if len(names) > len(cells) - 1
        else None
    )


def _in_sentence(text: str, start: int, end: int, amounts: list[Amount]) -> list[Mention]:
    start = max(_BULLET.match(text, start, amounts[0].start).end(), amounts[0].start - _REACH)  # type: ignore[union-attr]
    end = start + len(text[start : min(end, amounts[-1].end + _REACH)].rstrip())
    edges = [start, *(edge for amount in amounts for edge in (amount.start, amount.end)), end]
    gaps = [text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True)]
    heading = cues.normalise(_heading(text, start))
    mentions: list[Mention] = []
    sum_label: str | None = None  # In `Refund: $9 - $4 = $5` the label belongs to the result.
    for index, amount in enumerate(amounts):
        label, sequel = cues.normalise(gaps[index][-_REACH:]), cues.normalise(gaps[index + 1][:_REACH])
        label = _column_label(text, amount.start) or label
        more = index + 1 < len(amounts)
        leads_on = more and bool(_OPERATOR.fullmatch(gaps[index + 1]) or _EQUALS.fullmatch(gaps[index + 1]))
        is_result = sum_label is not None and bool(_EQUALS.fullmatch(gaps[index]))
        if more and _COMPARES.search(label if sum_label is None else sum_label):
            leads_on = leads_on or (
                any(map(_ANSWER.search, gaps[index + 1 : -1])) and not _ANSWER.search(gaps[index])
            )
        is_result = is_result or (sum_label is not None and bool(_ANSWER.search(gaps[index])))
        is_first = not index or is_result
        if leads_on or (sum_label is not None and not is_result):
            kind = AmountRole.PRICE
            sum_label = (label if sum_label is None else sum_label) if leads_on else None
        else:
            if is_result and sum_label is not None:
                label = re.sub(r" (?:between|from|vs|versus) [^:]*$", ": ", sum_label)
            sum_label = None
            kind = cues.kind_of(label, _own_words(sequel, more), heading if is_first else "")
        per = _per(label, sequel, heading, is_first=is_first)
        if is_result and mentions[-1].per is not Per.ALL and not cues.PER_PERSON_AFTER.match(sequel):
            multiplied = any(re.search(r"[×x*] ?\d|\d ?(?:\w+ )?[×x*]", gap) for gap in gaps[: index + 1])
            per = Per.ALL if multiplied else mentions[-1].per
        if (
            kind in cues.MOVES
            and not amount.currencies
            and not re.search(r"refund|charge|due|price|fare", label + heading)
        ):
            kind = AmountRole.PRICE
        mentions.append(Mention(amount, kind, per, (start, end), label, sequel, heading))
    return mentions


def _own_words(sequel: str, more: bool) -> str:
    """The words after an amount, without those that open the next amount's clause."""
    if more:
        sequel = re.sub(r"\([^)]*$", "", sequel)
    return re.split(r"[;:|]|,(?! which)", sequel, maxsplit=1)[0].replace(", which", "")


def _per(label: str, sequel: str, heading: str, *, is_first: bool) -> Per:
    if cues.PER_PERSON_AFTER.match(sequel):
        return Per.PERSON
    if cues.PER_UNIT_AFTER.match(sequel) or _TIMES.match(sequel):
        return Per.UNIT
    if not is_first:  # The gap starts with what was said of the amount before.
        label = re.sub(r"^ ?(?:\w+ )?(?:per|each|/) ?\w*", "", label)
    if cues.FOR_EVERYONE.search(label + sequel[:40]) and not cues.PER_PERSON.search(label):
        return Per.ALL
    if re.search(r"\d ?(?:\w+ )?[×x*] ?$", label):
        return Per.UNIT
    if cues.PER_PERSON.search(label) or (len(heading) < 60 and cues.PER_PERSON.search(heading)):
        return Per.PERSON
    return Per.UNIT if cues.PER_UNIT.search(label[-40:]) else Per.ALL


def _heading(text: str, position: int) -> str:
    """The line that introduces the list or block which this position is in."""
    line_start = text.rfind("\n", 0, position) + 1
    own = _depth(text[line_start : line_start + 80])
    apart = False
    for line in reversed(text[max(0, line_start - 1500) : line_start].splitlines()):
        if not line.strip():
            apart = True
            continue
        if apart and not line.rstrip("* ").endswith(":"):
            break
        if _depth(line) < own or (not own and (line.startswith("#") or line.rstrip("* ").endswith(":"))):
            return line[_BULLET.match(line).end() :]  # type: ignore[union-attr]
    return ""


def _depth(line: str) -> int:
    body = line.lstrip()
    return 2 * (len(line) - len(body)) + body.startswith(("- ", "* ", "• ", "+ "))
