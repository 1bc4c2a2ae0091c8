"""What a customer's reply amounts to: a yes, a no, a hedge, or a request for something else."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache

from tieout.prose import answer_words as cues
from tieout.prose.marks import Mark
from tieout.prose.reader import Prose, Sentence, read

_REACH = 80
_NOT_THEIR_WORDS = (Mark.STRUCK, Mark.QUOTED)


class Answer(Enum):
    """Only `YES` is consent."""

    YES = "yes"
    NO = "no"
    HEDGE = "put off, or made to depend on something"


@lru_cache(maxsize=256)
def read_answer(text: str) -> Answer | None:
    """None if the reply is about something else. Of several answers in one reply, the last counts."""
    answer = None
    for sentence in _own_sentences(read(text)):
        said = max(_answers(sentence), key=lambda found: (found[0], found[1] is not Answer.YES), default=None)
        if answer is Answer.YES and cues.ADDS_CONDITION.match(sentence):
            answer = Answer.HEDGE
        elif said and not (answer is Answer.YES and _is_about_something_else(sentence)):
            answer = said[1]
    return answer


def asks_leave(text: str) -> bool:
    """Whether an agent's message asks for a yes."""
    return bool(cues.ASKS_LEAVE.search(_words(text)))


def calls_off(reply: str, question: str) -> bool:
    """Whether a reply such as "Okay, cancel the request" drops what the agent asked about.

    It does not if cancelling is what the agent proposed, other than as the way out.
    """
    found = cues.CALLS_OFF.match(_words(reply))
    if found is None:
        return False
    asked, verb = _words(question), found["verb"]
    return verb not in asked or bool(re.search(rf"\bor (?:\w+ ){{0,5}}{verb}", asked))


def alters(reply: str, offer: str, extras: re.Pattern[str] | None) -> bool:
    """Whether a reply declines an offer, or changes what it was for. `extras` would add to its price."""
    words, offer = _words(reply), _words(offer)
    if read_answer(reply) is Answer.NO or cues.MORE.search(words):
        return True
    if cues.SOMETHING_ELSE.search(words) and not re.match(r"\W*yes\b", words):
        return True
    if cues.LESS.search(words) and not cues.OFFERED_LESS.search(offer):
        return True
    wanted = (clause for clause in re.split(r"[.!?;,\n]", words) if not cues.DECLINED.search(clause))
    return extras is not None and bool(set(extras.findall(" ".join(wanted))) - set(extras.findall(offer)))


def _words(text: str) -> str:
    return re.sub(" +", " ", read(text).folded)


def _own_sentences(prose: Prose) -> Iterator[str]:
    """Without what the customer struck out or quoted from the agent."""
    for sentence in prose.sentences:
        if not prose.has_mark(sentence.start, *_NOT_THEIR_WORDS):
            yield from (part.strip() for part in re.findall(r"[^.!?]+[.!?]*", _unstruck(sentence)))


def _unstruck(sentence: Sentence) -> str:
    struck, folded = sentence.prose.marked(Mark.STRUCK), sentence.prose.folded
    if not struck:
        return sentence.words
    kept = (folded[place] for place in range(sentence.start, sentence.end) if place not in struck)
    return " ".join("".join(kept).split())


def _answers(sentence: str) -> Iterator[tuple[int, Answer]]:
    """Each answer in a sentence, after the offset at which it ends."""
    yield from ((found.end(), Answer.NO) for found in cues.NO.finditer(sentence))
    yield from ((len(sentence), Answer.HEDGE) for _ in cues.HEDGE.finditer(sentence))
    is_asking, is_opposed = sentence.endswith("?"), " but " in sentence
    is_conditional = cues.OPENS_WITH_CONDITION.match(sentence)
    for yes in cues.YES.finditer(sentence):
        is_question = is_asking and (yes[0] != "yes" or is_opposed or len(sentence) - yes.end() < 4)
        if is_question or cues.UNMEANT_BEFORE.search(sentence[max(0, yes.start() - _REACH) : yes.start()]):
            continue
        sequel = sentence[yes.end() : yes.end() + _REACH]
        is_undone = is_conditional or cues.UNMEANT_AFTER.match(sequel) or cues.CONDITION.search(sequel)
        yield yes.end(), Answer.HEDGE if is_undone else Answer.YES


def _is_about_something_else(sentence: str) -> bool:
    """After a yes, "No, I need no receipt" answers another question. A bare "No." takes the yes back."""
    if rest := re.fullmatch(r"\W{0,9}no\b\W{0,3}(\w.*)", sentence):
        sentence = rest[1]
    return not (cues.NO.search(sentence) or cues.HEDGE.search(sentence))
