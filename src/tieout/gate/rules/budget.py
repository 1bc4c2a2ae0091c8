"""[[budget]]: the sum of an argument over the calls of some tools has a limit."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tieout.documents.json_values import EXACT
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding
from tieout.gate.rules.counting_rule import CountingRule, unread_history
from tieout.gate.rules.kind import ListedRules
from tieout.gate.settings import Name
from tieout.gate.state import Effects, Reach
from tieout.gate.tallies import ZERO


class Budget(CountingRule, frozen=True, kw_only=True):
    """One [[budget]]: the argument at `sum` may add up to `limit` at most."""

    sum: Name
    limit: Decimal

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from super().faults()
        if not (self.limit.is_finite() and self.limit >= 0):
            yield "limit", "must be a number, 0 or more"

    def argument_paths(self) -> Iterator[tuple[str, str]]:
        yield from super().argument_paths()
        yield "sum", self.sum

    @property
    def cap(self) -> Decimal:
        return self.limit

    def share(self, args: dict[str, Any]) -> tuple[str, Decimal]:
        return self.tally_key("sum", args), arguments.amount_at(args, self.sum) or Decimal(0)

    def excess(self, spent: Decimal, amount: Decimal) -> str | None:
        total = EXACT.add(spent, amount)
        if total <= self.limit:
            return None
        return f"{spent:f} + {amount:f} = {total:f}; the limit is {self.limit:f}{self.extent}"


class Budgets(ListedRules[Budget]):
    """A policy's budgets. Each keeps a tally, from which an allowed call takes its amount."""

    tables, options = ("budget",), Budget

    def tallies(self, tool: str, args: dict[str, Any]) -> Iterator[tuple[str, Reach | None]]:
        return ((rule.tally_key("sum", args), rule.reach) for rule in self.covering(tool))

    def effects(self, tool: str, args: dict[str, Any]) -> Effects:
        effects = Effects()
        for rule in self.covering(tool):
            rule.take(effects, args)
        return effects

    def check(self, case: Case) -> Iterator[Finding]:
        action = case.action
        for rule in self.covering(action.tool) if action.tool else ():
            if cause := _overspent(rule, action, case.past.tallies):
                yield self.policy.finding(self.layer, rule, cause)
            else:
                yield from unread_history(self, rule, case.past, needs_args=True)


def _overspent(rule: Budget, action: Action, tallies: dict[str, Decimal]) -> str | None:
    amount = arguments.amount_at(action.args, rule.sum)
    if amount is None:
        return f"{rule.sum} must be a number, 0 or more"
    return rule.excess(tallies.get(rule.tally_key("sum", action.args), ZERO), amount)
