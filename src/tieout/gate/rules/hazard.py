"""[[hazard]]: an action must not hold certain phrases."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tieout.gate import arguments
from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, WithoutText
from tieout.gate.phrases import Phrases, Wording
from tieout.gate.rules.kind import ListedRules
from tieout.gate.rules.phrase_rule import PhraseRule, unmatchable
from tieout.gate.settings import Name

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


class Hazard(PhraseRule, frozen=True, kw_only=True):
    """One [[hazard]]: it fires on any of its `phrases`, except beside one of those in `unless`."""

    unless: tuple[Name, ...] = ()

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from super().faults()
        yield from unmatchable("unless", self.unless)

    def without_text(self) -> WithoutText:
        return "applied to arguments only"


class Hazards(ListedRules[Hazard]):
    """A policy's hazards, whose phrases are all sought in one pass."""

    tables, options, layer = ("hazard",), Hazard, Layer.HAZARD
    judges_words = True

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        #: Each phrase means its rule, and whether it excuses the action.
        self._phrases: Phrases[tuple[Hazard, bool]] = Phrases(
            (phrase, (rule, excuses), rule.match == "word")
            for rule in self.rules
            for excuses, phrases in ((False, rule.phrases), (True, rule.unless))
            for phrase in phrases
        )

    def check(self, case: Case) -> Iterator[Finding]:
        hits: dict[str, tuple[Hazard, Wording, int, int]] = {}
        excused = set()
        for wording in case.wording.readings():
            for (rule, excuses), start, end in self._phrases.find(wording.folded):
                earlier = hits.get(rule.id)
                if excuses:
                    excused.add(rule.id)
                elif earlier is None or (earlier[1] is wording and earlier[2] >= start):
                    hits[rule.id] = rule, wording, start, end
        for rule, wording, start, end in hits.values():
            if rule.id not in excused and rule.covers(case.action.tool):
                span = wording.span(start, end)
                detail = f"{span.field} holds {arguments.shown(span.text)}"
                if rule.unless:
                    detail += f" and none of {', '.join(map(arguments.shown, rule.unless[:10]))}"
                yield self.policy.finding(self.layer, rule, detail, span)
