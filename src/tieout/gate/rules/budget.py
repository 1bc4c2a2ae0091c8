"""[[budget]]: the sum of an argument over the calls of some tools has a limit."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tieout.documents.json_values import EXACT
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding
from tieout.gate.rules.counting_rule import CountingRule
from tieout.gate.rules.kind import ListedRules
from tieout.gate.settings import Name
from tieout.gate.state import Effects, Past


class Budget(CountingRule, frozen=True, kw_only=True):
    sum: Name
    limit: Decimal

    def faults(self) -> Iterator[tuple[str, str]]:
        if not (self.limit.is_finite() and self.limit >= 0):
            yield "limit", "must be a number, 0 or more"

    def argument_paths(self) -> Iterator[tuple[str, str]]:
        yield from super().argument_paths()
        yield "sum", self.sum


class Budgets(ListedRules[Budget]):
    tables, options = ("budget",), Budget

    def tallies(self, tool: str, args: dict[str, Any]) -> Iterator[str]:
        return (rule.tally_key("sum", args) for rule in self.covering(tool))

    def effects(self, tool: str, args: dict[str, Any]) -> Effects:
        return Effects(
            {
                rule.tally_key("sum", args): arguments.amount_at(args, rule.sum) or Decimal(0)
                for rule in self.covering(tool)
            }
        )

    def check(self, case: Case) -> Iterator[Finding]:
        for rule in self.covering(case.action.tool) if case.action.tool else ():
            if cause := _overspent(rule, case.action, case.past):
                yield self.policy.finding(self.layer, rule, cause)


def _overspent(rule: Budget, action: Action, past: Past) -> str | None:
    amount = arguments.amount_at(action.args, rule.sum)
    if amount is None:
        return f"{rule.sum} must be a number, 0 or more"
    spent = past.tallies.get(rule.tally_key("sum", action.args), Decimal(0))
    total = EXACT.add(spent, amount)
    return f"{spent:f} + {amount:f} = {total:f}; the limit is {rule.limit:f}" if total > rule.limit else None
