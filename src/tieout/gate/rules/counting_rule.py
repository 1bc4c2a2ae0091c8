"""The options that rules which count calls share."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from tieout.documents import json_text
from tieout.gate import arguments
from tieout.gate.clock import SECOND
from tieout.gate.decision import Finding, Layer
from tieout.gate.dialogue.findings import not_checked
from tieout.gate.rules.kind import Rule, RuleKind
from tieout.gate.settings import Name
from tieout.gate.state import Effects, Past, Per, Reach
from tieout.lazy import lazy
from tieout.values import durations

if TYPE_CHECKING:
    from tieout.gate.policy import Policy

UNREAD_HISTORY = "unread-history"


class CountingRule(Rule, frozen=True, kw_only=True, dict=True):
    """A rule that holds a tally of calls under a limit, in one conversation or across several."""

    same: tuple[Name, ...] = ()
    """The rule counts apart for each value of these arguments."""
    per: Per = "conversation"
    window: Any = None

    @lazy
    def reach(self) -> Reach | None:
        """None for a rule that counts all the calls of one conversation."""
        if self.per == "conversation" and self.window is None:
            return None
        window = None if self.window is None else round(durations.seconds(self.window) * SECOND)
        return Reach(self.id, self.per, window)

    @lazy
    def extent(self) -> str:
        """Its reach in words, to follow a limit: " for this agent in 24h"."""
        whose = {"conversation": "", "agent": " for this agent", "all": " for all agents"}[self.per]
        if self.window is None:
            return whose
        return f"{whose} in {self.window}{'' if str(self.window)[-1].isalpha() else ' seconds'}"

    @property
    def cap(self) -> Decimal:
        """The most that its tally may come to."""
        raise NotImplementedError

    def share(self, args: dict[str, Any]) -> tuple[str, Decimal]:
        """The key of the tally that a call counts in, and how much it counts."""
        raise NotImplementedError

    def excess(self, spent: Decimal, amount: Decimal) -> str | None:
        """In words, how one more share would break the limit. None if it would not."""
        raise NotImplementedError

    def take(self, effects: Effects, args: dict[str, Any]) -> None:
        """Add a call's share to its effects."""
        key, amount = self.share(args)
        effects.takes[key] = amount
        if self.reach:
            effects.reaches[key] = self.reach

    def faults(self) -> Iterator[tuple[str, str]]:
        try:
            if self.reach and self.reach.window == 0:
                yield "window", "must be more than 0; leave it out to count for ever"
        except ValueError as error:
            yield "window", str(error)

    def argument_paths(self) -> Iterator[tuple[str, str]]:
        return (("same", path) for path in self.same)

    def tally_key(self, role: str, args: dict[str, Any] | None) -> str:
        """Stored conversations hold these keys, so their spelling cannot change.

        Without `args` it is the key for all values of `same` together.
        """
        if args is None or not self.same:
            return _whole_key(role, self.id)
        return json_text.dumps([role, self.id, *(self._values(path, args) for path in self.same)]).decode()

    def lacking(self, args: dict[str, Any]) -> str | None:
        """The first path in `same` at which a call has no value."""
        return next((path for path in self.same if None in self._values(path, args)), None)

    @staticmethod
    def _values(path: str, args: dict[str, Any]) -> list[str | None]:
        return [arguments.identity(value) for value in arguments.values_at(args, path)]


@lru_cache(maxsize=4096)
def _whole_key(role: str, rule: str) -> str:
    return json_text.dumps([role, rule]).decode()


def reaching_limits(policy: "Policy") -> list[CountingRule]:
    """The policy's limits that have a `window`, or are shared between conversations."""
    return [rule for _, rule in policy.listed() if isinstance(rule, CountingRule) and rule.reach]


def shared_limits(policy: "Policy") -> list[CountingRule]:
    """The policy's limits that are `per` agent or `per` all."""
    return [rule for rule in reaching_limits(policy) if rule.per != "conversation"]


def unread_history(kind: RuleKind, rule: CountingRule, past: Past, *, needs_args: bool) -> Iterator[Finding]:
    """A rule that an earlier call could break does not pass while the history may hide such a call."""
    if past.gap:
        cause = f"the history holds {past.gap}, which may be a call and could not be read"
    elif needs_args and (tool := next(filter(rule.covers, past.blind), None)):
        cause = f"the arguments of an earlier call of {tool} are not known"
    else:
        return
    found = kind.policy.finding(Layer.HISTORY, rule, cause)
    unchecked = not_checked(kind.policy, found, UNREAD_HISTORY, f"The rule {rule.id} could not be checked.")
    yield replace(unchecked, shadow=found.shadow)  # It is in shadow only if the limit itself is.
