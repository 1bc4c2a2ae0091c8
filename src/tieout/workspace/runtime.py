"""What every use case works with: the settings, the database, the keys, the sources and the clock."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection

from tieout.errors import InputError
from tieout.evidence import merkle
from tieout.evidence.kinds.gate import GATE
from tieout.sources.connections import Connections
from tieout.store import ledger
from tieout.store.database import Database
from tieout.store.registry import Registry
from tieout.store.tokens import KnownTokens
from tieout.values import timestamps
from tieout.workspace.access.service_keys import ServiceKeys
from tieout.workspace.config import Config
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.notices import Courier
from tieout.workspace.reconcile import own_records


class View(NamedTuple):
    """The workspace at one moment, and the connection that it was read on."""

    db: Connection
    head: ledger.Head
    registry: Registry


class Runtime:
    """Safe to share between threads."""

    def __init__(self, config: Config, functions: Mapping[str, Callable[..., Any]] | None = None) -> None:
        self.config = config
        try:
            self.database = Database(config.database, config.folder, config.lock_timeout)
        except InputError as error:
            in_file = config.database == config.settings.database
            place = config.document.place(("database",)) if in_file else "TIEOUT_DATABASE_URL"
            raise InputError(f"{place}: {error}") from error
        self.service_keys = ServiceKeys(config)
        settings = {**config.settings.connections, **(functions or {})}
        self.connections = Connections(settings, config.folder, own_records.sources(self.database))
        self.clock: Callable[[], dt.datetime] = timestamps.utc_now
        self.courier = Courier(self.database, config.settings.notify)
        self.on_notice: Callable[[], None] = self.courier.wake
        self.tokens = KnownTokens()
        self._registry: Registry | None = None
        self._tree: tuple[str, list[bytes]] = ("", [])

    @contextmanager
    def reading(self) -> Iterator[View]:
        """All that the block reads is from the same moment."""
        with self.database.reading() as db:
            known = self.database.known_while_locked()
            head = known[ledger.Head] = known.get(ledger.Head) or ledger.head(db)
            yield View(db, head, self._registry_at(db, head))

    @contextmanager
    def glancing(self) -> Iterator[View]:
        """Cheaper than `reading`, but what the block reads may be newer than the view's head and registry."""
        with self.database.glancing(ledger.head) as (db, head):
            if (registry := self._registry) and registry.version == head.registry_version:
                yield View(db, head, registry)
                return
        with self.reading() as view:
            yield view

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        """All that the block records is durable when it ends, or none of it is."""
        with self.database.writing() as db, self.recording_on(db) as recording:
            yield recording
        if recording.has_notices:
            self.database.after_commit(self.on_notice)

    @contextmanager
    def recording_on(self, db: Connection) -> Iterator[Recording]:
        known = self.database.known_while_locked()
        head = known.pop(ledger.Head, None) or ledger.head(db)
        last_hash, hashes = self._tree  # A hash fixes all that came before it, so a match cannot be stale.
        tree = (
            merkle.Frontier(head.size, hashes)
            if last_hash == head.last_hash
            else ledger.frontier(db, head.size)
        )
        recording = Recording(
            db,
            head,
            tree,
            self._registry_at(db, head),
            self.service_keys,
            self.clock(),
            self.config.fault_limit,
        )
        yield recording
        recording.flush()
        known.pop(ledger.Head, None)
        self._tree = recording.last_hash, tree.hashes
        if recording.kinds == {GATE.name}:  # A decision changes neither the registry nor a token.
            known[ledger.Head] = ledger.Head(
                tree.size, recording.last_hash, recording.latest_time, head.registry_version
            )
            self.tokens.keep(head.last_hash, recording.last_hash)

    def latest_time(self, head: ledger.Head) -> str:
        """As `Recording.latest_time`."""
        return max(timestamps.stamp(self.clock()), head.latest_time)

    def has_expired(self, view: View, expires: str, began: Callable[[], int]) -> bool:
        """Whether the clock, or an entry after the one at which something `began`, has reached its end.

        So setting the clock back revives nothing, and an earlier entry from a fast clock ends nothing new.
        """
        if timestamps.stamp(self.clock()) >= expires:
            return True
        return view.head.latest_time >= expires and ledger.has_reached(view.db, expires, after=began())

    def close(self) -> None:
        self.courier.stop()
        self.database.close()

    def _registry_at(self, db: Connection, head: ledger.Head) -> Registry:
        registry = self._registry
        if registry is None or registry.version != head.registry_version:
            registry = self._registry = Registry(db)
        return registry
