"""Declared statements: a policy says which words state which field of which kind of fact."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tieout.gate import arguments
from tieout.gate.facts import Records
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.rules.kind import Rule
from tieout.gate.settings import Name, Names
from tieout.prose.act_words import EMPTY, word_set
from tieout.prose.assertions import is_asserted
from tieout.prose.reader import Sentence, fold, within
from tieout.prose.statements import Statements
from tieout.scoring import matching
from tieout.values.dates import Date
from tieout.values.instants import Zone

_MOST_STATED, _MOST_SUBJECTS, _REACH = 256, 4, 200
_BEFORE_A_VALUE = re.compile(r"[ :#\"'“(]*")
_VALUE = re.compile(r"[-+]?\w+(?:[.,@/-]\w+)*%?")
_NO_VALUES = EMPTY | word_set("still currently unknown unavailable unclear shown listed below above missing")
_PLAIN_NUMBER = re.compile(r"(?<![\w$€£.,-])#?(\d{1,5})(?![\w%-]|[.,:]\d)")

Tolerance = Annotated[float, Meta(ge=0)] | None


class DeclaredStatement(Rule, frozen=True, kw_only=True):
    """`[[replies.statement]]`. It has `values` or `words`."""

    facts: Name
    field: Name
    values: dict[str, Names] = msgspec.field(default_factory=dict)
    """For each value of the field, the phrases that state it."""
    words: tuple[Name, ...] = ()
    """Phrases that the value follows."""
    minor_units: bool = False
    absolute: Tolerance = None
    relative: Tolerance = None

    def faults(self) -> Iterable[tuple[str, str]]:
        if self.tools is not None:
            yield "tools", "a statement is about a reply, which calls no tool"
        if bool(self.values) == bool(self.words):
            yield "words" if self.words else "id", "needs either 'values' or 'words'"
        if not all(phrase.strip() for phrase in self.phrases()):
            yield "words" if self.words else "values", "a phrase must have a word in it"

    def phrases(self) -> dict[str, list[str]]:
        """Each phrase as the reader folds it, with the values that it can state."""
        found: dict[str, list[str]] = {_folded(phrase): [] for phrase in self.words}
        for value, phrases in self.values.items():
            for phrase in phrases:
                found.setdefault(_folded(phrase), []).append(value)
        return found


class Stated(msgspec.Struct, frozen=True):
    """A place where a reply states a field. Any one of `values` would make it true."""

    start: int
    end: int
    values: tuple[Any, ...]
    subjects: tuple[str, ...]
    """The ids that it may be about, the likeliest first. Empty if the reply names none."""


class Declaration:
    """A declared statement, ready to be found in replies."""

    def __init__(self, rule: DeclaredStatement) -> None:
        self.rule, self._phrases = rule, rule.phrases()
        longest_first = sorted(self._phrases, key=len, reverse=True)
        spaced = (" {1,8}".join(map(re.escape, phrase.split())) for phrase in longest_first)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(spaced)})(?!\w)")

    def find(self, said: Statements) -> list[Stated]:
        """The places where the reply plainly states the field."""
        stated: list[Stated] = []
        for found in islice(self._pattern.finditer(said.prose.folded), _MOST_STATED):
            sentence = said.prose.sentence_at(found.start())
            if is_asserted(sentence, found.start()):
                values: tuple[Any, ...] = tuple(self._phrases[_folded(found[0])])
                values, end = (values, found.end()) if values else _value_after(sentence, found.end())
                stated.append(Stated(found.start(), end, values, _subjects(said, sentence, found.start())))
        return stated

    def judge(self, stated: Stated, records: Records, usual: list[str]) -> Judgement:
        """`usual` holds the ids that the conversation's calls were about. One alone is the subject."""
        subjects = stated.subjects or (usual if len(usual) == 1 else [])
        name = next((one for name in subjects for one in (name, f"#{name}") if one in records), None)
        held = [] if name is None else arguments.values_at(records[name], self.rule.field)
        held = [one for one in held if one is not arguments.ABSENT and type(one) not in (dict, list)]
        answers = [self._matches(value, one) for value in stated.values for one in held]
        if True in answers or False not in answers:
            return Judgement(
                Standing.CONFIRMED if any(answers) else Standing.UNCHECKED, stated.start, stated.end
            )
        shown = ", ".join(map(arguments.shown, held[:4]))
        detail = f"in {self.rule.facts}, {name} has {self.rule.field} {shown}"
        return Judgement(Standing.CONTRADICTED, stated.start, stated.end, detail)

    def _matches(self, value: Any, held: Any) -> bool | None:
        """None where the words give no value of the field's sort, as in "the total is shown below"."""
        if isinstance(value, Date):
            return _is_the_day(value, held)
        if self.rule.minor_units and (units := matching.number(held)) is not None:
            held = units / 100
        is_number = isinstance(value, Decimal) and matching.number(held) is not None
        rule = "float" if is_number else matching.rule_for(held, None)
        is_text_for_a_figure = isinstance(value, str) and self.rule.words and not any(map(str.isdigit, value))
        if is_text_for_a_figure and any(map(str.isdigit, str(held))):
            return None
        return matching.mismatch(value, held, rule, self._tolerance(value), Zone()) is None

    def _tolerance(self, value: Any) -> matching.Tolerance:
        """Without one in the policy, a number may only be rounded to the places that it shows."""
        rule = self.rule
        if rule.absolute is not None:
            return matching.Tolerance(absolute=Decimal(str(rule.absolute)))
        if rule.relative is not None:
            return matching.Tolerance(relative=Decimal(str(rule.relative)))
        places = min(0, int(value.as_tuple().exponent)) if isinstance(value, Decimal) else 0
        return matching.Tolerance(absolute=Decimal("0.5").scaleb(places))


