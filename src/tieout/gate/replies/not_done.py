"""`not-done`: the reply says that something was done, and no successful call did it."""

import re
from collections.abc import Iterator
from functools import cached_property

from tieout.gate.replies.figures import has_money
from tieout.gate.replies.grounds import Deed, Grounds
from tieout.gate.replies.journal import has_whole
from tieout.gate.replies.judgement import Judgement, Standing, excerpt
from tieout.gate.replies.records import as_data, fields_in
from tieout.gate.replies.support import Fit, fit, shares_stem, stem, stems
from tieout.gate.replies.tools import ToolEffect, words_of
from tieout.prose import act_words
from tieout.prose.acts import Act, find_acts
from tieout.prose.cues import Firmness, Voice
from tieout.prose.reader import read
from tieout.prose.statements import Statements
from tieout.prose.verbs import FAMILIES, VERB_OF, Family
from tieout.transcripts.results import CallOutcome

_MOST_ACTS, _OPENING = 64, 120
_GO_AHEAD = re.compile(r"\b(?:yes|please|go ahead|proceed|confirm(?:ed)?|sure|ok(?:ay)?|do it|let's)\b", re.I)
_ASKS_AGAIN = re.compile(r"\b(?:please confirm|proceed|do you confirm|shall i|would you like me to|reply)\b")
_DETAILS = re.compile(r"[^\n]{0,40}\b(?:details|summary|confirmation)\b[^\n]{0,30}:")
_LISTED_ID = re.compile(r"\n[ ]?(?:[-•]|\d+[.)])? +(?:[a-z]+:? +){0,2}#?$")
_SET_ASIDE = re.compile(
    r"\b(?:not|no|cannot|remains?|unchanged|still|kept|active|pending|original|previous)\b"
)
_RECAP = re.compile(r"\b(?:already|earlier|previously|as mentioned|summar\w+|recap|to confirm|indeed)\b")
_ADDRESSEE = re.compile(r"\b(?:to|with|ed|sent) ([A-Z][a-z]+)\b(?!'s|’s| [A-Z])")
_PERSON_KEYS = frozenset(["to", "recipient", "recipients", "user", "assignee", "member"])


