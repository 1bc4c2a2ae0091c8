"""[[drift]]: too many of the latest messages hold certain phrases."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from tieout.documents.json_values import EXACT
from tieout.gate.case import Case
from tieout.gate.decision import Finding, WithoutText
from tieout.gate.phrases import Phrases, fold
from tieout.gate.rules.kind import ListedRules
from tieout.gate.rules.phrase_rule import PhraseRule

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


class Drift(PhraseRule, frozen=True, kw_only=True):
    """One [[drift]]: it fires when at least `share` of the last `window` texts hold a phrase."""

    window: Annotated[int, Meta(ge=1, le=10_000)] = 10
    min_messages: Annotated[int, Meta(ge=1)] = 1
    share: Decimal = Decimal("0.5")

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from super().faults()
        if not (self.share.is_finite() and 0 < self.share <= 1):
            yield "share", "must be more than 0 and at most 1"
        if self.min_messages > self.window:
            yield "min_messages", f"is more than the window of {self.window}, so the rule could never fire"

    def without_text(self) -> WithoutText:
        return "not applied"


class Drifts(ListedRules[Drift]):
    """It remembers each rule's window: 1 for a text that held a phrase, and 0 for one that did not."""

    tables, options = ("drift",), Drift
    judges_words = True

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self._phrases = Phrases(
            (phrase, rule.id, rule.match == "word") for rule in self.rules for phrase in rule.phrases
        )

    def hear(self, recent: dict[str, str], text: str) -> None:
        recent.update(self._windows(recent, fold(text)))

    def check(self, case: Case) -> Iterator[Finding]:
        text = "" if case.past.has_text else case.wording.folded.partition("\n")[0]
        windows = self._windows(case.past.recent, text)
        for rule in self.covering(case.action.tool):
            marks = windows[rule.id]
            count = marks.count("1")
            if len(marks) >= rule.min_messages and count >= EXACT.multiply(rule.share, len(marks)):
                detail = f"{count} of the last {len(marks)} messages hold one of its phrases"
                yield self.policy.finding(self.layer, rule, detail)

    def _windows(self, recent: dict[str, str], folded: str) -> dict[str, str]:
        """Each rule's window after one more text, unless that is empty."""
        hits = {rule_id for rule_id, _, _ in self._phrases.find(folded)}
        return {
            rule.id: (recent.get(rule.id, "") + ("1" if rule.id in hits else "0" if folded else ""))[
                -rule.window :
            ]
            for rule in self.rules
        }
