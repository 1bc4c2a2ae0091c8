"""[[sequence]]: a call may come only after another, or only so often."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta

from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding
from tieout.gate.rules.counting_rule import CountingRule
from tieout.gate.rules.kind import ListedRules
from tieout.gate.settings import Names, names_tool
from tieout.gate.state import Effects, Past


class Sequence(CountingRule, frozen=True, kw_only=True):
    after: Names | None = None
    at_most: Annotated[int, Meta(ge=0)] | None = None

    def faults(self) -> Iterator[tuple[str, str]]:
        if self.after is None and self.at_most is None:
            yield "after", "a sequence needs 'after' or 'at_most'"

    def reads_arguments_of(self, tool: str, option: str) -> bool:
        return self.covers(tool) or names_tool(self.after or (), tool)


class Sequences(ListedRules[Sequence]):
    tables, options = ("sequence",), Sequence

    def tallies(self, tool: str, args: dict[str, Any]) -> Iterator[str]:
        for rule in self.covering(tool):
            if rule.after:
                yield rule.tally_key("after", args)
            if rule.at_most is not None:
                yield rule.tally_key("count", args)

    def effects(self, tool: str, args: dict[str, Any]) -> Effects:
        counted = (rule for rule in self.covering(tool) if rule.at_most is not None)
        opened = (rule for rule in self.rules if rule.after and names_tool(rule.after, tool))
        return Effects(
            {rule.tally_key("count", args): Decimal(1) for rule in counted},
            [rule.tally_key("after", args) for rule in opened],
        )

    def check(self, case: Case) -> Iterator[Finding]:
        for rule in self.covering(case.action.tool) if case.action.tool else ():
            if cause := _out_of_turn(rule, case.action, case.past):
                yield self.policy.finding(self.layer, rule, cause)


def _out_of_turn(rule: Sequence, action: Action, past: Past) -> str | None:
    same = f" with the same {' and '.join(rule.same)}" if rule.same else ""
    # A rule for every tool must not shut out the very call that it waits for.
    if rule.after and not names_tool(rule.after, action.tool):
        for path in rule.same:
            if any(arguments.identity(value) is None for value in arguments.values_at(action.args, path)):
                return f"the call has no {path}"
        if rule.tally_key("after", action.args) not in past.tallies:
            return f"no call of {' or '.join(rule.after)}{same} has succeeded"
    if rule.at_most is not None:
        count = past.tallies.get(rule.tally_key("count", action.args), 0) + 1
        if count > rule.at_most:
            return f"this would be call {count}{same}; the limit is {rule.at_most}"
    return None
