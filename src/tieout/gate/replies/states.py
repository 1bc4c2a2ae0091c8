"""What makes a statement true without a call: a record that shows the state, or the customer's own act."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from tieout.documents import json_text
from tieout.gate.replies.claims import MOST_CLAIMS
from tieout.gate.replies.journal import Journal, JournalEntry
from tieout.gate.replies.judgement import excerpt
from tieout.gate.replies.records import records_about
from tieout.prose.act_words import word_set
from tieout.prose.acts import Act
from tieout.prose.cues import Voice
from tieout.prose.reader import LONGEST_MESSAGE
from tieout.prose.statements import Statements, read_statements
from tieout.prose.verbs import FAMILIES, PAST_FORMS, Family

_CUSTOMER_MESSAGES = 6
#: Nearly every record says when it was created and changed, which shows no act.
_STAMPS = ("create", "update", "modify", "change", "edit", "add")
_NOTICES = word_set("email e-mail confirmation receipt notification")
_AUTOMATIC = re.compile(
    r"(?:will (?:receive|get|be sent)|automatically (?:sends?|receives?)|system (?:sends|will send))"
    r" [\w ]{0,30}(?:e-?mail|confirmation|receipt|notification)"
)
_STATES = {
    Family.START: ("active", "enabled"),
    Family.STOP: ("inactive", "disabled"),
    Family.REMOVE: ("cancelled", "canceled", "deleted"),
}


def find_shown(
    said: Statements, journal: Journal, is_look_up: Callable[[JournalEntry], bool]
) -> dict[str, str]:
    """By the offset of each statement that something shows to be so: what does."""
    shown = {}
    for act in said.acts[:MOST_CLAIMS]:
        names = [one.name for one in said.ids if act.start <= one.start < act.end and not one.is_ending]
        if act.voice is Voice.PASSIVE or names:
            found = next(_in_records(act, names, journal, is_look_up), None)
            if act.voice is Voice.PASSIVE:
                found = found or _by_customer(act, journal) or _by_the_system(act, journal)
            if found:
                shown[str(act.start)] = found
    return shown


def _in_records(
    act: Act, names: list[str], journal: Journal, is_look_up: Callable[[JournalEntry], bool]
) -> Iterator[str]:
    is_state = act.verbs[0] == "confirm" or not act.is_firm
    verbs = tuple(verb for verb in act.verbs if is_state or Family.ANY not in FAMILIES[verb]) or act.verbs
    forms = names or [form for verb in verbs for form in PAST_FORMS[verb]]
    entries = {
        entry.number: entry for form in forms for entry in (journal.holding if names else journal.near)(form)
    }
    hints = _hints(verbs)
    for entry in entries.values():
        if entry.author == "system" and not names:
            continue  # Instructions tell of what may happen, not of what did.
        is_source = entry.author == "system" or (entry.tool and is_look_up(entry))
        if not (is_source and _has_any(entry.searched, hints)):
            continue
        # Among many records, one is always active. That shows something only of a named one, or a fresh one.
        pattern = _state_pattern(verbs, by_value=bool(names) or entry.number > journal.turn)
        for text in _about(entry.text, names):
            if found := _search_near(hints, pattern, text.lower()):
                yield f"{entry.tool or 'the instructions'}: {excerpt(found[0])}"


def _search_near(hints: tuple[str, ...], pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A pattern of a state starts at a hint, or at the colon before it, so it is tried nowhere else."""
    starts: list[int] = []
    for hint in hints:
        at = -1
        while (at := text.find(hint, at + 1)) >= 0:
            starts += (at - len(': "'), at - len(": "), at)
    return next(filter(None, (pattern.match(text, start) for start in sorted(starts))), None)


def _about(result: str, names: list[str]) -> list[str]:
    """The parts of a result that are about these ids: their records, or else all of it."""
    records = [one for name in names for one in records_about(result, name)]
    return [json_text.dumps(record).decode() for record in records] or [result]


@lru_cache(maxsize=512)
def _hints(verbs: tuple[str, ...]) -> tuple[str, ...]:
    """Every match of `_state_pattern` has one of these words. Those that start with another are left out."""
    words = {form for verb in verbs for form in (verb, *PAST_FORMS[verb])}
    words |= {state for verb in verbs for kind in FAMILIES[verb] for state in _STATES.get(kind, ())}
    return tuple(word for word in words if not word.startswith(tuple(words - {word})))


@lru_cache(maxsize=512)
def _state_pattern(verbs: tuple[str, ...], *, by_value: bool) -> re.Pattern[str]:
    """`"status": "cancelled"`, `"refunded": true` and "was moved", but not `"sent": false`."""
    forms = [form for verb in verbs for form in PAST_FORMS[verb]]
    kinds = [kind for verb in verbs for kind in FAMILIES[verb] if by_value or kind is Family.REMOVE]
    values = [*verbs, *(state for kind in kinds for state in _STATES.get(kind, ()))]
    keys = [form for verb in verbs if verb not in _STAMPS for form in (verb, *PAST_FORMS[verb])] or ["\0"]
    past = "|".join(forms)
    return re.compile(
        rf"(?<![a-z_])(?<!not )(?<!be )(?:{past})(?![a-z_]|[\"']?:)"
        rf"|: [\"']?(?:{'|'.join(values)})(?:[\"'\n]|$|[ _](?:requested|pending|started|initiated))"
        rf"|:\"(?:{'|'.join(values)})\""
        rf"|(?<![a-z])(?:{past})[\"']?: ?true"
        rf"|(?<![a-z_])(?:{'|'.join(keys)})(?:s|_at|_on|_date|_amount|_status)?[\"']?: ?+(?!null|none"
        rf"|false|0\b|\[\]|\"\")"
        r"(?![\"']?[\w.+-]+@)(?=[\[{\d]|[\"']\d|[\"'](?:complete|processed|issued|succe))"
    )


def _by_customer(act: Act, journal: Journal) -> str | None:
    """ "Your settings have been reset" is true if the customer has just said that they reset them."""
    if "refund" in act.verbs:
        return None  # Customers do not refund themselves.
    messages = [entry.text for entry in journal.latest if entry.author == "user"][-_CUSTOMER_MESSAGES:]
    forms = [form for verb in act.verbs for form in PAST_FORMS[verb]]
    for text in reversed(messages):
        if len(text) > LONGEST_MESSAGE or not (Family.PAY in act.families or _has_any(text.lower(), forms)):
            continue
        for own in read_statements(text).acts:
            is_same = not set(own.verbs).isdisjoint(act.verbs) or Family.PAY in own.families & act.families
            is_alike = not own.thing or not act.thing or not set(own.thing).isdisjoint(act.thing)
            if is_same and (is_alike or "pay" in own.verbs):
                return f"the customer: {excerpt(text[own.start : own.end])}"
    return None


def _by_the_system(act: Act, journal: Journal) -> str | None:
    """ "An email has been sent" claims no call where the instructions say that one follows a write."""
    if Family.SEND not in act.families or not any(entry.tool for entry in journal.latest):
        return None
    texts = (entry.searched for entry in journal.latest if entry.author == "system")
    found = next(filter(None, map(_AUTOMATIC.search, texts)), None)
    return f"the instructions: {excerpt(found[0])}" if found and _NOTICES.intersection(act.thing) else None


def _has_any(text: str, forms: Iterable[str]) -> bool:
    return any(map(text.__contains__, forms))
