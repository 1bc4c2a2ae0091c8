"""Tallies in the database. They are read when asked for, and written when told to save."""

from collections import defaultdict
from decimal import Decimal

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.documents.digests import digest_of
from tieout.gate.state import TallyKey
from tieout.gate.tallies import Tallies, Tally, TimedShare, TimedShares
from tieout.store import conversations, tallies
from tieout.store.ledger import one_line
from tieout.store.tallies import ShareRow, TallyRow
from tieout.workspace.gate.stored_memory import Reader

_DECODER = msgspec.json.Decoder(Tally)


def owner_of(space: str, rule: str) -> str:
    """What the rows of one shared limit have in common."""
    return digest_of([space, rule])


def shared_key(space: str, key: TallyKey) -> str:
    return conversations.row_key(digest_of([space, key.per, key.agent]), key.key)


class StoredTallies(Tallies):
    """The shared tallies of one space, and those of its conversations with one id."""

    def __init__(self, reader: Reader, space: str, id: str) -> None:
        self._reader, self._space, self._id = reader, space, id
        self.entry: int | None = None
        """The decision that is taking its shares, if one is."""
        self._row_keys: dict[TallyKey, str] = {}
        self._as_read: dict[str, bytes | None] = {}
        self._known: dict[TallyKey, Tally | None] = {}
        self._changed: dict[TallyKey, int | None] = {}
        self._added: dict[TallyKey, TimedShares] = defaultdict(TimedShares)
        self._dropped: dict[TallyKey, set[int]] = defaultdict(set)

    def adopt(self, key: TallyKey, row: TallyRow) -> None:
        """Let a key stand for a row that the caller has read."""
        self._row_keys[key], self._known[key] = row.key, _DECODER.decode(row.value)

    def get(self, key: TallyKey) -> Tally | None:
        if key not in self._known:
            self._known[key] = self._load(key)
        return self._known[key]

    def put(self, key: TallyKey, tally: Tally) -> None:
        self._known[key], self._changed[key] = tally, self.entry

    def share(self, key: TallyKey, number: int) -> TimedShare | None:
        if added := self._added[key].by_number.get(number):
            return added
        with self._reader() as db:
            return next(iter(self._kept(key, tallies.share(db, self._row_keys[key], number))), None)

    def between(self, key: TallyKey, after: int, until: int) -> list[TimedShare]:
        with self._reader() as db:
            stored = tallies.between(db, self._row_keys[key], after, until)
        return self._kept(key, stored) + self._added[key].between(after, until)

    def add_share(self, key: TallyKey, share: TimedShare) -> None:
        self._added[key].add(share)

    def drop_share(self, key: TallyKey, share: TimedShare) -> None:
        self._added[key].drop(share)
        self._dropped[key].add(share.number)

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def is_current(self, db: Connection) -> bool:
        """Whether every tally that was read is still as it was."""
        now = tallies.get(db, list(self._as_read))
        return all((now[key].value if key in now else None) == was for key, was in self._as_read.items())

    def save(self, db: Connection) -> None:
        tallies.put(db, [self._row(key, entry) for key, entry in self._changed.items()])
        dropped = [
            {"tally": self._row_keys[key], "number": number}
            for key, numbers in self._dropped.items()
            for number in numbers
        ]
        added = [
            {"tally": self._row_keys[key], "number": number, "time": time, "amount": str(amount)}
            for key, shares in self._added.items()
            for time, number, amount in shares.in_order
        ]
        tallies.change_shares(db, dropped, added)

    def _load(self, key: TallyKey) -> Tally | None:
        """A new tally of a conversation starts from what the first release counted for it by another route.

        That release kept one conversation apart by whether its policy was listed and its agent named.
        """
        if key.per == "conversation":
            routes = dict.fromkeys(
                (space, agent) for space in (self._space, "") for agent in (key.agent, None)
            )
            own, *others = (conversations.row_key(self._conversation(*route), key.key) for route in routes)
        else:
            own, others = shared_key(self._space, key), []
        with self._reader() as db:
            stored = tallies.get(db, [own, *others])
        self._row_keys[key], self._as_read[own] = own, stored[own].value if own in stored else None
        if own in stored:
            return _DECODER.decode(stored[own].value)
        totals = [_DECODER.decode(row.value).total for row in stored.values() if row.migrated]
        return Tally(max(totals)) if totals else None

    def _row(self, key: TallyKey, entry: int | None) -> TallyRow:
        tally = self._known[key]
        assert tally is not None
        if key.per == "conversation":
            owner, agent, entry = self._conversation(self._space, key.agent), None, None
        else:
            assert tally.reach is not None
            owner, agent = owner_of(self._space, tally.reach.rule), key.agent and one_line(key.agent)
        return TallyRow(self._row_keys[key], owner, agent, entry, json_text.dumps(tally))

    def _conversation(self, space: str, agent: str | None) -> str:
        return conversations.key_of(space, agent, self._id)

    def _kept(self, key: TallyKey, rows: list[ShareRow]) -> list[TimedShare]:
        dropped = self._dropped[key]
        return [
            TimedShare(time, number, Decimal(amount))
            for time, number, amount in rows
            if number not in dropped
        ]
