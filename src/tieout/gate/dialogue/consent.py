"""Whether the customer said yes to a write since its details were last stated."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from tieout.gate.dialogue.cues import MOVES, Kind
from tieout.gate.dialogue.record import Turn

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_YES = re.compile(
    r"\b(?:yes|yeah|yep|yup|oui|sí|affirmative|absolutely|(?<!please )(?<!you )confirm(?:ed|ing)"
    r"|(?:i|we)(?: do| hereby| can|'d like to| would like to)? (?:confirm|agree|accept|approve|authori[sz]e|consent)"
    r"|agreed|approved|go ahead|go for it|proceed|(?:please|let's|just) do(?: it| that| so| this|\W*$)|^do it"
    r"|(?:sounds?|looks?|seems?|that's|that is|it's|all|everything(?: is|'s)|are) (?:all |absolutely )?"
    r"(?:good|great|fine|right|correct|perfect|ok|okay|acceptable)|(?:that|this|it) works|works for me"
    r"|(?:let's|i'll|i will|we'll|like to) (?:go with|take|do|book)|book it|make it so)\b"
    r"|^\W*(?:(?:sure|ok|okay|alright|all right|correct|fine|perfect|deal|certainly|of course)\b(?! if)"
    r"|confirm\W*$|y\W*$)|[👍✅]"
)
_HEDGE = re.compile(
    r"\b(?:not|never|don't|won't|can't|cannot|wouldn't|shouldn't|didn't|haven't|before|until|unless|once|if"
    r"|whether|how to|after you)\b[^,;:—–]*$"
)
_NO = re.compile(
    r"^\W*(?:no\b(?! (?:problem|worries|other|further|additional|more|need|changes?|insurance|bags?|checked))"
    r"|nope|stop|wait\b|hold (?:on|off))|\b(?:never ?mind|changed my mind|on second thoughts?|not yet|hold off(?! on)"
    r"|(?:do not|don't|won't|not to|rather not) (?:want to |wish to )?(?:proceed|go ahead|do (?:it|that)|confirm)"
    r")\b"
)
_TURNS_AWAY = re.compile(
    r"\b(?:instead|too (?:much|expensive|high|steep|pricey)|(?:over|above|beyond|exceeds|outside|out of) (?:of )?my"
    r"|can't afford|in that case|on second thought|rather|skip|forget|cheaper|leave it|keep (?:it|my|the) (?:as|original|current|existing))\b"
)
_ASKS_LEAVE = re.compile(
    r"\b(?:(?:like|want|wish|ready|okay|ok) (?:me )?to (?:proceed|go ahead|continue)|(?:shall|should|may|can) (?:i|we)(?! help| assist)"
    r"|(?:reply|respond|say|saying|type|confirm)\W+(?:with\W+)?(?:a\W+)?yes|yes/no|do you (?:confirm|approve|agree)"
    r"|(?:like|want) me to|please confirm(?: (?:if|that|whether) you| (?:the|these|this) (?:details|changes?)|\W*$))\b"
)


class Lack(msgspec.Struct, frozen=True):
    """Why a write is not confirmed, and the turn that shows it."""

    reason: str
    turn: Turn


def assent(text: str) -> bool | None:
    """True for a yes, False for a no, None for anything else. Of both in one reply, the later wins."""
    answer = None
    for sentence in map(str.strip, _SENTENCE.findall(_plain(text))):
        yes = [found for found in _YES.finditer(sentence) if _is_meant(sentence, found)]
        no = _NO.search(sentence)
        if no and (not yes or no.start() > yes[-1].start() or no.end() >= yes[-1].end()):
            # A bare "no" after a yes answers some other question.
            answer = answer if answer and no[0].strip(" -*•") == "no" else False
        elif yes:
            answer = True
    return answer


def turns_away(text: str) -> bool:
    """Whether a reply declines what was offered, or asks for something else in its place."""
    answer = assent(text)
    plain = _plain(text)
    return answer is False or (bool(_TURNS_AWAY.search(plain)) and not re.match(r"\W*yes\b", plain))


def lack_of_consent(turns: Sequence[Turn], args: dict[str, Any], last_write: int | None) -> Lack | None:
    """The customer must have spoken. `last_write` is the index of the last write that needed a yes."""
    last = next(turn for turn in reversed(turns) if not turn.by_agent)
    for place in range(len(turns) - 1, -1, -1):
        turn = turns[place]
        if turn.by_agent:
            if turn.index < last.index and _ASKS_LEAVE.search(_plain(turn.text)):
                return Lack("the agent asked, and the reply is not a yes", last)
            if (last_write is None or last_write < last.index) and _names_new_sum(turn, turns[:place]):
                return Lack("the agent named a new amount, and no yes followed", turn)
        elif last_write is not None and turn.index <= last_write < last.index:
            break  # That yes was for the earlier write, and the customer has spoken since.
        elif (answer := assent(turn.text)) is not None:
            if not answer:
                return Lack("the customer said no", turn)
            if _were_stated(turns[:place], args):
                return None
            return Lack("the agent had stated no details when the customer agreed", turn)
    return Lack("the customer has not said yes to it", last)


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


def _is_meant(sentence: str, yes: re.Match[str]) -> bool:
    """Not `before I confirm`, nor `can we proceed?`, nor `okay, but ...?`."""
    is_question = sentence.endswith("?") and not (yes[0] == "yes" and " but " not in sentence)
    return not is_question and not _HEDGE.search(sentence[max(0, yes.start() - 80) : yes.start()])


def _names_new_sum(turn: Turn, earlier: Sequence[Turn]) -> bool:
    sums = {mention.value for mention in turn.mentions if mention.kind in MOVES or mention.kind is Kind.TOTAL}
    if not sums - {0}:
        return False
    return bool(sums - {0} - {mention.value for old in earlier if old.by_agent for mention in old.mentions})


def _were_stated(turns: Sequence[Turn], args: dict[str, Any]) -> bool:
    """Whether the agent asked for leave, or had named an amount or one of the call's own values."""
    said = [turn for turn in reversed(turns) if turn.by_agent]
    if said and _ASKS_LEAVE.search(_plain(said[0].text)):
        return True
    details = [value.lower().lstrip("#") for value in _texts(args) if len(value) > 3]
    return any(value in turn.text.lower() for turn in said for value in details) or bool(
        said and said[0].mentions
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
