"""What has been used of each limit. No row holds users' text, so erasing a conversation leaves them be."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Boolean, Column, Connection, Index, LargeBinary, Table, Text, select, text

from tieout.store.direct import Direct, DirectByKeys, DirectInsert
from tieout.store.tables import metadata

tallies = Table(
    "tallies",
    metadata,
    Column("key", Text, primary_key=True),
    # The key of its conversation, or for a shared limit the digest of the rule's id within its space.
    Column("owner", Text, nullable=False),
    Column("agent", Text),
    # The latest decision that took from a shared tally, whose arguments say what the tally counts.
    Column("entry", BigInteger),
    Column("migrated", Boolean, nullable=False),
    Column("value", LargeBinary, nullable=False),
    Index("tallies_by_owner", "owner"),
)

shares = Table(
    "shares",
    metadata,
    Column("tally", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("time", BigInteger, nullable=False),
    Column("amount", Text, nullable=False),
    Index("shares_by_time", "tally", "time"),
)

_GET = DirectByKeys("select key, value, migrated from tallies where key in ({})")
_PUT = Direct(
    text(
        "insert into tallies (key, owner, agent, entry, migrated, value) "
        "values (:key, :owner, :agent, :entry, false, :value) on conflict (key) do update "
        "set value = excluded.value, entry = coalesce(excluded.entry, tallies.entry)"
    )
)
_SHARES = "select time, number, amount from shares where tally = :tally and "
_SHARE = Direct(text(_SHARES + "number = :number"))
_BETWEEN = Direct(text(_SHARES + "time > :after and time <= :until"))
_ADD = DirectInsert(shares)
_DROP = Direct(text("delete from shares where tally = :tally and number = :number"))

#: A share's time in microseconds since 1970, its number and its amount.
ShareRow = tuple[int, int, str]


class TallyRow(NamedTuple):
    key: str
    owner: str
    agent: str | None
    entry: int | None
    value: bytes


class StoredValue(NamedTuple):
    value: bytes
    migrated: bool


def get(db: Connection, keys: Sequence[str]) -> dict[str, StoredValue]:
    return {key: StoredValue(value, bool(migrated)) for key, value, migrated in _GET.rows(db, keys)}


def of_owner(db: Connection, owner: str) -> list[TallyRow]:
    query = select(*tallies.c[TallyRow._fields]).where(tallies.c.owner == owner)
    return [TallyRow(*row) for row in db.execute(query)]


def put(db: Connection, rows: Sequence[TallyRow]) -> None:
    _PUT.each(db, [row._asdict() for row in rows])


def share(db: Connection, tally: str, number: int) -> list[ShareRow]:
    """The share of this number, if there is one."""
    return _SHARE.rows(db, tally=tally, number=number)


def between(db: Connection, tally: str, after: int, until: int) -> list[ShareRow]:
    return _BETWEEN.rows(db, tally=tally, after=after, until=until)


def change_shares(
    db: Connection, dropped: Sequence[Mapping[str, object]], added: Sequence[Mapping[str, object]]
) -> None:
    _DROP.each(db, dropped)
    _ADD.each(db, added)
