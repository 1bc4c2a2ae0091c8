"""[[sequence]]: a call may come only after another, never after another, or only so often."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta

from tieout.gate.case import Case
from tieout.gate.decision import Finding
from tieout.gate.rules.counting_rule import CountingRule, unread_history
from tieout.gate.rules.kind import ListedRules
from tieout.gate.settings import Names
from tieout.gate.state import Effects, Reach
from tieout.gate.tool_names import names_tool

_ZERO, _ONE = Decimal(0), Decimal(1)


class Sequence(CountingRule, frozen=True, kw_only=True):
    """Its marks hold the number of the latest call in `after` that `began`, of the latest that `passed`, and
    of the latest call in `since`. A call in `since` or `not_after` that lacks a value of `same` may concern
    any, so it is filed under the key for all values.
    """

    after: Names | None = None
    since: Names | None = None
    not_after: Names | None = None
    at_most: Annotated[int, Meta(ge=0)] | None = None

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from super().faults()
        if self.since and self.after is None:
            yield "since", "only applies together with 'after'"
        if self.after is None and self.at_most is None and self.not_after is None:
            yield "after", "a sequence needs 'after' or 'at_most', or else 'not_after'"
        if self.at_most is None and self.reach:
            yield "per" if self.window is None else "window", "only applies together with 'at_most'"

    def reads_arguments_of(self, tool: str, option: str) -> bool:
        others = (*(self.after or ()), *(self.since or ()), *(self.not_after or ()))
        return self.covers(tool) or names_tool(others, tool)

    @property
    def cap(self) -> Decimal:
        return Decimal(self.at_most or 0)

    def share(self, args: dict[str, Any]) -> tuple[str, Decimal]:
        return self.tally_key("count", args), _ONE

    def excess(self, spent: Decimal, amount: Decimal) -> str | None:
        if self.at_most is None or spent + amount <= self.at_most:
            return None
        return f"this would be call {spent + amount}{self._same}; the limit is {self.at_most}{self.extent}"

    def filed_under(self, role: str, args: dict[str, Any]) -> str:
        """The key for a call in `since` or `not_after`."""
        return self.tally_key(role, None if self.lacking(args) else args)

    def bearing_on(self, role: str, args: dict[str, Any]) -> list[str]:
        """The keys of the calls in `since` or `not_after` that concern a call with these arguments."""
        return list(dict.fromkeys([self.tally_key(role, args), self.tally_key(role, None)]))

    def barring(self, args: dict[str, Any]) -> list[str]:
        """The keys of the calls in `not_after` that bar this one. Without its values, any of them may."""
        return [self.tally_key("any", None)] if self.lacking(args) else self.bearing_on("not_after", args)

    def out_of_turn(self, tool: str, args: dict[str, Any], tallies: dict[str, Decimal]) -> str | None:
        """In words, why this call may not come now. None if it may."""
        # A rule for every tool must not shut out the very call that it waits for.
        if self.after and not names_tool(self.after, tool) and (cause := self._too_early(args, tallies)):
            return cause
        if self.not_after and any(tallies.get(key) for key in self.barring(args)):
            made = f"a call of {' or '.join(self.not_after)}"
            if path := self.lacking(args):
                return f"the call has no {path}, and {made} came before it"
            return f"{made}{self._same} came before it"
        return self.excess(tallies.get(self.tally_key("count", args), _ZERO), _ONE)

    def _too_early(self, args: dict[str, Any], tallies: dict[str, Decimal]) -> str | None:
        if path := self.lacking(args):
            return f"the call has no {path}"
        awaited = f"call of {' or '.join(self.after or ())}{self._same}"
        if (passed := tallies.get(self.tally_key("passed" if self.since else "after", args))) is None:
            return f"no {awaited} has succeeded"
        if not self.since:
            return None
        if tallies.get(self.tally_key("began", args), _ZERO) > passed:
            return f"the latest {awaited} has not succeeded"
        if any(tallies.get(key, _ZERO) > passed for key in self.bearing_on("since", args)):
            return f"a call of {' or '.join(self.since)} came after the latest {awaited}"
        return None

    @property
    def _same(self) -> str:
        return f" with the same {' and '.join(self.same)}" if self.same else ""


class Sequences(ListedRules[Sequence]):
    """A policy's sequences. They count calls in tallies, and keep the order of calls in marks."""

    tables, options = ("sequence",), Sequence

    def tallies(self, tool: str, args: dict[str, Any]) -> Iterator[tuple[str, Reach | None]]:
        for rule in self.covering(tool):
            if rule.at_most is not None:
                yield rule.tally_key("count", args), rule.reach
            if rule.not_after:
                yield from ((key, None) for key in rule.barring(args))

    def marks(self, tool: str, args: dict[str, Any]) -> Iterator[str]:
        for rule in self.covering(tool):
            if rule.since:
                yield from (rule.tally_key(role, args) for role in ("began", "passed"))
                yield from rule.bearing_on("since", args)
            elif rule.after:
                yield rule.tally_key("after", args)

    def effects(self, tool: str, args: dict[str, Any]) -> Effects:
        effects = Effects()
        for rule in self.rules:
            if rule.at_most is not None and rule.covers(tool):
                rule.take(effects, args)
            if rule.after and names_tool(rule.after, tool):
                effects.opens.append(rule.tally_key("passed" if rule.since else "after", args))
                effects.marks.extend([rule.tally_key("began", args)] if rule.since else [])
            if rule.since and names_tool(rule.since, tool):
                effects.marks.append(rule.filed_under("since", args))
            if rule.not_after and names_tool(rule.not_after, tool):
                effects.takes[rule.filed_under("not_after", args)] = _ONE
                effects.takes.update({rule.tally_key("any", None): _ONE} if rule.same else {})
        return effects

    def check(self, case: Case) -> Iterator[Finding]:
        tool = case.action.tool
        for rule in self.covering(tool) if tool else ():
            if cause := rule.out_of_turn(tool or "", case.action.args, case.past.tallies):
                yield self.policy.finding(self.layer, rule, cause)
            elif rule.at_most is not None or rule.since or rule.not_after:
                needs_args = rule.at_most is not None and bool(rule.same)
                yield from unread_history(self, rule, case.past, needs_args=needs_args)
