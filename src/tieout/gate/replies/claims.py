"""A statement of an act, joined to the calls that fit it and the ids that it is about."""

import re

from tieout.gate.replies.grounds import Deed, Grounds
from tieout.gate.replies.support import Fit, fit
from tieout.lazy import lazy
from tieout.prose.act_words import CAME_TO_NOTHING
from tieout.prose.acts import Act
from tieout.prose.statements import NamedId, Statements
from tieout.transcripts.results import CallOutcome

#: Of a reply with more statements of acts than this, the rest are counted as not checked.
MOST_CLAIMS = 64
_REACH = 40
_LINE_ABOUT_IT = re.compile(r"\n ?(?:[-•]|\d+[.)])? *(?:[a-z]+:? +){0,2}#?")
_NOT_DONE_TO_IT = re.compile(r"\b(?:not|no|cannot|remains?|unchanged|still|kept|active|pending)\b")
_OTHERS = re.compile(r"\b(?:other|upcoming|remaining|current|original|previous|old|still|available|not)\b")
_CAME_TO_NOTHING = re.compile(CAME_TO_NOTHING)
_OF_THE_ACT = re.compile(r"\b(?:details|summary|confirmation|following)\b")


class Claim:
    """One statement of an act."""

    def __init__(self, act: Act, said: Statements, grounds: Grounds) -> None:
        self.act, self.said, self.grounds = act, said, grounds
        self.text = said.prose.text[act.start : act.end]
        #: The calls that may be what it tells of, oldest first.
        self.fits: list[tuple[Fit, Deed]] = [
            (level, one) for one in grounds.deeds if (level := fit(act, one))
        ]
        #: Those that succeeded.
        self.support = [deed for _, deed in self.fits if deed.outcome is CallOutcome.SUCCEEDED]

    @property
    def best_fit(self) -> Fit:
        """Among the calls that succeeded."""
        levels = (level for level, deed in self.fits if deed.outcome is CallOutcome.SUCCEEDED)
        return max(levels, default=Fit.NONE)

    @property
    def is_shown(self) -> bool:
        """Whether a look-up or the customer shows that it is so."""
        return str(self.act.start) in self.grounds.shown

    @property
    def is_admitted_attempt(self) -> bool:
        """As "I sent it, but it was declined" is, after a call that did not succeed."""
        if len(self.support) == len(self.fits):
            return False
        act, prose = self.act, self.said.prose
        found = _CAME_TO_NOTHING.search(prose.folded, act.start, act.end + 2 * _REACH)
        return found is not None and found.start() <= act.end + 2

    @property
    def announces(self) -> bool:
        """Whether it ends in a colon."""
        return self.text.rstrip("* ").endswith(":")

    @lazy
    def account_end(self) -> int:
        """Where the words end that tell more of this act."""
        return self.said.account_end(self.act.end)

    @lazy
    def names(self) -> list[str]:
        """The real ids that it is about: those in its clause, or else those that head the lines after it."""
        act, sourced = self.act, set(self.grounds.sourced)
        real = [one for one in self.said.ids if not one.is_ending and one.name in sourced]
        if inside := [one.name for one in real if act.start <= one.start < act.end]:
            return inside
        later = (other.start for other in self.said.acts if other.start > act.start and other.is_firm)
        end = min(self.account_end, next(later, self.account_end))
        return [one.name for one in real if act.end <= one.start < end and self._heads_a_line(one)]

    def _heads_a_line(self, named: NamedId) -> bool:
        folded = self.said.prose.folded
        line = folded.rfind("\n", max(self.act.end - 1, named.start - _REACH), named.start)
        if line < 0 or not _LINE_ABOUT_IT.fullmatch(folded, line, named.start):
            return False
        after = folded[named.end : named.end + _REACH].partition("\n")[0]
        if _NOT_DONE_TO_IT.search(after) or _OTHERS.search(folded, self.act.end, named.start):
            return False
        between = folded[self.act.end : line]
        is_next = len(between.split()) < 2 and folded[line + 1 : line + 2] in "-• 0123456789"
        return self.announces or is_next or bool(_OF_THE_ACT.search(between[: 2 * _REACH]))


def find_claims(said: Statements, grounds: Grounds) -> list[Claim]:
    """The reply's first statements of acts."""
    return [Claim(act, said, grounds) for act in said.acts[:MOST_CLAIMS]]
