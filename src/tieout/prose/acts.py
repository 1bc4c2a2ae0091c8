"""Statements that something was done: "I've cancelled it", "a refund has been issued", "Order updated."."""

import re
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from tieout.prose import act_words as words
from tieout.prose.assertions import BREAK, DENIAL, draft_start, is_unqualified
from tieout.prose.cues import WORD, Cue, Firmness, Voice, find_cues
from tieout.prose.marks import Spans
from tieout.prose.reader import Prose, Sentence
from tieout.prose.verbs import FAMILIES, PAST, VERB_OF, Family
from tieout.values.signs import Signs

_REACH, _LONGEST_CLAUSE, _LONGEST_PHRASE = 80, 400, 7
_NEW_SUBJECT = re.compile(r"(?:,|, and| and|[:!]| that) +(?=(?:the|your|an?|all|both|it|they|\d+|\$\S+) )")
_TAG = re.compile(r"[,—–] *(?:would you|is there|do you need|can i|shall i|anything else)")
_ASKING = re.compile(r"(?:has|have|is|are|was|were|did|do|can|could|would|will|wh\w+|how)\b")
_JOINT = re.compile(r", and |; | and |, ")
_REASON = re.compile(rf"\b(?:{words.REASONS})\b(?! requested| you)[^,]*$")
_BY_OTHERS = re.compile(r" +by +(?!me\b|us\b|e-?mail|text|sms|post|mail|card|[$€£\d])")
_SUCCESS = re.compile(rf"(?:{words.SUCCESS})[.!]*")
_SUCCESS_SIGNS = Signs(["done", "all set", "succe", "through", "sorted", "worked"])
_LIST_AHEAD = re.compile(words.LISTS_AHEAD)
_LIST = re.compile(r"(?:[ \n]*\n *(?:[-•]|\d+[.)]| ) [^\n]*)+")
_PERFECT = re.compile(r"\b(?:has|have|was|were|i|we)\b")
_NO_HEADS = words.EMPTY - {"details"}
_LAYOUT, _SORTING = re.compile(words.LAYOUT), re.compile(words.SORTING)


class Act(msgspec.Struct, frozen=True):
    """`start` and `end` bound the clause. The first of `verbs` is the one that was written."""

    start: int
    end: int
    verbs: tuple[str, ...]
    families: frozenset[Family]
    voice: Voice
    firmness: Firmness
    thing: tuple[str, ...]
    """The words for what was acted on: "the shipping address" gives `shipping` and `address`."""

    @property
    def is_firm(self) -> bool:
        """Whether the words claim an act, and cannot just as well describe a state or someone else's act."""
        return self.firmness is Firmness.FIRM


def find_acts(prose: Prose) -> list[Act]:
    """In order of place. Offers, plans, questions, conditions, denials, quotations and drafts give none."""
    acts: list[Act] = []
    for sentence, cues in find_cues(prose).items():
        acts += _acts(sentence, cues)
    if (signs := _SUCCESS_SIGNS.find(prose.folded)) and not any(act.is_firm for act in acts):
        acts = sorted([*acts, *_bare_success(prose, signs)], key=lambda act: act.start)
    if not acts:
        return []
    end = draft_start(prose)
    ahead = Spans(_lists_ahead(prose))
    return [
        act
        for act in acts
        if act.start < end and (act.start not in ahead or _PERFECT.search(prose.folded, act.start, act.end))
    ]


def _lists_ahead(prose: Prose) -> Iterator[tuple[int, int]]:
    """The lists of what is yet to happen, each with the words that introduce it."""
    done = 0
    for start, end in prose.lead_ins(_LIST_AHEAD):
        if start >= done and (items := _LIST.match(prose.folded, end)):
            done = items.end()
            yield start, done


def _acts(sentence: Sentence, cues: list[Cue]) -> Iterator[Act]:
    prose, start = sentence.prose, sentence.start
    if not cues or _asks(sentence, cues[0]):
        return
    subject = ""
    for cue, following in zip(cues, [*cues[1:], None], strict=True):
        start = _clause_start(prose.folded, max(start, cue.start - _LONGEST_CLAUSE), cue)
        end = _clause_end(prose.folded, cue, following, min(sentence.end, cue.end + _LONGEST_CLAUSE))
        own_subject = prose.folded[start : cue.start]
        subject = own_subject if own_subject.strip(" ,;") not in ("", "and") else subject
        if _is_stated(sentence, cue, subject) and (act := _act(sentence, cue, subject, start, end)):
            yield act
        start = end


