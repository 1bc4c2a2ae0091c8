"""Running totals over a sliding window, which no change of the clock empties early.

A tally keeps its whole total and the part of it that has left the window, so reading it looks only at the
shares that have crossed the window's edge since the last reading. A share that has left stays on record,
and counts again if the clock goes back or the window grows.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left, insort
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tieout.documents.json_values import EXACT
from tieout.gate.clock import SECOND, Machine, Reading
from tieout.gate.state import Reach, TallyKey

ZERO = Decimal(0)
EARLIEST = -(2**62)
#: Clocks may differ by this much, and a decision may wait this long for its turn, without being doubted.
_SLACK = 60 * SECOND
_ALWAYS_KEPT = 1000


class TimedShare(NamedTuple):
    """What one call took from a tally, and when."""

    time: int
    number: int
    amount: Decimal


class Tally(msgspec.Struct, frozen=True, omit_defaults=True):
    """Its times are on its own clock, which is the machine's less `skew`."""

    total: Decimal = ZERO
    reach: Reach | None = None
    shares: int = 0
    """The number of its latest timed share."""
    edge: int = EARLIEST
    lapsed: Decimal = ZERO
    """The sum of the shares whose time is `edge` or earlier."""
    latest: int = EARLIEST
    """The latest time that any clock has shown."""
    doubted: int = 0
    """The shares from this number on were taken while the clock was behind `latest`. 0 if there are none."""
    skew: int = 0
    """How far the clock is known to have been set forward."""
    last_read: int = EARLIEST
    """What the clock showed at the last reading, and the machine that it was read on."""
    machine: Machine | None = None

    @property
    def spent(self) -> Decimal:
        """The part of the total that is still inside the window."""
        return EXACT.subtract(self.total, self.lapsed) if self.lapsed else self.total

    @property
    def now(self) -> int:
        """The time of the last reading, on the tally's own clock."""
        return self.last_read - self.skew


class Tallies(ABC):
    """Where tallies and their timed shares are kept."""

    @abstractmethod
    def get(self, key: TallyKey) -> Tally | None:
        """The tally as it was last put, or None. `read` brings it up to the present."""

    @abstractmethod
    def put(self, key: TallyKey, tally: Tally) -> None:
        """Store a tally."""

    @abstractmethod
    def share(self, key: TallyKey, number: int) -> TimedShare | None:
        """The timed share of this number, if it is still kept."""

    @abstractmethod
    def between(self, key: TallyKey, after: int, until: int) -> list[TimedShare]:
        """The shares whose time is later than `after` and no later than `until`."""

    @abstractmethod
    def add_share(self, key: TallyKey, share: TimedShare) -> None:
        """Store a timed share. The tally's total is not changed."""

    @abstractmethod
    def drop_share(self, key: TallyKey, share: TimedShare) -> None:
        """Remove a timed share. The tally's total is not changed."""

    def read(self, key: TallyKey, reach: Reach | None, reading: Reading | None) -> Tally | None:
        """The tally as it stands at this time. A tally with a reach needs a `reading` to have a window."""
        tally = self.get(key)
        if tally is None or (reach is None and tally.reach is None):
            return tally
        moved = self._moved(key, tally, reach, reading)
        if moved != tally:
            self.put(key, moved)
        return moved

    def take(
        self, key: TallyKey, amount: Decimal, reach: Reach | None, reading: Reading | None, at: int | None
    ) -> int:
        """Add a share, and return its number or 0. `at` is the time of a call that was made earlier."""
        tally = self._moved(key, self.get(key) or Tally(), reach, reading)
        tally = replace(tally, total=EXACT.add(tally.total, amount))
        if reach is None or reading is None:
            self.put(key, tally)
            return 0
        number, is_behind = tally.shares + 1, tally.latest - tally.now > _SLACK
        time = tally.now if is_behind else tally.latest
        if at is not None:
            time = min(time, at - tally.skew)
        elif is_behind and not tally.doubted:
            tally = replace(tally, doubted=number)
        lapsed = EXACT.add(tally.lapsed, amount) if time <= tally.edge else tally.lapsed
        self.put(key, replace(tally, shares=number, lapsed=lapsed))
        self.add_share(key, TimedShare(time, number, amount))
        return number

    def give_back(self, key: TallyKey, amount: Decimal, number: int) -> None:
        """Undo a `take`, given the number that it returned."""
        tally, share = self.get(key), self.share(key, number) if number else None
        if tally is None or (number and share is None):
            return
        if share:
            self.drop_share(key, share)
            if share.time <= tally.edge:
                tally = replace(tally, lapsed=EXACT.subtract(tally.lapsed, amount))
        self.put(key, replace(tally, total=EXACT.subtract(tally.total, amount)))

    def _moved(self, key: TallyKey, tally: Tally, reach: Reach | None, reading: Reading | None) -> Tally:
        if reach and reading:
            tally = self._settled(key, _on_the_clock(tally, reading))
        edge = tally.now - reach.window if reach and reach.window and reading else EARLIEST
        if edge == tally.edge and reach == tally.reach:
            return tally
        crossed = self.between(key, *sorted((tally.edge, edge))) if tally.shares else []
        amount = reduce(EXACT.add, (share.amount for share in crossed), ZERO)
        lapsed = (EXACT.add if edge > tally.edge else EXACT.subtract)(tally.lapsed, amount)
        return replace(tally, reach=reach, edge=edge, lapsed=lapsed)

    def _settled(self, key: TallyKey, tally: Tally) -> Tally:
        """A clock that was behind has caught up, so the shares that it dated may be as new as this moment."""
        if not tally.doubted or tally.latest - tally.now > _SLACK:
            return tally
        for share in self.between(key, tally.edge, tally.now):
            if share.number >= tally.doubted:
                self.drop_share(key, share)
                self.add_share(key, share._replace(time=tally.now))
        return replace(tally, doubted=0)


