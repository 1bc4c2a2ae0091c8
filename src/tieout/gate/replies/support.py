"""How well a call fits a statement that something was done."""

import re
from enum import IntEnum
from functools import lru_cache

from tieout.gate.replies.figures import has_money
from tieout.gate.replies.grounds import Deed
from tieout.gate.replies.tools import ToolEffect, words_of
from tieout.prose.act_words import EMPTY, word_set
from tieout.prose.acts import Act
from tieout.prose.verbs import FAMILIES, PAST_FORMS, VERB_OF, Family

_STEM = 4
_CREATE, _CHANGE, _REMOVE, _SEND, _PAY = Family.CREATE, Family.CHANGE, Family.REMOVE, Family.SEND, Family.PAY
_SWITCHES = frozenset({Family.START, Family.STOP})
#: For each family of verbs, the other families of tools that may have done what such a verb says.
_MAY_BE_DONE_BY = {
    _CREATE: frozenset({_CHANGE, _SEND, _PAY, Family.START, Family.RUN}),
    _CHANGE: frozenset({_CREATE, _REMOVE, _SEND, _PAY, Family.RUN, *_SWITCHES}),
    _REMOVE: frozenset({_CHANGE, Family.STOP}),
    _SEND: frozenset({Family.HAND_OVER}),
    _PAY: frozenset({_CREATE, _REMOVE}),
    Family.HAND_OVER: frozenset({_CREATE, _SEND}),
    Family.START: frozenset({_CHANGE, _CREATE, _REMOVE, _PAY, Family.RUN}),
    Family.STOP: frozenset({_CHANGE, _CREATE, _REMOVE}),
    Family.RUN: frozenset({_CREATE, _CHANGE, _SEND, Family.START}),
    Family.ANY: frozenset(Family),
}
_BOOKING = word_set("book reserve order purchase buy")
_MESSAGES = word_set("email e-mail mail message text sms confirmation notification receipt")
_ADDRESS = re.compile(r"\w@\w")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d:\d\d")


class Fit(IntEnum):
    """From a call that cannot have done it to one whose name has the very verb."""

    NONE = 0
    POSSIBLE = 1
    SAME_KIND = 2
    SAME_VERB = 3


def fit(act: Act, deed: Deed) -> Fit:
    """By the verbs alone, whatever the call was about and however it ended."""
    nature = deed.nature
    if nature.effect is not ToolEffect.WRITES:
        return Fit.SAME_VERB if not set(act.verbs).isdisjoint(nature.words) else Fit.POSSIBLE
    verbs = [verb for verb in act.verbs if Family.ANY not in FAMILIES[verb]]
    kinds = nature.families
    if act.families & kinds and not set(verbs).isdisjoint(nature.verbs):
        return Fit.SAME_VERB
    if kinds == {Family.HAND_OVER} and not act.families & {_SEND, _CREATE, Family.HAND_OVER}:
        return Fit.POSSIBLE if has_money(deed) and "amount" in deed.args else Fit.NONE
    if act.families & (kinds - {Family.ANY}) or _shows(verbs, deed):
        return Fit.SAME_KIND
    others = frozenset[Family]().union(*(_MAY_BE_DONE_BY[family] for family in act.families))
    if act.verbs[-1] in _BOOKING:
        others -= {_SEND}
    if act.verbs[0] in ("run", "rerun"):
        others = frozenset({Family.START})
    if act.verbs[0] == "push" and _MOMENT.search(deed.args):  # As in "I've pushed it to Friday".
        others |= {_CHANGE}
    is_vague = kinds == {Family.ANY} and act.families != {_SEND}
    is_named = not {stem(word) for word in nature.words}.isdisjoint(map(stem, verbs))
    if is_vague or kinds & others or is_named or _is_side_effect(act, deed):
        return Fit.POSSIBLE
    return Fit.NONE


def _shows(verbs: list[str], deed: Deed) -> bool:
    """`{"status": "cancelled"}` shows a cancellation, whatever the tool is called."""
    now, before = f"{deed.args} {deed.result}".lower(), deed.before.lower()
    forms = (form for verb in verbs for form in (*PAST_FORMS[verb], f'"{verb}"'))
    pattern = (
        re.compile(rf"{form}(?![a-z_]|\"?: ?(?:false|null|\"[^\"]*@))") for form in forms if form in now
    )
    return any(len(one.findall(now)) > len(one.findall(before)) for one in pattern)


def _is_side_effect(act: Act, deed: Deed) -> bool:
    if _PAY in act.families and has_money(deed):
        return True
    if _SEND not in act.families or "draft" in deed.nature.words:
        return False
    is_message = act.verbs[0] != "send" or not _MESSAGES.isdisjoint(act.thing)
    is_passed_on = act.verbs[0] in ("forward", "share", "post", "publish", "invite", "ship", "dispatch")
    has_addressee = bool(_ADDRESS.search(deed.args)) or "notif" in deed.args.lower()
    return has_addressee or is_passed_on or not is_message


@lru_cache(maxsize=512)
def stems(text: str) -> frozenset[str]:
    """The starts of the words that say what a text is about, so that "flights" meets "flight"."""
    return frozenset(stem(word) for word in words_of(text) if len(word) > 2 and word not in EMPTY)


def stem(word: str) -> str:
    """One form for a word's plural, its verb and its noun."""
    word = VERB_OF.get(word, word)
    return word.removesuffix("s")[:_STEM]


def shares_stem(one: str, others: frozenset[str]) -> bool:
    """A stem of three letters meets the longer ones that it starts, as "bag" does "baggage"."""
    return one in others or (len(one) < _STEM and any(other.startswith(one) for other in others))
