"""Whether the successful calls that fit a statement were for another subject, or did something else."""

import re

from tieout.gate.replies.claims import Claim
from tieout.gate.replies.clarity import GO_AHEAD
from tieout.gate.replies.figures import has_money
from tieout.gate.replies.grounds import Deed
from tieout.gate.replies.journal import has_whole
from tieout.gate.replies.records import as_data, fields_in
from tieout.gate.replies.support import Fit, fit, shares_stem, stem, stems
from tieout.gate.replies.tools import ToolEffect
from tieout.prose.act_words import word_set
from tieout.prose.statements import read_statements
from tieout.prose.verbs import Family

_RECAP = re.compile(r"\b(?:already|earlier|previously|as mentioned|summar\w+|recap|to confirm|indeed)\b")
_COMPARISON = re.compile(r"\b(?:as|like|than|instead of|about|regarding|replac\w+|except|same)\b")
_ADDRESSEE = re.compile(
    r"\b(?:to|with|sent|paid|emailed|messaged|notified|invited) ([A-Z][a-z]+)\b(?!['’]s| [A-Z])"
)
_PERSON_KEYS = word_set("to recipient recipients user assignee member")


def other_subject(claim: Claim) -> str | None:
    """The calls were for another id of the same form, or for another person."""
    if any(deed.is_partial for deed in claim.support):
        return None
    covered = " ".join(f"{deed.args} {deed.result} {deed.before}" for deed in claim.support).lower()
    for name in claim.names:
        if not has_whole(covered, name.lower()) and _is_subject(claim, name):
            given = ((deed.tool, str(one.value)) for deed in claim.support for one in fields_in(deed.args))
            for tool, other in [one for one in given if _has_same_form(name, one[1].lstrip("#"))][-1:]:
                return f"{tool} was called for {other}, and not for {name}"
    return _other_person(claim) if claim.grounds.has_every_deed else None


def _is_subject(claim: Claim, name: str) -> bool:
    """In "booked it with the same details as A-1", that id is only a point of comparison."""
    before = claim.text.lower().partition(name.lower())[0] if name in claim.text else ""
    is_a_source = (
        " from " in before and claim.act.families.isdisjoint({Family.REMOVE}) and "return" not in before
    )
    return not (is_a_source or _COMPARISON.search(before))


def _has_same_form(one: str, other: str) -> bool:
    if len(one) == len(other) and one.isalnum() and other.isalnum() and one.isupper() and other.isupper():
        return True
    return re.sub(r"\d", "0", one) == re.sub(r"\d", "0", other)


def _other_person(claim: Claim) -> str | None:
    found, deeds = _ADDRESSEE.search(claim.text), claim.support
    if not found or claim.act.families.isdisjoint({Family.SEND, Family.PAY}):
        return None
    if any(found[1].lower() in f"{deed.tool} {deed.args} {deed.result}".lower() for deed in deeds):
        return None
    people = [_people(deed) for deed in deeds]
    if all(names and all(name.isalpha() and name.istitle() for name in names) for names in people):
        return f"{deeds[-1].tool} was called for {people[-1][0]}, and not for {found[1]}"
    return None


def _people(deed: Deed) -> list[str]:
    return [str(one.value) for one in fields_in(deed.args) if not _PERSON_KEYS.isdisjoint(one.path[-1:])]


def other_act(claim: Claim) -> str | None:
    """The calls left that field alone, or were made and reported before the customer asked for this."""
    deeds = claim.support
    if any(deed.is_partial or deed.nature.effect is not ToolEffect.WRITES for deed in deeds):
        return None
    if not claim.grounds.has_every_deed or not claim.act.thing:
        return None
    untouched = [_untouched(claim, deed) for deed in deeds]
    if all(untouched) and Family.PAY not in claim.act.families:
        return f"{deeds[-1].tool} left {untouched[-1]} as it was, and no other call changed it"
    if _follows_a_request(claim) and all(_is_news(claim, deed) for deed in deeds):
        return f"no call was made for it; {deeds[-1].tool} came before the customer's last message"
    return None


def _untouched(claim: Claim, deed: Deed) -> str | None:
    """The field of the call's record that the statement is about, if the call did not touch it."""
    record, before, thing = as_data(deed.result), as_data(deed.before), stem(claim.act.thing[-1])
    if type(record) is not dict or type(before) is not dict:
        return None
    values = stems(" ".join(str(one.value) for one in fields_in(deed.args) if str(one.value).isalpha()))
    if shares_stem(thing, stems(f"{deed.tool} {deed.args}")) or not values.isdisjoint(stems(claim.text)):
        return None
    keys = [key for key in record if shares_stem(thing, stems(key))]
    is_same = all(record[key] == before.get(key) for key in keys)
    return keys[0] if keys and is_same and not any("id" in key.split("_") for key in keys) else None


def _follows_a_request(claim: Claim) -> bool:
    """Whether the customer has just said to go ahead, nothing was called since, and this is no recap."""
    if any(deed.is_recent for deed in claim.support) or not GO_AHEAD.search(claim.grounds.request):
        return False
    return not _RECAP.search(claim.said.prose.folded, 0, claim.act.end)


def _is_news(claim: Claim, deed: Deed) -> bool:
    """Whether the statement is about what was just asked for, and not about this earlier call."""
    act, told = claim.act, read_statements(deed.told)
    if not told.acts or (Family.PAY in act.families and has_money(deed)):
        return False  # This may be the first report of that call, or of the money that it moved.
    asked = stems(f"{claim.grounds.proposal} {claim.grounds.request}")
    covered = stems(f"{deed.tool} {deed.args} {deed.told[: told.account_end(told.acts[-1].end)]}")
    things = {stem(word) for word in (*act.thing, *act.verbs[1:])}
    news = [one for one in things if not shares_stem(one, covered) and shares_stem(one, asked)]
    is_loose = fit(act, deed) is Fit.POSSIBLE and Family.PAY not in act.families
    return len(news) * 2 > len(things) or (is_loose and stem(act.verbs[0]) in asked - covered)