def _on_the_clock(tally: Tally, reading: Reading) -> Tally:
    """Time that the machine's uptime does not bear out has not passed."""
    skew, passed = tally.skew, reading.now - tally.last_read
    if passed < -_SLACK:
        skew = max(0, skew + passed)
    elif reading.machine and tally.machine:
        skew += max(0, min(passed, reading.machine.step_since(tally.machine)))
    latest = max(tally.latest, reading.now - skew + reading.behind)
    return replace(tally, skew=skew, latest=latest, last_read=reading.now, machine=reading.machine)


class TimedShares:
    """One tally's shares, by number and in the order of their times."""

    def __init__(self) -> None:
        self.by_number: dict[int, TimedShare] = {}
        self.in_order: list[TimedShare] = []

    def add(self, share: TimedShare) -> None:
        """Keep a share."""
        self.by_number[share.number] = share
        insort(self.in_order, share)

    def drop(self, share: TimedShare) -> None:
        """Remove a share, if it is kept."""
        if self.by_number.pop(share.number, None):
            del self.in_order[bisect_left(self.in_order, share)]

    def between(self, after: int, until: int) -> list[TimedShare]:
        """As `Tallies.between`."""
        start, end = (bisect_left(self.in_order, (time + 1,)) for time in (after, until))
        return self.in_order[start:end]


class LocalTallies(Tallies):
    """Tallies in this process. Shares that left the window long ago are let go, to bound the memory."""

    def __init__(self) -> None:
        self._tallies: dict[TallyKey, Tally] = {}
        self._shares: dict[TallyKey, TimedShares] = {}

    def get(self, key: TallyKey) -> Tally | None:
        return self._tallies.get(key)

    def put(self, key: TallyKey, tally: Tally) -> None:
        self._tallies[key] = tally

    def take(
        self, key: TallyKey, amount: Decimal, reach: Reach | None, reading: Reading | None, at: int | None
    ) -> int:
        if not (reach and reach.window):
            return super().take(key, amount, reach, None, None)
        number = super().take(key, amount, reach, reading, at)
        if number and number % _ALWAYS_KEPT == 0:
            self._forget(self._shares[key], self._tallies[key].edge, reach.window)
        return number

    def share(self, key: TallyKey, number: int) -> TimedShare | None:
        return self._shares[key].by_number.get(number)

    def between(self, key: TallyKey, after: int, until: int) -> list[TimedShare]:
        return self._shares[key].between(after, until)

    def add_share(self, key: TallyKey, share: TimedShare) -> None:
        if key not in self._shares:
            self._shares[key] = TimedShares()
        self._shares[key].add(share)

    def drop_share(self, key: TallyKey, share: TimedShare) -> None:
        self._shares[key].drop(share)

    @staticmethod
    def _forget(shares: TimedShares, edge: int, window: int) -> None:
        """Only shares that had left the window many calls ago, in case the clock is fast at the moment."""
        if len(shares.in_order) > _ALWAYS_KEPT:
            gone = shares.between(EARLIEST, min(edge, shares.in_order[-_ALWAYS_KEPT].time - window))
            del shares.in_order[: len(gone)]
            for share in gone:
                del shares.by_number[share.number]
