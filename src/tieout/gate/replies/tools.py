"""What a tool does, as read from its name and description."""

import re
from enum import StrEnum
from functools import lru_cache

import msgspec

from tieout.lazy import lazy
from tieout.prose.act_words import word_set
from tieout.prose.verbs import FAMILIES, VERB_OF, Family

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FIRST_WORDS = 12
_READING = word_set(
    """get list search find read fetch lookup look query retrieve check view show describe browse count
    calculate calc calculator compute estimate quote preview validate verify inspect think reason plan
    summarize summarise translate analyze analyse compare grep glob ls cat is has can track load scan identify
    authenticate recommend suggest explain diff"""
)
#: At the end of a name these are nouns. Nothing tells the verb of `pick_plan` from the noun of `data_plan`.
_ACTED_ON = word_set("load plan track")
#: Names without a verb, such as `order_status`, that still tell of a look-up.
_FINDINGS = word_set(
    "status details detail info information history balance availability weather summary policy faq"
)
#: One of these and a noun, as in `current_plan`, ask for a thing. `current_account_topup` may be an order.
_WHICH = word_set("current latest recent available")
#: "Release" is a known act only beside one of these. Elsewhere it may be a noun, or mean to send.
_HELD = word_set("deposit deposits hold holds funds escrow payment payments authorization authorisation")
_GENERAL = word_set(
    """bash sh zsh shell terminal cmd powershell exec eval repl python javascript interpreter computer browser
    playwright puppeteer click sql curl http subagent delegate sandbox"""
)
#: What `run_`, `execute_` and `call_` make a general tool of.
_PROGRAMS = word_set("command commands code script cell query api request action tool task agent")
_RUNNING = word_set("run execute execution call invoke api")
_LISTENERS = word_set("human humans agent agents person staff operator supervisor specialist support")


class ToolEffect(StrEnum):
    """What a successful call of a tool can be evidence of."""

    READS = "reads"
    WRITES = "writes"
    GENERAL = "general"
    """A shell, code or a browser, which may have done anything."""
    UNCLEAR = "unclear"
    """Neither name nor description says. It may have written."""


class ToolNature(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """What a tool does. `verbs` are the acts that it performs, and `words` all those of its name."""

    effect: ToolEffect
    verbs: tuple[str, ...] = ()
    words: tuple[str, ...] = ()

    @lazy
    def families(self) -> frozenset[Family]:
        """The kinds of act that it performs."""
        found = frozenset(family for verb in self.verbs for family in FAMILIES.get(verb, (Family.ANY,)))
        is_a_handover = "to" in self.words[1:3] or not _LISTENERS.isdisjoint(self.words)
        if Family.HAND_OVER in found and is_a_handover:  # If its call has an amount, that still counts.
            return found - {Family.PAY}
        return found or frozenset({Family.ANY})


def words_of(name: str) -> list[str]:
    """The words of `cancel_order`, `cancelOrder` or a sentence, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def read_tool(name: str, description: str = "") -> ToolNature:
    """The name decides. Where it has no verb, the first words of the description do."""
    words = words_of(name.rpartition("__")[2] or name)
    words = ["escalate", *words[1:]] if words[:1] in (["handoff"], ["handover"]) else words
    told = words_of(description[:200].partition(". ")[0])[:_FIRST_WORDS]
    named, told = _without_unclear_release(words), _without_unclear_release(told)
    effect = _effect(named)
    if effect is ToolEffect.UNCLEAR:
        effect = _effect_described(told)
    asks_for_a_thing = not _FINDINGS.isdisjoint(words[-1:]) or (len(words) == 2 and words[0] in _WHICH)
    if effect is ToolEffect.UNCLEAR and asks_for_a_thing:
        effect = ToolEffect.READS
    verbs = [*_acts(named), *_acts(told)] if effect is ToolEffect.WRITES else []
    return ToolNature(effect, tuple(dict.fromkeys(verbs)), tuple(words))


def _without_unclear_release(words: list[str]) -> list[str]:
    """The word is blanked in `release_notes`, so that the others keep their places."""
    if not _HELD.isdisjoint(words):
        return words
    return ["" if VERB_OF.get(word) == "release" else word for word in words]


def _effect(words: list[str]) -> ToolEffect:
    if not _GENERAL.isdisjoint(words) and _READING.isdisjoint(words[:1]):
        return ToolEffect.GENERAL
    if not (_RUNNING.isdisjoint(words) or _PROGRAMS.isdisjoint(words)) or words in (["task"], ["agent"]):
        return ToolEffect.GENERAL
    if any(_acts(words[at + 1 : at + 2]) for at, word in enumerate(words) if word in ("and", "or")):
        return ToolEffect.WRITES
    is_an_answer = words[-1:] in (["response"], ["output"], ["answer"]) and not _acts(words[:1])
    if words[:1] == ["final"] or is_an_answer:
        return ToolEffect.READS  # Frameworks have the model give its answer as such a call.
    if words[:2] in (["check", "in"], ["check", "out"]):
        return ToolEffect.UNCLEAR
    return _by_first_verb(words)


def _by_first_verb(words: list[str]) -> ToolEffect:
    """`order`, `file` and `email` are nouns in `order_status`, `file_search` and `email_list_unread`."""
    first = next((at for at, word in enumerate(words) if word in FAMILIES), None)
    if first is None:
        is_acted_on = len(words) > 1 and words[-1] in _ACTED_ON
        verbs = words[:-1] if is_acted_on else words
        return ToolEffect.UNCLEAR if _READING.isdisjoint(verbs) else ToolEffect.READS
    if not _READING.isdisjoint(words[:first]):
        return ToolEffect.READS
    rest = words[first + 1 :]
    if words[first] in _ALSO_NOUNS and rest and not _acts(rest[-1:]):
        is_look_up = rest[0] in _READING or rest[-1] in _FINDINGS
        return ToolEffect.READS if is_look_up else ToolEffect.WRITES
    return ToolEffect.WRITES


def _effect_described(words: list[str]) -> ToolEffect:
    plain = [word.removesuffix("es") if word.endswith("ches") else word.removesuffix("s") for word in words]
    if not {"run", "execute"}.isdisjoint(plain) and not (_GENERAL | _PROGRAMS).isdisjoint(words):
        return ToolEffect.GENERAL
    for word, bare in zip(words[:4], plain, strict=False):
        if word in _READING or bare in _READING or word == "returns":
            return ToolEffect.READS
        if bare in FAMILIES or word in FAMILIES:
            return ToolEffect.WRITES
    return ToolEffect.UNCLEAR


def _acts(words: list[str]) -> list[str]:
    """The verbs among the words. After the first, those that are as often nouns count only beside "and"."""
    verbs: list[str] = []
    for at, word in enumerate(words):
        verb = VERB_OF.get(word)
        is_verb = verb is not None and word in (verb, f"{verb}s") and verb not in _ALSO_NOUNS
        is_vague = all(Family.ANY in FAMILIES[earlier] for earlier in verbs)
        if verb and (is_vague or is_verb or words[at - 1] in ("and", "or")):
            verbs.append(verb)
    return verbs


_ALSO_NOUNS = word_set(
    """order file email mail message text log record store book bill invoice credit charge refund return
    exchange transfer request issue schedule post commit label tag link flag alert contact place process
    purchase deposit release"""
)
