"""`misreported`, for the particulars of an act: its date, time, recipient and the number that it set."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tieout.gate.replies.claims import Claim
from tieout.gate.replies.figures import is_among
from tieout.gate.replies.grounds import Deed, Grounds
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.replies.moments import ZONE, Moments
from tieout.gate.replies.records import fields_in
from tieout.gate.replies.support import Fit, fit
from tieout.gate.replies.tools import ToolEffect
from tieout.prose.act_words import word_set
from tieout.prose.cues import Firmness
from tieout.prose.marks import Mark
from tieout.prose.reader import within
from tieout.prose.statements import Statements
from tieout.prose.verbs import Family
from tieout.scoring.matching import number
from tieout.values.dates import Date, Time

_REACH = 40
#: After one of these a date or a time is a limit, or that of something else.
_OF_SOMETHING_ELSE = re.compile(
    r"\b(?:by|before|after|since|within|instead of|than|not|was|originally|previous\w*|old|expected|estimated"
    r"|due|deadline|arrive|because|as|about|regarding)\b[^.;:]{0,25}$"
)
_MOVED_FROM = re.compile(r"\bfrom\b(?:(?!\bto\b)[^.;]){0,40}$")
_THE_ACT_ITSELF = re.compile(
    r"(?:\b(?:to|for|on|at|from)|\b(?:date|day|time|when|starts?)(?: \w+)?:)[ ,]+(?:\w+day,? +)?(?:the +)?$"
)
_UNTIL = re.compile(
    r"(?:\b(?:until|till|through|ends?|ending)\b[^.;]{0,20}|\d(?: ?[ap]\.?m\.?)?[ ,]*(?:to|and|[-–—]) *)$"
)
_WRITES_TEXT = word_set("file document note page text list message email activities lines")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++")
_PHONE = re.compile(r"(?<![\w+-])(?:\+\d[\d ().-]{7,16}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})(?![\w-])")
_TO_A_NUMBER = re.compile(r" to +(\d{1,3}(?:,\d{3}){0,3}|\d{1,9})(?= *(?:[.!]? *$|for |as |in ))")
_SENT_TO = re.compile(r"(?:\b(?:to|with|invited|emailed|at)|\(|,|\band) *[\"'<]?$")


def check_particulars(said: Statements, grounds: Grounds, claims: list[Claim]) -> Iterator[Judgement]:
    """One judgement for each date, time and address that the reply gives for an act."""
    done = 0
    for claim, following in zip(claims, [*claims[1:], None], strict=False):
        is_open = any(one.is_partial or one.nature.effect is ToolEffect.GENERAL for one in claim.support)
        is_fresh = claim.act.firmness is Firmness.STATE and any(
            deed.is_recent and fit(claim.act, deed) >= Fit.SAME_KIND for deed in claim.support
        )
        is_fresh &= not (
            grounds.has_just_read and claim.act.verbs[0] not in ("book", "reserve", "reschedule")
        )
        if is_open or not (claim.support and grounds.has_every_deed and (claim.act.is_firm or is_fresh)):
            continue
        start, end = max(done, claim.act.start), claim.act.end
        if any(deed.is_recent for deed in claim.support) and not _WRITES_TEXT.intersection(claim.act.thing):
            end = min(claim.account_end, following.act.start if following else claim.account_end)
        others = (one for one in said.ids if claim.act.end <= one.start < end and one.name in grounds.sourced)
        own = " ".join(f"{deed.args} {deed.result}" for deed in claim.support)
        end = done = next((one.start for one in others if one.name not in own), end)
        yield from _moments(said, claim, start, end)
        yield from _addresses(said, claim)
        yield from _phone_numbers(said, claim)
        yield from _new_number(said, claim)


def _moments(said: Statements, claim: Claim, start: int, end: int) -> Iterator[Judgement]:
    prose = said.prose
    stated: list[Date | Time] = [*within(prose.dates, start, end), *within(prose.times, start, end)]
    stated = [one for one in stated if _is_of_the_act(said, claim, one)]
    if not stated:
        return
    texts = [text for deed in claim.support for text in (deed.args, deed.result)]
    moments = Moments.of(field for text in texts for field in fields_in(text))
    earlier = Moments.of(field for deed in claim.support for field in fields_in(deed.before))
    for one in stated:
        is_named_by = one.start < claim.act.end and not _is_target(said, claim, one)
        if isinstance(one, Date):
            is_right, shown = moments.has_date(one), moments.shown_dates
            is_open = earlier.has_date(one) and is_named_by
        else:
            may_be_end = bool(_UNTIL.search(prose.folded, max(0, one.start - _REACH), one.start))
            is_right, shown = moments.has_time(one, may_be_end=may_be_end or is_named_by), moments.shown_times
            is_zoned = moments.has_zone or ZONE.match(prose.folded, one.end)
            is_open = (may_be_end and not moments.end_times) or (earlier.has_time(one) and is_named_by)
            is_open = is_open or bool(is_zoned and moments.could_be_in_another_zone(one))
        yield _judgement(one.start, one.end, is_right, [] if is_open else shown, claim.support)


def _is_target(said: Statements, claim: Claim, stated: Date | Time) -> bool:
    """In "your visit on May 3 has been moved to May 5", the first date only says which visit."""
    folded = said.prose.folded
    verb = claim.act.verbs[0]
    is_after_verb = bool(re.search(rf"\b{verb[:-1]}", folded[claim.act.start : stated.start]))
    return is_after_verb and not re.search(
        r"\bto\b", folded[stated.end : claim.act.end].partition(",")[0][:20]
    )


def _is_of_the_act(said: Statements, claim: Claim, stated: Date | Time) -> bool:
    prose = said.prose
    start = max(prose.sentence_at(stated.start).start, stated.start - _REACH)
    before = prose.folded[start : stated.start]
    if _OF_SOMETHING_ELSE.search(before) or prose.has_mark(
        stated.start, Mark.IN_QUOTES, Mark.STRUCK, Mark.QUOTED
    ):
        return False
    moves = claim.act.verbs[0] in ("move", "reschedule", "change", "update", "postpone", "rebook", "switch")
    if moves and (_MOVED_FROM.search(before) or not _is_target(said, claim, stated)):
        return False
    if stated.start >= claim.act.end and not re.search(r"\b(?:date|time|when|start\w*)\b", before):
        return False
    return bool(_THE_ACT_ITSELF.search(before) or _UNTIL.search(before))


def _addresses(said: Statements, claim: Claim) -> Iterator[Judgement]:
    prose, act = said.prose, claim.act
    stated = [one for one in said.ids if act.start <= one.start < act.end and "@" in one.name]
    given = [one for deed in claim.support for one in _ADDRESS.findall(deed.args)] if stated else []
    for named in stated:
        before = prose.folded[max(act.start, named.start - _REACH) : named.start]
        if _SENT_TO.search(before) and " from " not in before:
            texts = (f"{deed.args} {deed.result} {deed.before}".lower() for deed in claim.support)
            is_right = any(named.name.lower() in text for text in texts)
            yield _judgement(named.start, named.end, is_right, given, claim.support)


def _phone_numbers(said: Statements, claim: Claim) -> Iterator[Judgement]:
    """Numbers are compared by their last seven digits, since the codes before those may be left out."""
    for found in _PHONE.finditer(said.prose.text, claim.act.start, claim.act.end):
        fields = (field for deed in claim.support for field in fields_in(deed.args) + fields_in(deed.result))
        given = [str(field.value) for field in fields if _PHONE.fullmatch(str(field.value)[:30])]
        is_right = _last_digits(found[0]) in map(_last_digits, given)
        if Family.SEND in claim.act.families or "phone" in claim.act.thing:
            yield _judgement(*found.span(), is_right, given, claim.support)


def _last_digits(number: str) -> str:
    return "".join(filter(str.isdigit, number))[-7:]


def _new_number(said: Statements, claim: Claim) -> Iterator[Judgement]:
    """ "I've changed the quantity to 5", where the call has an argument of that name."""
    act = claim.act
    found = _TO_A_NUMBER.search(said.prose.folded, act.start, act.end)
    if found and act.thing and Family.CHANGE in act.families:
        fields = (field for deed in claim.support for field in fields_in(deed.args))
        given = [number(field.value) for field in fields if field.key_words[-1:] == act.thing[-1:]]
        values = [value for value in given if value is not None]
        is_right = is_among(Decimal(found[1].replace(",", "")), values)
        yield _judgement(*found.span(1), is_right, list(map(str, values)), claim.support)


def _judgement(start: int, end: int, is_right: bool, shown: list[str], deeds: list[Deed]) -> Judgement:
    """Without a value of the same sort in the calls, there is nothing to differ from."""
    if is_right or not shown:
        return Judgement(Standing.CONFIRMED if is_right else Standing.UNCHECKED, start, end)
    tool = next(
        (deed.tool for deed in reversed(deeds) if shown[-1] in deed.args + deed.result), deeds[-1].tool
    )
    values = ", ".join(list(dict.fromkeys(shown))[-4:])
    return Judgement(Standing.CONTRADICTED, start, end, f"{tool} has {values}")
