"""Which booking, order or account each amount in a message is about."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator

from tieout.gate.dialogue.cues import AmountRole
from tieout.gate.dialogue.mentions import Mention
from tieout.gate.dialogue.record import Turn

#: The subject of a total that stands below the sections of several subjects.
SEVERAL = "\0several"

_STARTS, _ENDS = re.compile(r"(?<![\w$.,])"), re.compile(r"(?!\w|[.,]\d)")


def subjects_of(turn: Turn, known: Collection[str]) -> list[str | None]:
    """One for each mention: the id in its sentence, or else the last one named above it, or None."""
    named = sorted((place, subject) for subject in known for place in _places(subject.lstrip("#"), turn.text))
    if len({subject for _, subject in named}) < 2:
        return [named[0][1] if named else None] * len(turn.mentions)
    places = [place for place, _ in named]
    subjects: list[str | None] = []
    for mention in turn.mentions:
        start, end = mention.sentence
        above = bisect_right(places, mention.amount.start) - 1
        inside = [subject for place, subject in named if start <= place < end]
        if inside:
            alone = sum(other.sentence == mention.sentence for other in turn.mentions) == 1
            own = named[above][1] if above >= 0 and places[above] >= start else inside[0]
            subjects.append(SEVERAL if alone and len(set(inside)) > 1 else own)
        elif above < 0 or _closes_sections(turn, mention, places[above], subjects, named[above][1]):
            subjects.append(SEVERAL)
        else:
            line = turn.text.rfind("\n", 0, places[above])
            on_line = {subject for place, subject in named if line < place <= places[above]}
            subjects.append(named[above][1] if len(on_line) == 1 else SEVERAL)
    return subjects


def _places(name: str, text: str) -> Iterator[int]:
    """Where an id stands as a word, and not within an amount."""
    place = -1
    while name and (place := text.find(name, place + 1)) >= 0:
        if _STARTS.match(text, place) and _ENDS.match(text, place + len(name)):
            yield place


def _closes_sections(turn: Turn, mention: Mention, heading: int, earlier: list[str | None], own: str) -> bool:
    """Whether a total comes after another subject's amounts, and stands apart from this subject's."""
    foreign = [
        other for other, subject in zip(turn.mentions, earlier, strict=False) if subject not in (own, None)
    ]
    if not mention.sums_up or all(other.kind is AmountRole.PAID for other in foreign):
        return False
    if any(other.label == mention.label for other in foreign):  # Every section ends so.
        return False
    between = turn.text[heading : mention.amount.start]
    return "\n\n" in between or not between.rpartition("\n")[2].startswith((" ", "-", "•", "\t", "* "))
