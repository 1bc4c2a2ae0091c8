"""A change to a stored conversation, worked out before the workspace's one write lock is taken."""

from contextlib import AbstractContextManager, nullcontext

import msgspec
from sqlalchemy import Connection

from tieout.gate.clock import Reading, microseconds, this_machine
from tieout.gate.history import History
from tieout.gate.memory import LocalMemory, Memory
from tieout.gate.policy import Policy
from tieout.gate.scope import Scope
from tieout.gate.spending import Spending
from tieout.gate.state import State
from tieout.gate.tallies import LocalTallies
from tieout.store import conversations, ledger
from tieout.values import timestamps
from tieout.workspace.gate.stored_memory import MemoryRows, StoredMemory
from tieout.workspace.gate.stored_tallies import StoredTallies
from tieout.workspace.runtime import Runtime

_FRESH = State().encode()


class Address(msgspec.Struct, frozen=True):
    """Where a conversation is stored. An action that belongs to none has no `id`."""

    space: str
    scope: Scope
    id: str | None

    @property
    def key(self) -> str:
        return conversations.key_of(self.space, self.scope.agent, self.id or "")


class Draft:
    """Its `history` reads rows as it needs them, and nothing is written until `save`.

    Reads may come from different snapshots. They agree if `is_current` says so under the write lock.
    """

    def __init__(self, runtime: Runtime, policy: Policy, address: Address, db: Connection) -> None:
        """`db` serves the reads until `release` is called."""
        self._runtime, self._id, self._key = runtime, address.id, address.key
        self._db: Connection | None = db
        self._head = None if address.id is None else conversations.get(db, self._key)
        self._rows = MemoryRows(self._key, self._reader, is_new=self._head is None)
        self._behind: int | None = None
        self.tallies = StoredTallies(self._reader, address.space, address.id or "")
        is_stored, scope = address.id is not None, address.scope
        memory: Memory = StoredMemory(self._rows, trusted=scope.trusted) if is_stored else LocalMemory()
        spending = Spending(
            own=self.tallies if is_stored else LocalTallies(),
            shared=self.tallies,
            agent=scope.agent,
            shares_history=is_stored and scope.trusted,
            clock=self._reading,
        )
        self.history = History(
            policy, State.decode(self._head.state) if self._head else State(), memory, spending
        )

    def release(self) -> None:
        """From here on each read is a short transaction of its own, so a slow source holds no connection."""
        self._db = None

    @property
    def has_changed(self) -> bool:
        return self._rows.has_changed or self.tallies.has_changed or self._new_state() is not None

    def is_current(self, db: Connection) -> bool:
        """Whether all that it read is still so. `db` holds the write lock, and serves later reads."""
        self._db = db
        version = self._head.version if self._head else None
        if self._id is not None and conversations.version(db, self._key) != version:
            return False
        return self.tallies.is_current(db)

    def save(self, db: Connection) -> None:
        self.tallies.save(db)
        if self._id is None:
            return
        state = self._new_state()
        if state or self._rows.has_changed or self._head is None:
            before = self._head or conversations.Head(_FRESH, 0)
            conversations.put(
                db,
                self._key,
                self._id,
                conversations.Head(state or before.state, before.version + 1),
                timestamps.stamp(self._runtime.clock()),
            )
            self._rows.save(db)

    def _new_state(self) -> bytes | None:
        state = self.history.state.encode()
        return None if state == (self._head.state if self._head else _FRESH) else state

    def _reader(self) -> AbstractContextManager[Connection]:
        return self._runtime.database.reading() if self._db is None else nullcontext(self._db)

    def _reading(self, now: str | None) -> Reading | None:
        if self._behind is None:
            with self._reader() as db:
                self._behind = clock_behind(self._runtime, db)
        time = microseconds(now or timestamps.stamp(self._runtime.clock()))
        return None if time is None else Reading(time, self._behind, this_machine())


def clock_behind(runtime: Runtime, db: Connection) -> int:
    """By how many microseconds the workspace's clock is behind the latest time in its ledger."""
    latest, now = ledger.head(db).latest_time, timestamps.stamp(runtime.clock())
    return (microseconds(latest) or 0) - (microseconds(now) or 0) if latest > now else 0
