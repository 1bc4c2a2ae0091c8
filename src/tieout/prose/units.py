"""Whether an amount is for the whole, or for each of something: `$2 per GB`, `$30 each`, `2 x $170`."""

import re

from tieout.prose.money_words import PERSON
from tieout.prose.reader import Prose
from tieout.values import number_words

#: The unit of a price that is for each of something which the words do not name.
UNNAMED = "each"
#: Where the number of units is not known, a price may have been meant for up to this many.
MOST_UNITS = 12
#: The pattern of a small number of things.
COUNT = rf"(?:\d{{1,4}}|both|{'|'.join(list(number_words.VALUES)[2:21])})"

_NOT_A_UNIT = (
    r"(?:your|the|our|my|this|that|policy|of|for|to|and|or|is|are|will|would|on|in|at|with|from|as)\b"
)
_NOUN = rf"(?!{_NOT_A_UNIT})(?P<unit>\d[\d,.]*\w*|[a-z]\w*)(?: (?P<more>(?!{_NOT_A_UNIT})[a-z]\w*))?"
_PERSON = re.compile(PERSON)
_PER_PERSON = re.compile(
    rf"(?:\b(?:per|each|every)[ -]|/ ?|\bfor (?:one|1|a single) )(?P<unit>{PERSON})\b|\ba (?:head|person)\b"
    r"|\bpp\b"
)
_PER_PERSON_AFTER = re.compile(rf" ?\(?(?:(?!for\b)\w+ ){{0,2}}?(?:for )?(?:{_PER_PERSON.pattern})")
_PER_UNIT = re.compile(rf"\b(?:per|each|every)[ -]{_NOUN}")
_PER_UNIT_AFTER = re.compile(
    rf" ?\(?(?:(?:(?!for\b)\w+ )?(?:per[ -]|for (?:each|every) )|/ ?){_NOUN}| ?\(?(?:\w+ )?(?:each|apiece)\b"
)
_ABOUT_THE_LAST = re.compile(r"^ ?(?:\w+ )?(?:per|each|/) ?\w*")
_TIMES_AFTER = re.compile(r" ?(?:[a-z/]+ ){0,3}[×x*] ?\d")
_TIMES_BEFORE = re.compile(r"\d ?(?:\w+ )?[×x*] ?$")
_FOR_EVERYONE = re.compile(rf"\b(?:all|{COUNT}) (?:(?:\w+ )?(?:people|{PERSON}s)|of you)\b")
_A_COUNT = re.compile(rf"(?:(?<![\w$.,:/-])|(?<=[×x]))(?!\d\d?\. ){COUNT}(?![\w:)/]|[.,-]\d)")
_SHORT_HEADING, _NEAR = 60, 40


def is_person(unit: str) -> bool:
    """Whether a unit is a kind of person, as far as its spelling shows."""
    return bool(_PERSON.fullmatch(unit))


def unit_after(sequel: str) -> str | None:
    """The unit that the plain words after an amount give it."""
    if found := _PER_PERSON_AFTER.match(sequel):
        return found["unit"] or "person"
    return _named(found) if (found := _PER_UNIT_AFTER.match(sequel)) else None


def unit_of(label: str, sequel: str, heading: str, *, is_first: bool) -> str | None:
    """What an amount is the price of one of, or None if it is for the whole."""
    if unit := unit_after(sequel):
        return unit
    if _TIMES_AFTER.match(sequel):
        return UNNAMED
    if not is_first:  # The label starts with what was said of the amount before.
        label = _ABOUT_THE_LAST.sub("", label)
    person = _PER_PERSON.search(label)
    unit = _unit_before(label[-_NEAR:], person, heading)
    return None if unit and not person and _FOR_EVERYONE.search(label + sequel[:_NEAR]) else unit


def _unit_before(near: str, person: re.Match[str] | None, heading: str) -> str | None:
    if _TIMES_BEFORE.search(near):
        return UNNAMED
    if person := person or (_PER_PERSON.search(heading) if len(heading) < _SHORT_HEADING else None):
        return person["unit"] or "person"
    return _named(found) if (found := _PER_UNIT.search(near)) else None


def counts_in(prose: Prose) -> list[int]:
    """The small numbers in a message that a price may have been multiplied by, in ascending order."""
    return sorted({*map(read_count, _A_COUNT.findall(prose.folded))} & {*range(2, MOST_UNITS + 1)})


def read_count(word: str) -> int:
    """The value of a match of `COUNT`."""
    return 2 if word == "both" else number_words.VALUES.get(word) or int(word)


def _named(found: re.Match[str]) -> str:
    """A unit may be two words, as in `per extra night`. Which of them is the noun is left open."""
    return " ".join(filter(None, (found["unit"], found["more"]))) or UNNAMED