def _folded(phrase: str) -> str:
    return " ".join(fold(phrase).split())


def _is_the_day(date: Date, held: Any) -> bool | None:
    if not isinstance(held, str) or matching.rule_for(held, "date") != "date" or not held[:4].isdecimal():
        return None
    days = (f"{date.year or held[:4]}-{month:02}-{day:02}" for month, day in date.readings)
    return any(
        matching.mismatch(day, held[:10], "date", matching.Tolerance(), Zone()) is None for day in days
    )


def _value_after(sentence: Sentence, end: int) -> tuple[tuple[Any, ...], int]:
    """The amount, date, number or word that follows a phrase, and where it ends."""
    prose = sentence.prose
    gap = _BEFORE_A_VALUE.match(prose.folded, end, sentence.end)
    start = gap.end() if gap else end
    for amount in within(prose.amounts, start, start + 1):
        return (amount.value,), amount.end
    for date in within(prose.dates, start, start + len("Wednesday, the ")):
        return (date,), date.end
    word = _VALUE.match(prose.text, start, min(sentence.end, start + _REACH))
    if word and word[0] not in _NO_VALUES:
        number = matching.number(word[0].removesuffix("%"))
        return (word[0] if number is None else number,), word.end()
    return (), end


def _subjects(said: Statements, sentence: Sentence, at: int) -> tuple[str, ...]:
    """The ids before the words in their sentence, then those after them, then those earlier in the reply."""
    start, end = max(sentence.start, at - _REACH), min(sentence.end, at + _REACH)
    ids = [(one.start, one.name) for one in said.ids if one.start < end and not one.is_ending]
    ids += (
        (one.start(), one[1]) for one in _PLAIN_NUMBER.finditer(said.prose.text, start, at) if "#" in one[0]
    )
    before = [name for place, name in sorted(ids, reverse=True) if start <= place < at]
    after = [name for place, name in ids if place >= at]
    earlier = [name for place, name in reversed(ids) if place < start]
    # An id of its own sentence that has no record must not let the statement fall to an earlier one.
    return tuple(dict.fromkeys([*before, *after] or earlier))[:_MOST_SUBJECTS]


def wanted_records(
    declarations: Iterable[Declaration], said: Statements, usual: dict[str, list[str]]
) -> Iterator[tuple[str, str]]:
    """The kind and id of each record that the reply's declared statements may be about."""
    for declaration in declarations:
        kind = declaration.rule.facts
        for stated in declaration.find(said):
            only = usual.get(kind, [])
            for name in stated.subjects or (only if len(only) == 1 else []):
                yield kind, name
                if f"#{name}" in said.prose.text or f"#{name}" in only:
                    yield kind, f"#{name}"
