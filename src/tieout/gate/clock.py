"""Readings of the clock, with enough beside them to tell a clock that was set from time that has passed."""

import socket
import time

import msgspec

from tieout.values import instants

SECOND = 1_000_000

# Nobody can set this clock. Linux needs the first name for it to run on while the machine sleeps.
_UPTIME = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Machine(msgspec.Struct, frozen=True, array_like=True):
    """One machine's two clocks at one moment, in microseconds."""

    name: str
    wall: int
    uptime: int

    def step_since(self, earlier: "Machine") -> int:
        """How far the wall clock was set forward in between, or 0 if these two readings cannot show it."""
        if self.name != earlier.name or self.uptime < earlier.uptime:
            return 0
        step = (self.wall - earlier.wall) - (self.uptime - earlier.uptime)
        return step if step > SECOND else 0


class Reading(msgspec.Struct, frozen=True):
    """The time of a decision, in microseconds since 1970."""

    now: int
    behind: int = 0
    """How far the clock is behind the latest time in the ledger."""
    machine: Machine | None = None


def this_machine() -> Machine:
    """This machine's two clocks, now."""
    return Machine(socket.gethostname(), time.time_ns() // 1000, time.clock_gettime_ns(_UPTIME) // 1000)


def microseconds(moment: str | None) -> int | None:
    """An RFC 3339 time as a number, or None if it is not one."""
    instant = None if moment is None else instants.Zone().instant(moment)
    return None if instant is None else int(instant * SECOND)