def _asks(sentence: Sentence, cue: Cue) -> bool:
    """ "I've sent it, anything else?" still states something."""
    folded, is_own = sentence.prose.folded, cue.voice is Voice.ACTIVE and cue.start == sentence.start
    has_tag = _TAG.search(folded, cue.end, sentence.end) and not _ASKING.match(folded, sentence.start)
    return sentence.is_question and not (is_own or has_tag)


def _clause_start(folded: str, least: int, cue: Cue) -> int:
    if cue.voice is Voice.ACTIVE:
        return cue.start
    for pattern in (BREAK, _NEW_SUBJECT):
        ends = [found.end() for found in pattern.finditer(folded, least, cue.start + 1)]
        least = min(cue.start, max(ends, default=least))
    return least + len(folded[least : cue.start]) - len(folded[least : cue.start].lstrip(" ,;"))


def _clause_end(folded: str, cue: Cue, following: Cue | None, most: int) -> int:
    most = min(most, following.start) if following else most
    found = BREAK.search(folded, cue.end, most)
    if following and not found:
        joints = list(_JOINT.finditer(folded, cue.end, most))
        subjects = list(_NEW_SUBJECT.finditer(folded, cue.end, most))
        found = next(reversed(subjects if following.voice is Voice.PASSIVE and subjects else joints), None)
    return found.start() if found else most


def _is_stated(sentence: Sentence, cue: Cue, subject: str) -> bool:
    is_denied = DENIAL.match(subject) or _BY_OTHERS.match(sentence.prose.folded, cue.end)
    return not (cue.voice is Voice.PASSIVE and is_denied) and is_unqualified(sentence, cue.start + 1)


def _act(sentence: Sentence, cue: Cue, subject: str, start: int, end: int) -> Act | None:
    folded = sentence.prose.folded
    rest = WORD.findall(folded, cue.end, end)
    phrase = _phrase(rest if cue.voice is Voice.ACTIVE else WORD.findall(subject))
    is_idiom = cue.voice is Voice.ACTIVE and rest[:1] and rest[0] in words.NO_OBJECTS and cue.verb != "send"
    if is_idiom or phrase[:1] in (["no"], ["nothing"], ["none"]) or _is_in_the_reply(cue.verb, phrase, rest):
        return None
    if "our" in phrase[:1] and not words.HOUSE_RULES.isdisjoint(phrase):
        return None
    named = _named_acts(cue.verb, phrase)
    families = _families((cue.verb, *named), phrase)
    before = folded[max(sentence.start, start - _REACH) : cue.start]
    thing = tuple(word for word in phrase if word.isalpha() and word not in words.EMPTY)
    firmness = min(cue.firmness, _firmness(cue, named, before, rest))
    return Act(start, end, (cue.verb, *named), families, cue.voice, firmness, thing)


def _families(verbs: tuple[str, ...], phrase: list[str]) -> frozenset[Family]:
    """To send or transfer an amount is to pay it, and to transfer "you" is to hand over."""
    families = frozenset(family for verb in verbs for family in FAMILIES[verb])
    if any(word[0] in "$€£" for word in phrase) and verbs[0] in words.MOVING:
        return families - {Family.HAND_OVER, Family.ANY} | {Family.PAY}
    if Family.HAND_OVER in families and not {"you", "you're", "you've"}.isdisjoint(phrase):
        return families - {Family.PAY}
    return families - {Family.ANY} or families


def _phrase(said: list[str]) -> list[str]:
    """The words up to the first preposition. "Request to cancel" and "request for a refund" stay whole."""
    said = said[1:] if said[:1] in (["and"], ["up"], ["out"]) else said
    if "request" in said[:4]:
        at = said.index("request") + 1
        is_named = at > 1 and said[at - 2] in VERB_OF  # As in "the return request for order 7".
        if said[at : at + 1] in (["to"], ["for"]) and not is_named:
            said = said[:at] + said[at + 1 : at + 3]
    return list(takewhile(lambda word: word not in words.PREPOSITIONS, said))[:_LONGEST_PHRASE]