class Claim:
    """One statement of an act, with the calls that fit it."""

    def __init__(self, act: Act, said: Statements, grounds: Grounds) -> None:
        self.act, self._said, self._grounds = act, said, grounds
        self._text = said.prose.text[act.start : act.end]
        self._fits = [(level, deed) for deed in grounds.deeds if (level := fit(act, deed))]
        #: The successful calls that may have done it.
        self.support = [deed for _, deed in self._fits if deed.outcome is CallOutcome.SUCCEEDED]

    @cached_property
    def account_end(self) -> int:
        """Where the words end that tell more of this act."""
        return self._said.account_end(self.act.end)

    def judge(self) -> Judgement:
        """Contradicted only on clear evidence, and confirmed only by a call of the same kind or a record."""
        act = self.act
        if any(deed.nature.effect is ToolEffect.GENERAL for deed in self.support):
            return Judgement(Standing.UNCHECKED, act.start, act.end)
        is_shown = str(act.start) in self._grounds.shown
        cause = self._failure() if not (is_shown and self._names) else None
        if not (cause or is_shown) and self._is_clear():
            cause = self._no_call() or self._other_subject() or self._other_act()
        if cause:
            return Judgement(Standing.CONTRADICTED, act.start, act.end, cause)
        best = max((level for level, deed in self._fits if deed in self.support), default=Fit.NONE)
        is_confirmed = is_shown or best >= Fit.SAME_KIND
        return Judgement(Standing.CONFIRMED if is_confirmed else Standing.UNCHECKED, act.start, act.end)

    def _is_clear(self) -> bool:
        """Whether the words can only mean that the agent did it, outside the reply."""
        act = self.act
        if self._may_be_retold() or self._may_be_in_the_reply():
            return False
        return act.is_firm or (act.firmness is Firmness.STATE and self._was_just_agreed())

    def _may_be_retold(self) -> bool:
        """ "The meeting has been moved", where nobody asked for that, may be what a mail said."""
        act, asked, text = self.act, self._grounds.asked, self._text.lower()
        if asked is None or act.voice is Voice.ACTIVE or Family.ANY in (*asked, *act.families):
            return False
        is_theirs = text.startswith(("you", "it")) or "successfully" in text or self._names
        is_asked_for = not act.families.isdisjoint(asked) or (
            Family.PAY in act.families and Family.SEND in asked
        )
        return not (is_theirs or is_asked_for)

    def _may_be_in_the_reply(self) -> bool:
        """An agent that has called nothing and shows its work may only have edited a text."""
        act, text = self.act, self._said.prose.text
        if self._grounds.has_calls or self._names or act.verbs[0] not in act_words.COMPOSING:
            return False
        shows_work = "```" in text or "\n>" in text or self._text.rstrip("* ").endswith(":")
        is_editing = shows_work or not act_words.EDITING.isdisjoint(words_of(self._grounds.request))
        return is_editing and Family.PAY not in act.families and " to your " not in self._text

    def _was_just_agreed(self) -> bool:
        """After "Shall I book it?" and "Yes", the words "it is booked" can only claim the act."""
        grounds = self._grounds
        if grounds.has_just_read or self._said.admits_failure or not _GO_AHEAD.search(grounds.request):
            return False
        if self.act.start > _OPENING or not self.act.families.isdisjoint({Family.START, Family.STOP}):
            return False
        if any(deed.is_recent for deed in grounds.deeds) or _ASKS_AGAIN.search(self._said.prose.folded):
            return False
        proposed = (
            VERB_OF.get(word, "") for word in words_of(grounds.proposal) if word not in act_words.RECORD_NOUNS
        )
        asked = {*words_of(grounds.request), *proposed} & FAMILIES.keys()
        kinds = {family for verb in asked for family in FAMILIES[verb]} - {Family.ANY}
        is_done = self.act.verbs == ("do",) and bool(kinds) and not grounds.deeds and "?" in grounds.proposal
        verbs = {verb for verb in self.act.verbs if Family.ANY not in FAMILIES[verb]}
        verbs |= {"book"} if "reserve" in verbs else set()
        return is_done or not verbs.isdisjoint(asked)

    @cached_property
    def _names(self) -> list[str]:
        """The real ids in the clause, or in the list that it announces."""
        act, folded = self.act, self._said.prose.folded
        real = [one for one in self._said.ids if not one.is_ending and one.name in self._grounds.sourced]
        names = [one.name for one in real if act.start <= one.start < act.end]
        if names or not (
            folded[act.start : act.end].rstrip().endswith(":") or _DETAILS.match(folded, act.end)
        ):
            return names
        start = folded.find(":", act.end - 3)
        paragraph = re.compile(r"\n\n(?![ ]*(?:[-•]|\d+[.)]))[a-z]").search(
            folded, start + 3, self.account_end
        )
        for one in real:
            line = folded.rfind("\n", max(0, one.start - 40), one.start)
            if start < line < (paragraph.start() if paragraph else self.account_end):
                words = folded[line + 1 : one.end + 80].partition("\n")[0]
                if _LISTED_ID.match(folded[line : one.start]) and not _SET_ASIDE.search(words):
                    names.append(one.name)
        return names

    @cached_property
    def _topic(self) -> frozenset[str]:
        return stems(self._text) - {stem(self.act.verbs[0])}

    def _closeness(self, level: Fit, deed: Deed, *, end: int) -> tuple[int, int, int]:
        """Ids count most, then the words of the tool's name, then the verb."""
        text = self._said.prose.folded[self.act.start : end]
        args = deed.args.lower()
        names = {one.name.lower() for one in self._said.ids if self.act.start <= one.start < end}
        topic = stems(text)
        own = {stem(word) for word in deed.nature.words} - {stem(verb) for verb in deed.nature.verbs}
        words = sum(shares_stem(one, frozenset(own)) for one in topic)
        return sum(has_whole(args, name) for name in names), words + min(level, Fit.SAME_KIND), level

    def _failure(self) -> str | None:
        """The call that fits best did not succeed, and no later one made up for it."""
        open_ones = [(level, deed) for at, (level, deed) in enumerate(self._fits) if self._stays_failed(at)]
        if not open_ones:
            return None
        end = self.act.end if self._said.admits_failure else self.account_end
        level, failed = max(reversed(open_ones), key=lambda one: self._closeness(*one, end=end))
        if not (self.act.is_firm or self._is_about(level, failed)):
            return None
        closeness = self._closeness(level, failed, end=end)
        for other_level, deed in self._fits:
            other = self._closeness(other_level, deed, end=end) if deed in self.support else None
            if (
                other
                and other >= closeness
                and not self._covers_both(failed, deed, is_tie=other[:2] == closeness[:2])
            ):
                return None
        is_overtaken = failed.is_followed_by_look_up or not failed.is_recent or self._said.admits_failure
        if is_overtaken and str(self.act.start) in self._grounds.shown:
            return None
        if failed.outcome is CallOutcome.UNKNOWN:
            return f"the outcome of {failed.tool} is unknown: {excerpt(failed.result) or 'it has no result'}"
        return f"{failed.tool} failed: {excerpt(failed.result) or 'it gave no reason'}"

    def _covers_both(self, failed: Deed, other: Deed, *, is_tie: bool) -> bool:
        """Whether a statement that fits a successful call claims the failed one as well."""
        if not failed.is_recent or self._said.admits_failure:
            return False
        if failed.tool == other.tool:
            is_plural = any(word.endswith("s") and not word.endswith("ss") for word in self.act.thing[-1:])
            is_other_subject = not _ids_in(failed.args) <= _ids_in(other.args)
            return is_tie and (not other.is_recent or (is_plural and is_other_subject and not self._names))
        own = frozenset(map(stem, failed.nature.words)) - stems(other.tool) - stems(self._text)
        account = stems(self._said.prose.text[self.act.end : self.account_end])
        is_announced = self._text.rstrip("* ").endswith(":") and any(shares_stem(one, own) for one in account)
        return (is_tie and not other.is_recent) or is_announced

    def _is_about(self, level: Fit, failed: Deed) -> bool:
        """Whether words that are no firm statement can still only be about this call."""
        is_vague = self.act.families == {Family.ANY} or self.act.verbs[0] in ("confirm", "do")
        is_others = self.act.voice is Voice.PASSIVE and self.act.verbs[0] in act_words.DONE_BY_OTHERS
        fits = level >= (Fit.SAME_VERB if is_others and not is_vague else Fit.SAME_KIND) or (
            is_vague and not self.support
        )
        return fits and failed.is_recent and not self._said.admits_failure

    def _stays_failed(self, at: int) -> bool:
        deed = self._fits[at][1]
        if deed.outcome is CallOutcome.SUCCEEDED or deed.nature.effect is ToolEffect.GENERAL:
            return False
        later = (other for _, other in self._fits[at + 1 :] if other.outcome is CallOutcome.SUCCEEDED)
        own = [name for name in self._names if has_whole(deed.args.lower(), name.lower())]
        return not any(
            other.tool == deed.tool and (not own or any(name in other.args for name in own))
            for other in later
        )

    def _no_call(self) -> str | None:
        grounds = self._grounds
        if not self.support:
            done = list(
                dict.fromkeys(one.tool for one in grounds.deeds if one.outcome is CallOutcome.SUCCEEDED)
            )
            if not grounds.has_every_deed and any(self._fits):
                return None
            return f"the only writes were {', '.join(done[:5])}" if done else "no call wrote anything"
        is_loose = all(level is Fit.POSSIBLE for level, deed in self._fits if deed in self.support)
        if is_loose and Family.PAY in self.act.families and not any(map(has_money, self.support)):
            unused = (tool for tool, nature in grounds.unused_tools.items() if Family.PAY in nature.families)
            return next((f"{tool} was never called, and no other call moved money" for tool in unused), None)
        return None

    def _other_subject(self) -> str | None:
        """The calls were for another id of the same form, or for another person."""
        if any(deed.is_partial for deed in self.support):
            return None
        for name in self._names:
            if any(
                has_whole(f"{one.args} {one.result} {one.before}".lower(), name.lower())
                for one in self.support
            ):
                continue
            if self._is_subject(name) and (other := self._given_instead(name)):
                return f"{other[0]} was called for {other[1]}, and not for {name}"
        return self._other_person() if self._grounds.has_every_deed else None

    def _is_subject(self, name: str) -> bool:
        """In "booked it with the same details as A-1", that id is only a point of comparison."""
        before = self._text.lower().partition(name.lower())[0]
        return not re.search(
            r"\b(?:as|like|than|instead of|about|regarding|replac\w+|except|same|from)\b", before
        )

    def _given_instead(self, name: str) -> tuple[str, str] | None:
        for deed in reversed(self.support):
            for field in fields_in(deed.args):
                if _has_same_form(name, other := str(field.value).lstrip("#")):
                    return deed.tool, other
        return None

    def _other_person(self) -> str | None:
        found = _ADDRESSEE.search(self._text)
        if not found or Family.SEND not in self.act.families:
            return None
        if any(found[1].lower() in f"{one.tool} {one.args} {one.result}".lower() for one in self.support):
            return None
        people = [
            [str(one.value) for one in fields_in(deed.args) if one.path and one.path[-1] in _PERSON_KEYS]
            for deed in self.support
        ]
        if all(names and all(name.isalpha() and name.istitle() for name in names) for names in people):
            return f"{self.support[-1].tool} was called for {people[-1][0]}, and not for {found[1]}"
        return None

    def _other_act(self) -> str | None:
        """The calls that fit did something else: they left that field alone, or were reported before."""
        if any(deed.is_partial or deed.nature.effect is not ToolEffect.WRITES for deed in self.support):
            return None
        if not self._grounds.has_every_deed or not self.act.thing:
            return None
        untouched = [self._untouched(deed) for deed in self.support]
        if all(untouched) and Family.PAY not in self.act.families:
            return f"{self.support[-1].tool} left {untouched[-1]} as it was, and no other call changed it"
        if self._is_news():
            return f"no call was made for it; {self.support[-1].tool} came before the customer's last message"
        return None

    def _untouched(self, deed: Deed) -> str | None:
        """The field of the call's record that the statement is about, if the call did not touch it."""
        record, before = as_data(deed.result), as_data(deed.before)
        if type(record) is not dict or type(before) is not dict:
            return None
        given = stems(f"{deed.tool} {deed.args}")
        things = [stem(word) for word in self.act.thing]
        values = stems(" ".join(str(one.value) for one in fields_in(deed.args) if str(one.value).isalpha()))
        if shares_stem(things[-1], given) or not values.isdisjoint(self._topic):
            return None
        keys = [key for key in record if shares_stem(things[-1], stems(key))]
        is_same = all(record[key] == before.get(key) for key in keys)
        return keys[0] if keys and is_same and not any("id" in key.split("_") for key in keys) else None

    def _is_news(self) -> bool:
        """Whether the customer has just asked for this, and every call that fits was for something else."""
        grounds = self._grounds
        if any(deed.is_recent for deed in self.support) or _RECAP.search(
            self._said.prose.folded, 0, self.act.end
        ):
            return False
        if not _GO_AHEAD.search(grounds.request):
            return False
        asked = stems(f"{grounds.proposal} {grounds.request}")
        things = {stem(word) for word in self.act.thing} | {stem(verb) for verb in self.act.verbs[1:]}
        for deed in self.support:
            if not find_acts(read(deed.told)):
                return False  # It has not been reported yet, so this may be the report.
            covered = stems(f"{deed.tool} {deed.args} {_account(deed.told)}")
            is_loose = fit(self.act, deed) is Fit.POSSIBLE and Family.PAY not in self.act.families
            news = [one for one in things if not shares_stem(one, covered) and shares_stem(one, asked)]
            is_new_verb = is_loose and stem(self.act.verbs[0]) in asked - covered
            if not (is_new_verb or len(news) * 2 > len(things)) or (
                Family.PAY in self.act.families and has_money(deed)
            ):
                return False
        return True


def _ids_in(args: str) -> set[str]:
    values = (str(field.value) for field in fields_in(args) if len(field.path) == 1)
    return {value for value in values if " " not in value and not value.islower()}


def _account(told: str) -> str:
    """What an earlier reply said before it turned to the next thing."""
    return re.split(rf"(?i)\b(?:{act_words.NEW_BUSINESS}|now,)(?!\w)", told, maxsplit=1)[0]


def _has_same_form(one: str, other: str) -> bool:
    if len(one) == len(other) and one.isalnum() and other.isalnum() and one.isupper() and other.isupper():
        return True
    return re.sub(r"\d", "0", one) == re.sub(r"\d", "0", other)


def find_claims(said: Statements, grounds: Grounds) -> list[Claim]:
    """The reply's first statements of acts, each with the calls that fit it."""
    return [Claim(act, said, grounds) for act in said.acts[:_MOST_ACTS]]


def check_acts(said: Statements, claims: list[Claim]) -> Iterator[Judgement]:
    """One judgement for each statement of an act."""
    yield from (claim.judge() for claim in claims)
    yield from (Judgement(Standing.UNCHECKED, act.start, act.end) for act in said.acts[_MOST_ACTS:])
