"""Which tallies a conversation's calls take their shares from."""

from collections.abc import Callable, Sequence
from decimal import Decimal

import msgspec

from tieout.documents.json_values import EXACT
from tieout.gate.clock import Reading, microseconds
from tieout.gate.state import Effects, Reach, Share, TallyKey
from tieout.gate.tallies import ZERO, LocalTallies, Tallies


class Spending(msgspec.Struct, frozen=True, kw_only=True):
    """One conversation's way to the tallies. Where a call counts in two of them, the fuller one decides."""

    own: Tallies = msgspec.field(default_factory=LocalTallies)
    """Those of the conversations with this id."""
    shared: Tallies = msgspec.field(default_factory=LocalTallies)
    agent: str | None = None
    """The agent that the conversation was opened for."""
    shares_history: bool = True
    """Whether a call that shows only in the messages counts against the shared limits of others too."""
    clock: Callable[[str | None], Reading | None] = lambda now: None
    """Gives the reading for an action's `now`, or for the present. Without one, no window is applied."""

    def spent(
        self,
        key: str,
        reach: Reach | None,
        actor: str | None,
        now: str | None,
        own: tuple[Decimal, Sequence[Share]] | None,
    ) -> Decimal | None:
        """What is used of a limit, or None if nothing ever was. `own` is what a retried call holds of it."""
        reading, amounts = self.clock(now) if reach else None, []
        if reach and reach.window and reading is None:
            return None
        for name in self._names(key, reach, actor):
            if (tally := self._holding(name).read(name, reach, reading)) is not None:
                amounts.append(
                    EXACT.subtract(tally.spent, self._held(name, tally.edge, *own)) if own else tally.spent
                )
        return max(amounts, default=None)

    def take(self, effects: Effects, actor: str | None, now: str | None) -> list[Share]:
        """Reserve the shares of a call that the gate let through."""
        return self._take(effects, actor, now, None, shares_it=True)

    def take_told(self, effects: Effects, actor: str | None, now: str | None, at: str | None) -> list[Share]:
        """Count a call that shows only in the messages. `at` is the time that its message gave."""
        return self._take(effects, actor, now, microseconds(at), shares_it=self.shares_history)

    def give_back(self, effects: Effects, shares: Sequence[Share]) -> None:
        """Return what a call took, because it failed."""
        for share in shares or self._plain(effects):
            name = share.tally
            self._holding(name).give_back(name, effects.takes[name.key], share.number)

    def _take(
        self, effects: Effects, actor: str | None, now: str | None, at: int | None, *, shares_it: bool
    ) -> list[Share]:
        reading = self.clock(now) if effects.reaches else None
        shares = []
        for key, amount in effects.takes.items():
            reach = effects.reaches.get(key)
            for name in self._names(key, reach, actor):
                if shares_it or name.per == "conversation":
                    shares.append(Share(name, self._holding(name).take(name, amount, reach, reading, at)))
        return shares if effects.reaches or actor != self.agent else []

    def _plain(self, effects: Effects) -> list[Share]:
        return [Share(TallyKey("conversation", self.agent, key)) for key in effects.takes]

    def _names(self, key: str, reach: Reach | None, actor: str | None) -> list[TallyKey]:
        own = TallyKey("conversation", self.agent, key)
        if reach is None or reach.per == "conversation":
            # An agent that the action names spends from its own conversation of this id as well.
            return [own] if actor == self.agent else [own, TallyKey("conversation", actor, key)]
        shared = TallyKey(reach.per, actor if reach.per == "agent" else None, key)
        # The conversation's own tally holds the calls that are not shared, or whose agent was not yet known.
        return [shared] if self.shares_history and (self.agent or reach.per == "all") else [shared, own]

    def _holding(self, name: TallyKey) -> Tallies:
        return self.own if name.per == "conversation" else self.shared

    def _held(self, name: TallyKey, edge: int, amount: Decimal, shares: Sequence[Share]) -> Decimal:
        if not shares:
            return amount if name == TallyKey("conversation", self.agent, name.key) else ZERO
        number = next((share.number for share in shares if share.tally == name), None)
        if not number:
            return ZERO if number is None else amount
        timed = self._holding(name).share(name, number)
        return amount if timed and timed.time > edge else ZERO
