"""`misreported`, for what the customer is or has: "you have cover", where the records say no."""

import re
from collections.abc import Iterator

from tieout.gate.replies.grounds import Attribute, Grounds
from tieout.gate.replies.journal import Journal, JournalEntry
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.prose.act_words import word_set
from tieout.prose.assertions import is_asserted
from tieout.prose.statements import Statements

_MOST_ATTRIBUTES, _REACH = 16, 200
_OF_A_RULE = re.compile(r"\b(?:if|unless|would|only|either|or you|whether|must|assum\w+)\b")
_STATED = re.compile(
    r"you(?:(?: do| also| already)? have|'ve got)(?: purchased| bought)? (?:an? )?(?!not?\b|to\b|any\b|the\b)"
    r"(?P<having>[a-z]{3,20}(?: [a-z]{3,20})?)\b"
    r"|you(?: are|'re)(?: currently| indeed)? an? +(?P<kind>[a-z]{3,20}) +(?P<noun>[a-z]{4,20})\b"
)
_STATED_IN_PASSING = re.compile(r"as(?<!\was) an? +(?P<kind>[a-z]{3,20}) +(?P<noun>[a-z]{4,20}) *, you\b")
_NO, _YES = word_set("no false none"), word_set("yes true")
#: These are courtesies, and no value of a field.
_PRAISE = word_set("valued loyal longtime frequent good great new existing current returning registered")


def _statements(said: Statements) -> list[re.Match[str]]:
    folded = said.prose.folded
    in_passing = _STATED_IN_PASSING.finditer(folded) if ", you" in folded else ()
    return [*_STATED.finditer(folded), *in_passing][:_MOST_ATTRIBUTES]


def _nouns(stated: re.Match[str]) -> list[str]:
    return [stated["noun"]] if stated["noun"] else stated["having"].split()[::-1]


def find_attributes(said: Statements, journal: Journal) -> dict[str, Attribute]:
    """For each noun that the reply says the customer is or has: the values of the field with that name."""
    attributes = {}
    for stated in _statements(said):
        for noun in _nouns(stated):
            entries, phrase = journal.latest, f"{stated['kind']} {noun}"
            results = [entry for entry in entries if entry.tool and noun in entry.searched]
            held = [(entry.tool, found) for entry in results for found in _fields(entry, noun)]
            if held and (not stated["kind"] or any(_tells(entry, phrase) for entry in entries)):
                values = list(dict.fromkeys(found[1] for _, found in held))
                attributes[noun] = Attribute(held[-1][0], held[-1][1][0], values[:_MOST_ATTRIBUTES])
    return attributes


def _tells(entry: JournalEntry, phrase: str) -> bool:
    return entry.author in ("system", "user") and phrase in entry.searched


_FIELD_ENDING = re.compile(r'(?:ship)?(?:_(?:tier|level|type|class))?": ?"?([a-z]+)["\s,}]')


def _fields(entry: JournalEntry, noun: str) -> Iterator[tuple[str, str]]:
    """Each field of a result whose key is the noun, as in `"has_cover": false` or `"membership": "gold"`."""
    text = entry.searched
    for key in (f'"{noun}', f'"has_{noun}'):
        at = text.find(key, 0, len(entry.text))
        while at >= 0:
            if ending := _FIELD_ENDING.match(text, at + len(key)):
                yield text[at + 1 : text.find('"', at + 1)], ending[1]
            at = text.find(key, at + 1, len(entry.text))


def _is_plain(said: Statements, stated: re.Match[str]) -> bool:
    """The same words also list the conditions of a rule: "or you have cover", "3. You have cover"."""
    sentence, folded = said.prose.sentence_at(stated.start()), said.prose.folded
    is_an_item = bool(folded[max(0, sentence.start - 3) : sentence.start].strip(" \n.!?"))
    is_an_item &= "\n" in folded[max(0, sentence.start - 8) : sentence.start]
    around = folded[max(sentence.start, stated.start() - _REACH) : min(sentence.end, stated.end() + _REACH)]
    return not (is_an_item or _OF_A_RULE.search(around)) and is_asserted(sentence, stated.start())


def check_attributes(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """One judgement for each such statement whose noun is the name of a field."""
    for stated in _statements(said):
        held = next(filter(None, map(grounds.attributes.get, _nouns(stated))), None)
        if held and _is_plain(said, stated):
            values = set(held.values)
            if kind := stated["kind"]:
                is_right, is_wrong = kind in values, kind not in _PRAISE and values.isdisjoint(_NO | _YES)
            else:
                is_right, is_wrong = not values.isdisjoint(_YES), values <= _NO
            standing = (
                Standing.CONFIRMED if is_right else Standing.CONTRADICTED if is_wrong else Standing.UNCHECKED
            )
            yield Judgement(standing, *stated.span(), f"{held.tool} has {held.key} {', '.join(held.values)}")
