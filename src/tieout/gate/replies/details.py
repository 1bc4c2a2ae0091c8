"""`misreported`, for records: a line about one id gives a value that its record does not have."""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from tieout.gate.replies.grounds import Grounds, Record
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.replies.moments import ZONE, Moments
from tieout.gate.replies.records import Field, fields_of
from tieout.prose.marks import Mark
from tieout.prose.reader import within
from tieout.prose.statements import NamedId, Statements
from tieout.values.dates import Date, Time

_LONGEST_DESCRIPTION, _MOST_DESCRIBED = 400, 64
_APART = (Mark.CODE, Mark.STRUCK, Mark.QUOTED, Mark.IN_QUOTES)
#: From here on, the words are about something else than the record as it stands.
_TURN = re.compile(
    r"\b(?:but|if|or|instead|not|no|would|could|will|can|new|chang\w+|mov\w+|switch\w*|reschedul\w+|rebook\w*"
    r"|before|after|than|by|until|between|within|since|today|now|current|then|connect\w*|return\w*|back"
    r"|followed|next|previous|you|your|i)\b|\boutside\b|[;?—]|\n\s*\n|\. "
)
_HAS_VALUE = re.compile(
    r"\d[:/-]\d|\d ?[ap]\.?m|(?:[a-z]{3}|\.) \d|\d(?:st|nd|rd|th)? [a-z]{3}|\b(?:from|to) "
)
_JOINT = re.compile(r", | and | \+ | / |; |\) ")
_CHILD = re.compile(r"\n([ \t]*)(?:[-*+•]|\d+[.)]) ")
_CODE = re.compile(r"(?:\b(?:from|to) |\(|-> ?|→ ?)([A-Z]{3})\b(?!-| ?\d)")
_THREE_CAPITALS = re.compile("[A-Z]{3}")
_PROPOSAL = re.compile(
    r"\b(?:if|would|could|want|like|new|chang\w+|mov\w+|instead|not|no|search\w*|check\w*)\b"
)


class _Description(msgspec.Struct, frozen=True):
    """The words after an id that describe its record."""

    named: NamedId
    end: int


@lru_cache(maxsize=16)
def _descriptions(said: Statements) -> list[_Description]:
    ids = [one for one in said.ids if not one.is_ending and "@" not in one.name][:_MOST_DESCRIBED]
    found = []
    for at, named in enumerate(ids):
        most = min(named.end + _LONGEST_DESCRIPTION, ids[at + 1].start if at + 1 < len(ids) else 10**9)
        end = _description_end(said, named, most)
        if _HAS_VALUE.search(said.prose.folded, named.end, end) and _stands_alone(said, named, ids[:at][-1:]):
            found.append(_Description(named, end))
    return found


def _description_end(said: Statements, named: NamedId, most: int) -> int:
    """A description runs to the end of its line, and on through the items that are nested under that."""
    text = said.prose.text
    line = text.rfind("\n", max(0, named.start - _LONGEST_DESCRIPTION), named.start) + 1
    indent = len(text[line : named.start]) - len(text[line : named.start].lstrip())
    end = text.find("\n", named.end, most)
    while end >= 0 and (child := _CHILD.match(text, end)) and len(child[1]) > indent:
        following = text.find("\n", end + 1, most)
        if following < 0 and most < len(text):
            break  # That item names another id.
        end = following
    if end < 0 and most < len(text):  # Another id follows in the line, and its own words may come before it.
        joints = [joint.start() for joint in _JOINT.finditer(text, named.end, most)]
        end = joints[0] if joints else named.end
    end = len(text) if end < 0 else end
    turn = _TURN.search(said.prose.folded, named.end, end)
    return turn.start() if turn else end


def _stands_alone(said: Statements, named: NamedId, earlier: list[NamedId]) -> bool:
    """In "A-1 and A-2 leave at 9:00 and 10:00", neither time can be given to one id."""
    prose = said.prose
    sentence = prose.sentence_at(named.start)
    if any(named.start - one.end < len(" and flight no. ") and one.end > sentence.start for one in earlier):
        return False
    if prose.text[named.end : named.end + 1] == ")":
        return False  # An id in brackets belongs to the words before it.
    before = prose.folded[max(sentence.start, named.start - _LONGEST_DESCRIPTION) : named.start]
    return not (sentence.is_question or _PROPOSAL.search(before) or prose.has_mark(named.start, *_APART))


def described_ids(said: Statements) -> list[str]:
    """The ids for which the reply gives values."""
    return list(dict.fromkeys(one.named.name for one in _descriptions(said)))


def check_details(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """One judgement for each date, time and code that the reply gives for a record."""
    for description in _descriptions(said):
        named = description.named
        if records := grounds.records.get(named.name):
            fields = [field for record in records for field in fields_of(record.data)]
            yield from _moments(said, description, records, fields)
            yield from _codes(said, description, records, fields)


def _moments(
    said: Statements, description: _Description, records: list[Record], fields: list[Field]
) -> Iterator[Judgement]:
    prose, named = said.prose, description.named
    stated: list[Date | Time] = [*within(prose.dates, named.end, description.end)]
    stated += within(prose.times, named.end, description.end)
    if not stated:
        return
    moments = Moments.of(fields)
    for one in stated:
        if isinstance(one, Date):
            is_right = moments.has_date(one, slack=1) or _asked(records).has_date(one, slack=1)
            shown = moments.shown_dates if not is_right and all(map(_has_a_date, records)) else []
        else:
            is_right = moments.has_time(one)
            is_zoned = moments.has_zone or ZONE.match(prose.folded, one.end)
            shown = [] if is_zoned and moments.could_be_in_another_zone(one) else moments.shown_times
        yield _judgement(one.start, one.end, is_right, shown, named.name, records)


def _asked(records: list[Record]) -> Moments:
    return Moments.of(field for record in records for field in fields_of(record.args))


def _has_a_date(record: Record) -> bool:
    """An id that stands for something that recurs has a date only in the record of one occasion."""
    return bool(Moments.of(fields_of(record.data)).shown_dates)


def _codes(
    said: Statements, description: _Description, records: list[Record], fields: list[Field]
) -> Iterator[Judgement]:
    """Codes of three capitals, as places have, where the record has two or more of its own."""
    named = description.named
    stated = list(_CODE.finditer(said.prose.text, named.end, description.end))
    texts = [one.value for one in fields if isinstance(one.value, str)] if stated else []
    own = list(filter(_THREE_CAPITALS.fullmatch, texts))
    for found in stated if len(set(own)) > 1 else ():
        is_right = any(found[1] in text for text in texts)
        if is_right or not ZONE.match(found[1].lower()):
            yield _judgement(*found.span(1), is_right, own, named.name, records)


def _judgement(
    start: int, end: int, is_right: bool, shown: list[str], name: str, records: list[Record]
) -> Judgement:
    if is_right or not shown:
        return Judgement(Standing.CONFIRMED if is_right else Standing.UNCHECKED, start, end)
    values = ", ".join(list(dict.fromkeys(shown))[:6])
    return Judgement(Standing.CONTRADICTED, start, end, f"{records[-1].tool} has {values} for {name}")
