"""[[confirmation]]: a write needs the customer's yes."""

from collections.abc import Iterator

from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, Span, WithoutText
from tieout.gate.dialogue import consent
from tieout.gate.dialogue.findings import CONVERSATION, NO_WORDS, not_checked
from tieout.gate.rules.kind import ListedRules, Rule
from tieout.gate.settings import Names

_LONGEST_SPAN = 400


class Confirmation(Rule, frozen=True, kw_only=True):
    tools: Names

    def without_text(self) -> WithoutText:
        return "holds its tools for review"


class Confirmations(ListedRules[Confirmation]):
    tables, options = ("confirmation",), Confirmation
    listens = reads_facts = True

    def is_write(self, tool: str) -> bool:
        return bool(self.covering(tool))

    def check(self, case: Case) -> Iterator[Finding]:
        policy, action, dialogue = self.policy, case.action, case.past.dialogue
        if dialogue is None:
            return
        for rule in self.covering(action.tool):
            if dialogue.hearsay or all(turn.by_agent for turn in dialogue.turns):
                cause = "the agent is the only witness" if dialogue.turns else "the gate saw no conversation"
                finding = policy.finding(Layer.HISTORY, rule, cause)
                yield not_checked(
                    policy, finding, NO_WORDS, "The customer's confirmation could not be checked."
                )
                continue
            last = max((write.index for write in dialogue.writes if rule.covers(write.tool)), default=None)
            if lack := consent.lack_of_consent(dialogue.turns, action.args, last):
                words = lack.turn.text[:_LONGEST_SPAN]
                yield policy.finding(
                    Layer.HISTORY, rule, lack.reason, Span(CONVERSATION, 0, len(words), words)
                )
