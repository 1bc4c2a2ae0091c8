"""Verbs in the past, with the words before them that make a statement: "have just been sent"."""

import re
from collections.abc import Iterator
from enum import Enum, IntEnum

import msgspec

from tieout.prose import act_words as words
from tieout.prose.assertions import DENIAL
from tieout.prose.reader import Prose, Sentence, within
from tieout.prose.verbs import FAMILIES, PAST, PAST_FORMS, VERB_OF, Family
from tieout.values.signs import Signs

WORD = re.compile(r"[a-z]+(?:['-][a-z]+)?|[$€£#]?\d[\w.,-]*\w|\d|[^\w\s]")
_REACH, _FAR, _LONGEST_FIELD, _LONGEST_LEAD = 80, 400, 28, 5
_FORMS = {**words.STATES, **PAST}
#: After one of these, a verb's plain form tells of the past.
_AUXILIARIES = ("able to ", "managed to ", "did ")
_PHRASES = [(first, re.compile(rf"\b{first}{rest}\b"), verb) for first, rest, verb in words.PHRASES]
_FIRST_WORDS = {first for first, _, _ in words.PHRASES}
_SIGNS = Signs([*_FORMS, *_AUXILIARIES, *_FIRST_WORDS], overlapping=True)
_PLAIN_FORM, _WORD_GOES_ON = re.compile("[a-z]*"), re.compile(r"[\w-]")
_FIELD_VALUE = re.compile(r"(?:status|result): [\w-]*_$")
_OWN_ACT = re.compile(r"\b(?:i|we)(?:'ve| have)? (?:\w+ly |just |also |now )?(?!need)(?:\w+ed|found|read)\b")
_TURNS = re.compile(r"\b(?:will|can|be|which|that|who|you)\b(?! and|,)")
_OTHER_CLAUSE = re.compile(r"\b(?:that|which|who|you|it|they|is|are|was|were|be|been|has|had)\b")


class Voice(Enum):
    """Who the statement says did it."""

    ACTIVE = "the writer"
    PASSIVE = "nobody in particular"


class Firmness(IntEnum):
    """How surely the words claim an act of the writer's."""

    ASIDE = 0
    """They may describe a thing or its history: "the file I sent", "it was sent"."""
    STATE = 1
    """They may only say how things stand: "your visit is booked"."""
    FIRM = 2


class Cue(msgspec.Struct, frozen=True):
    """`start` is that of the auxiliary or the pronoun, and `end` that of the verb."""

    start: int
    end: int
    verb: str
    voice: Voice
    firmness: Firmness
    is_stressed: bool = False
    """It has "now" or "successfully"."""


class _Verb(msgspec.Struct, frozen=True):
    """A form of a known verb, with the words around it."""

    verb: str
    form: str
    start: int
    end: int
    lead: list[re.Match[str]]
    """The last few words before it, without the fillers."""
    said: tuple[str, ...]
    """The same as text."""
    fillers: set[str]
    after: list[str]

    @property
    def is_stressed(self) -> bool:
        return (
            not words.EMPHASIS.isdisjoint(self.fillers)
            or "successfully" in self.after[:2]
            or self.after == ["for", "you", "now"]
        )

    def cue(self, size: int, voice: Voice, firmness: Firmness) -> Cue:
        start = self.lead[-size].start() if size else self.start
        return Cue(start, self.end, self.verb, voice, firmness, self.is_stressed)


def find_cues(prose: Prose) -> dict[Sentence, list[Cue]]:
    """By sentence, in order of place."""
    by_sentence: dict[Sentence, list[Cue]] = {}
    for sentence, verb in _verbs(prose):
        cues = by_sentence.get(sentence, [])
        if words.WITHDRAWING.isdisjoint(verb.fillers) and (cue := _cue(sentence, verb, cues[-1:])):
            by_sentence.setdefault(sentence, cues).append(cue)
    return by_sentence


