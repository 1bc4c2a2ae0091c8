"""`misreported`, for a field that the reply names: "your balance is $40", "order A-1 has shipped"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tieout.gate.dialogue.sums import sums_of
from tieout.gate.replies.figures import figures_in, is_among
from tieout.gate.replies.grounds import Attribute, Grounds
from tieout.gate.replies.journal import JournalEntry
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.prose.act_words import word_set
from tieout.prose.assertions import is_asserted
from tieout.prose.statements import NamedId, Statements
from tieout.values.amounts import Amount

_MOST_STATED, _MOST_VALUES, _REACH = 32, 8, 60
_OWN_SUM = re.compile(r"\b(?:your (?:current )?(?:([a-z]+) )?([a-z]+) is|has an? ([a-z]+) of) +$")
_WORKED_OUT = re.compile(
    r"\b(?:new|remaining|updated|after|final|with|so|estimated|combined|overall|grand)\b"
)
_STATE = re.compile(
    r"\)? +(?:is|has|has been) +(?:(?:already|now|currently|still) +)?([a-z]+)\b(?! to\b| for\b)"
)
_WAITING = word_set("pending processing unpaid overdue draft")
_MET = word_set("shipped delivered approved completed fulfilled")
_ENDED = word_set("cancelled canceled rejected expired")


def stated_sums(said: Statements) -> Iterator[tuple[Amount, str, str]]:
    """Each amount that is given as a field's, with the word for its owner and the field's name."""
    prose = said.prose
    for amount in prose.amounts[:_MOST_STATED]:
        before = prose.folded[max(0, amount.start - _REACH) : amount.start]
        if before.rstrip().endswith((" is", " of")) and (found := _OWN_SUM.search(before)):
            sentence = prose.sentence_at(amount.start)
            if not _WORKED_OUT.search(sentence.words) and is_asserted(sentence, amount.start):
                yield amount, found[1] or "", found[2] or found[3]


def find_sums_held(said: Statements, look_ups: list[JournalEntry]) -> dict[str, Attribute]:
    """By the offset of each such amount: what the look-ups have in fields of that name."""
    held = {}
    for amount, owner, key in stated_sums(said):
        # A total may be of anything, so it needs the name of its record: "your order total", "A-1 has".
        is_named = key != "total" or bool(said.prose.sentence_at(amount.start).ids)
        fitting = (one for one in look_ups if is_named or (owner and owner in one.tool.lower()))
        figures = [
            (one.tool, figure) for one in fitting if key in one.searched for figure in figures_in(one.text)
        ]
        if found := [
            (tool, figure.value) for tool, figure in figures if key in "".join(figure.path[-1:]).lower()
        ]:
            values = list(dict.fromkeys(str(value) for _, value in found))
            held[str(amount.start)] = Attribute(found[-1][0], key, values[: _MOST_VALUES + 1])
    return held


def check_sums_held(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """It may be the sum of several such fields, or a figure that something else gave."""
    for amount, _, _ in stated_sums(said):
        if held := grounds.sums_held.get(str(amount.start)):
            values = [Decimal(value) for value in held.values]
            standing = Standing.CONTRADICTED
            if is_among(amount.value, {*values, *sums_of(values)}):
                standing = Standing.CONFIRMED
            elif len(values) > _MOST_VALUES or str(amount.value) in grounds.known_amounts:
                standing = Standing.UNCHECKED
            detail = f"{held.tool} has {held.key} {', '.join(held.values)}, not {amount.value}"
            yield Judgement(standing, amount.start, amount.end, detail)


def stated_states(said: Statements) -> Iterator[tuple[NamedId, re.Match[str]]]:
    """Each id that is followed by a stage of a record's life, other than in a statement of an act."""
    for named in said.ids[:_MOST_STATED]:
        found = _STATE.match(
            said.prose.folded, named.end + (said.prose.folded[named.end : named.end + 2] == "  ")
        )
        if found and found[1] in _WAITING | _MET | _ENDED:
            is_an_act = any(act.is_firm and act.start <= found.start(1) < act.end for act in said.acts)
            if not is_an_act and is_asserted(said.prose.sentence_at(named.start), found.start(1)):
                yield named, found


def check_states(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """Only stages that exclude each other are held against each other: what is delivered has also shipped."""
    for named, found in stated_states(said):
        records = grounds.records.get(named.name, [])
        statuses = [str(one.data["status"]).lower() for one in records if one.data.get("status")]
        if found[1] in statuses:
            yield Judgement(Standing.CONFIRMED, named.start, found.end())
        elif statuses and all(_excludes(status, found[1]) for status in statuses):
            detail = f"{records[-1].tool} has status {statuses[-1]} for {named.name}"
            yield Judgement(Standing.CONTRADICTED, named.start, found.end(), detail)


def _excludes(status: str, stated: str) -> bool:
    """That something "is cancelled" is left to `not-done`, since a call may have done that."""
    if stated in _WAITING:
        return status in _MET | _ENDED and stated == "pending"
    return stated in _MET and (status in _WAITING or (status in _ENDED and stated != "approved"))
