"""[[confirmation]]: a write needs the customer's yes."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, Span, WithoutText
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.findings import CONVERSATION, NO_WORDS, not_checked, too_long
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.rules.kind import ListedRules, Rule
from tieout.gate.rules.quote import Quotes
from tieout.gate.settings import Names

if TYPE_CHECKING:
    from tieout.gate.dialogue.consent import Lack
    from tieout.gate.policy import Policy

_LONGEST_SPAN = 400


class Confirmation(Rule, frozen=True, kw_only=True):
    """One [[confirmation]], with the tools whose calls need a yes."""

    tools: Names

    def without_text(self) -> WithoutText:
        return "holds its tools for review"


class Confirmations(ListedRules[Confirmation]):
    """A policy's confirmations. `dialogue/consent.py` reads the customer's answer."""

    tables, options = ("confirmation",), Confirmation
    listens = reads_facts = True

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        if (
            self.rules
        ):  # Its patterns take long to compile. Other policies skip that, and no call waits for it.
            import_module("tieout.gate.dialogue.consent")

    def is_write(self, tool: str) -> bool:
        return bool(self.covering(tool))

    def write(self, case: Case) -> Write | None:
        tool, dialogue = case.action.tool, case.past.dialogue
        if dialogue is None or not (tool and self.is_write(tool)):
            return None
        payment = self.policy.kind(Quotes).write(case)
        return payment or payments.write_of(dialogue.clock, tool, case.action.args, None)

    def check(self, case: Case) -> Iterator[Finding]:
        if (dialogue := case.past.dialogue) is not None:
            findings = (self._finding(rule, case, dialogue) for rule in self.covering(case.action.tool))
            yield from filter(None, findings)

    def _finding(self, rule: Confirmation, case: Case, dialogue: Dialogue) -> Finding | None:
        policy = self.policy
        if dialogue.hearsay or all(turn.by_agent for turn in dialogue.turns):
            cause = "the agent is the only witness" if dialogue.turns else "the gate saw no conversation"
            finding = policy.finding(Layer.HISTORY, rule, cause)
            return not_checked(policy, finding, NO_WORDS, "The customer's confirmation could not be checked.")
        if any(turn.is_too_long for turn in dialogue.turns):
            return too_long(policy, rule)
        if not (lack := self._lack_of_consent(rule, case, dialogue)):
            return None
        words = lack.turn.text[:_LONGEST_SPAN]
        return policy.finding(Layer.HISTORY, rule, lack.reason, Span(CONVERSATION, 0, len(words), words))

    def _lack_of_consent(self, rule: Confirmation, case: Case, dialogue: Dialogue) -> "Lack | None":
        from tieout.gate.dialogue.consent import ConsentCase, lack_of_consent

        action, quotes, write = case.action, self.policy.kind(Quotes), self.write(case)
        assert write
        earlier = [other for other in dialogue.writes if rule.covers(other.tool)]
        outcomes = {result.outcome for result in case.once(quotes.results).values()}
        return lack_of_consent(
            ConsentCase(write, action.args, dialogue.turns, earlier, dialogue.subjects, outcomes)
        )