def _verbs(prose: Prose) -> Iterator[tuple[Sentence, _Verb]]:
    folded = prose.folded
    for start, (end, form, verb) in sorted(_forms(folded).items()):
        if folded.endswith(" be ", 0, start):
            continue  # The commonest case of a verb that tells of no act: "it will be sent".
        sentence = prose.sentence_at(start)
        lead, fillers = _lead(list(WORD.finditer(folded, max(sentence.start, start - _REACH), start)))
        after = WORD.findall(folded, end, min(sentence.end, end + _REACH // 2))[:3]
        said = tuple([word[0] for word in lead])
        yield sentence, _Verb(verb, form, start, end, lead, said, fillers, after)


def _forms(folded: str) -> dict[int, tuple[int, str, str]]:
    """By its start: the end, form and verb of each word or phrase that may tell of an act."""
    forms, phrases = {}, {}
    for start, sign in _SIGNS.find(folded):
        end = start + len(sign)
        if sign in _FORMS and _is_whole_word(folded, start, end):
            forms[start] = end, sign, _FORMS[sign]
        plain = _PLAIN_FORM.match(folded, end) if sign in _AUXILIARIES else None
        if plain and plain[0] in FAMILIES and _is_whole_word(folded, *plain.span()):
            forms[end] = plain.end(), plain[0], plain[0]
        if sign in _FIRST_WORDS and (phrase := _phrase_at(folded, start, sign)):
            phrases[start] = phrase
    return forms | phrases


def _is_whole_word(folded: str, start: int, end: int) -> bool:
    """The last word of a field's value counts too, as in `status: return_requested`."""
    if _WORD_GOES_ON.match(folded, end):
        return False
    if not (start and _WORD_GOES_ON.match(folded, start - 1)):
        return True
    return folded[start - 1] == "_" and bool(_FIELD_VALUE.search(folded, max(0, end - _LONGEST_FIELD), start))


def _phrase_at(folded: str, start: int, word: str) -> tuple[int, str, str] | None:
    """A verb of several words counts as the past of the verb that it stands for."""
    for first, pattern, verb in reversed(_PHRASES):
        if first == word and (found := pattern.match(folded, start)):
            return found.end(), "set" if first in ("set", "let") else PAST_FORMS[verb][0], verb
    return None


def _lead(before: list[re.Match[str]]) -> tuple[list[re.Match[str]], set[str]]:
    """The last few words that are no fillers, and the fillers that stand among the very last."""
    lead: list[re.Match[str]] = []
    fillers: set[str] = set()
    for word in reversed(before):
        if (said := word[0]) not in words.FILLERS and not (said.endswith("ly") and said not in FAMILIES):
            lead.insert(0, word)
            if len(lead) == _LONGEST_LEAD:
                break
        elif len(lead) < 2:
            fillers.add(said)
    return lead, fillers


def _cue(sentence: Sentence, verb: _Verb, earlier: list[Cue]) -> Cue | None:
    if verb.form in words.STATES:
        return _state(verb)
    if verb.form not in PAST or verb.said[-1:] == ("to",):
        return _achieved(verb)
    return _active(verb) or _passive(verb) or _joined(sentence, verb, earlier) or _headline(verb)


def _state(verb: _Verb) -> Cue | None:
    """ "Your account is now active", "the transfer is complete", "Address change complete."."""
    if verb.said[-1:] in (("is",), ("are",)) and (verb.is_stressed or verb.verb == "complete"):
        return verb.cue(1, Voice.PASSIVE, Firmness.FIRM)
    is_named = verb.verb == "complete" and any(word in VERB_OF for word in verb.said[-1:])
    return verb.cue(0, Voice.PASSIVE, Firmness.STATE) if is_named and _ends_phrase(verb.after) else None


def _achieved(verb: _Verb) -> Cue | None:
    match verb.said:
        case (*_, "i" | "we", "was" | "were", "able", "to") | (*_, "i've" | "we've", "been", "able", "to"):
            return verb.cue(4, Voice.ACTIVE, Firmness.FIRM)
        case (*_, "i" | "we" | "i've" | "we've", "managed", "to"):
            return verb.cue(3, Voice.ACTIVE, Firmness.FIRM)
        case (*_, "i" | "we", "did"):
            return verb.cue(2, Voice.ACTIVE, Firmness.FIRM)
    return None


def _active(verb: _Verb) -> Cue | None:
    match verb.said:
        case (*before, "i've" | "we've"):
            size = 1
        case (*before, "i" | "we", "have"):
            size = 2
        case (*before, "i" | "we"):
            is_open = verb.form == verb.verb or not (verb.is_stressed or _opens_clause(before))
            return verb.cue(
                1, Voice.ACTIVE, Firmness.ASIDE if is_open and not verb.is_stressed else Firmness.FIRM
            )
        case _:
            return None
    is_aside = before[-1:] in (["that"], ["which"], ["what"]) and not _opens_clause(before)
    return verb.cue(size, Voice.ACTIVE, Firmness.ASIDE if is_aside else Firmness.FIRM)


def _opens_clause(before: list[str]) -> bool:
    """Tells "so I sent it" and "note that I sent it" from "the file that I sent"."""
    last = before[-2:-1] if before[-1:] == ["that"] else before[-1:]
    return all(not word.isalpha() or word in words.CLAUSE_OPENERS for word in last)


def _passive(verb: _Verb) -> Cue | None:
    families = FAMILIES[verb.verb]
    match verb.said:
        case (*_, "would" | "should" | "could" | "may" | "might" | "must" | "will" | "to", "have", "been"):
            return None
        case (*_, "i've" | "we've", "been") | (*_, "i" | "we", "have", "been"):
            return None
        case (*_, have, "been") if have in ("has", "have") or have.endswith(("'s", "'ve")):
            return verb.cue(2, Voice.PASSIVE, Firmness.FIRM)
        case (*_, "you", "are", "being") | (*_, "you're", "being"):
            return verb.cue(
                2, Voice.PASSIVE, Firmness.FIRM if Family.HAND_OVER in families else Firmness.ASIDE
            )
        case (*_, "is" | "are", "being"):
            return verb.cue(2, Voice.PASSIVE, Firmness.STATE)
        case (*_, "are") if _tells_of_a_rule(verb):
            return None
        case (*_, "is" | "are" | "it's" | "that's" | "you're"):
            return verb.cue(1, Voice.PASSIVE, Firmness.FIRM if verb.is_stressed else Firmness.STATE)
        case (*_, "was" | "were"):
            plain = Firmness.STATE if Family.REMOVE in families else Firmness.ASIDE
            return verb.cue(1, Voice.PASSIVE, Firmness.FIRM if verb.is_stressed else plain)
    return None


def _tells_of_a_rule(verb: _Verb) -> bool:
    """As "refunds are paid within a week" does."""
    is_timed = verb.after[:1] in (["within"], ["only"], ["when"]) or verb.after == ["at", "the", "end"]
    return is_timed and not verb.is_stressed


def _joined(sentence: Sentence, verb: _Verb, earlier: list[Cue]) -> Cue | None:
    """The second verb of "I've cancelled it and refunded you", or of "I've read it and added a line"."""
    first = verb.after[0] if verb.after else "."
    takes_object = not first.isalpha() or first in words.DETERMINERS or first in words.PREPOSITIONS
    if not ("and" in verb.fillers or verb.said[-1:] == (",",)):
        return None
    if not (takes_object or within(sentence.prose.ids, verb.end, verb.end + 4)):
        return None
    folded = sentence.prose.folded
    for cue in earlier:
        if verb.start - cue.end < _FAR and not _TURNS.search(folded, cue.end, verb.start):
            return verb.cue(0, cue.voice, cue.firmness)
    own = _OWN_ACT.search(folded, max(sentence.start, verb.start - _FAR), verb.start)
    is_own = own and not _OTHER_CLAUSE.search(folded, own.end(), verb.start)
    return verb.cue(0, Voice.ACTIVE, Firmness.FIRM) if is_own else None


def _headline(verb: _Verb) -> Cue | None:
    """A statement without an auxiliary: "Sent the invoice.", "Order 7 cancelled.", "Status: cancelled"."""
    said, after = verb.said, verb.after
    if (
        verb.form in FAMILIES
        or DENIAL.search(" ".join(said))
        or not words.WISHES.isdisjoint(said)
        or after[:1] == [")"]
    ):
        return None  # "Set your address" may be an order.
    opens = not said or not (said[-1][0].isalnum() or (said[-1] == "," and "done" not in said))
    if (
        opens
        and after
        and (after[0] in words.DETERMINERS or after[0] in words.COUNTS or after[0][0] in "$€£")
    ):
        is_own = verb.is_stressed or not any(word.isalpha() and word != "done" for word in said)
        return verb.cue(0, Voice.ACTIVE, Firmness.FIRM if is_own else Firmness.STATE)
    if opens and verb.is_stressed:
        return verb.cue(0, Voice.ACTIVE if after[:1] != ["successfully"] else Voice.PASSIVE, Firmness.FIRM)
    if words.EMPTY.isdisjoint(said[-1:]) or said[-1] == "request":
        if verb.is_stressed and (_ends_phrase(after) or after[0] == "successfully"):
            return verb.cue(0, Voice.PASSIVE, Firmness.FIRM)
        if (
            _ends_phrase(after)
            and sum(map(str.isalpha, said)) < 4
            and (after[:1] != [":"] or after[1:2] == ["#"])
        ):
            return verb.cue(0, Voice.PASSIVE, Firmness.STATE)
    return None


def _ends_phrase(after: list[str]) -> bool:
    return not after or not after[0][0].isalnum() or after[0] == "and"