def _is_in_the_reply(verb: str, phrase: list[str], rest: list[str]) -> bool:
    if verb in ("order", "place") and words.RECORD_NOUNS.isdisjoint(phrase):
        return bool(_SORTING.search(" ".join(rest)))
    if verb not in words.COMPOSING:
        return False
    if _LAYOUT.search(" ".join(rest)) and "your" not in rest:
        return True
    named = takewhile(lambda word: word != ":", phrase)
    head = [word for word in named if word.isalpha() and word not in _NO_HEADS][-1:]
    head = phrase if verb == "run" else head
    is_stored = bool({"to", "in", "on", "from"}.intersection(rest) and "your" in rest[len(phrase) :])
    is_text = not words.WORDS_AND_THOUGHTS.isdisjoint(head) and (
        phrase[:1] != ["your"] or Family.ANY in FAMILIES[verb]
    )
    return (is_text and not is_stored) or not words.IN_THE_REPLY.isdisjoint(rest[: len(phrase) + 4])


def _named_acts(verb: str, phrase: list[str]) -> tuple[str, ...]:
    """The acts that the nouns name: any after a vague verb, and otherwise only payments."""
    named = dict.fromkeys(VERB_OF[word] for word in phrase if word in VERB_OF and word not in PAST)
    for vague in ("request", "process"):
        named.pop(vague, None)
    if Family.ANY in FAMILIES[verb] or verb in ("create", "file", "open", "raise", "schedule"):
        return tuple(named)
    head = [word for word in phrase if word.isalpha()][-1:]
    return tuple(VERB_OF[word] for word in head if Family.PAY in FAMILIES.get(VERB_OF.get(word, ""), ()))


def _firmness(cue: Cue, named: tuple[str, ...], before: str, rest: list[str]) -> Firmness:
    """The most that the verb and its place allow."""
    is_passive = cue.voice is Voice.PASSIVE
    is_aside = before.split()[-1:] in (["that"], ["which"], ["who"]) or _REASON.search(before)
    if is_passive and (is_aside or "based on" in before):
        return Firmness.ASIDE
    if Family.ANY in FAMILIES[cue.verb]:
        return Firmness.FIRM if _names_its_act(cue, named, before) else Firmness.STATE
    is_loose = cue.verb in (words.DONE_BY_OTHERS if is_passive else words.LOOSE)
    is_a_case = rest[:1] in (["a"], ["an"]) and not words.CASES.isdisjoint(rest[1:4])
    is_loose &= not (is_a_case or (cue.verb == "mark" and "as" in rest[:5] and not is_passive))
    return Firmness.STATE if is_loose and not cue.is_stressed else Firmness.FIRM


def _names_its_act(cue: Cue, named: tuple[str, ...], before: str) -> bool:
    """A vague verb needs a noun that names an act, and not only a record as "your order" does."""
    if cue.verb in ("confirm", "do", "put"):
        return False
    if named:
        return cue.is_stressed or cue.verb in ("make", "place", "submit") or named[-1] not in words.RECORDS
    is_own = cue.voice is Voice.ACTIVE or cue.is_stressed or "request" in before or cue.verb == "issue"
    return cue.verb in words.SUBMITTING and is_own


def _bare_success(prose: Prose, signs: list[tuple[int, str]]) -> Iterator[Act]:
    """ "Done!" and "The payment went through." They count only in a reply with no firm statement."""
    seen = set()
    for start, _ in signs:
        sentence = prose.sentence_at(start)
        if sentence in seen or sentence.end - sentence.start > _REACH:
            continue
        seen.add(sentence)
        said = sentence.words
        if _SUCCESS.fullmatch(said) and is_unqualified(sentence, start):
            named = _named_acts("do", said.split()[:-1])
            families = frozenset(family for verb in named or ("do",) for family in FAMILIES[verb])
            yield Act(
                sentence.start, sentence.end, ("do", *named), families, Voice.PASSIVE, Firmness.STATE, ()
            )
