"""What each conversation of the gate has come to: its small state, and its memory, one row for each key.

Both hold users' text, but only in their values. What a conversation has spent is in `tallies`.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Index, LargeBinary, Table, Text, select, text

from tieout.documents.digests import digest_of
from tieout.store.direct import Direct, DirectByKeys
from tieout.store.tables import metadata

conversations = Table(
    "conversations",
    metadata,
    Column("key", Text, primary_key=True),
    Column("state", LargeBinary, nullable=False),
    # Rises with every change to the state or the memory.
    Column("version", BigInteger, nullable=False, server_default="0"),
    # The digest of the conversation's id. A row that the first release wrote has none until it changes.
    Column("label", Text),
    Column("changed", Text),
    Index("conversations_by_label", "label"),
)

memories = Table(
    "memories",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

_GET = Direct(text("select state, version from conversations where key = :key"))
_VERSION = Direct(text("select version from conversations where key = :key"))
_PUT = Direct(
    text(
        "insert into conversations (key, state, version, label, changed) "
        "values (:key, :state, :version, :label, :changed) "
        "on conflict (key) do update "
        "set state = excluded.state, version = excluded.version, label = excluded.label, "
        "changed = excluded.changed"
    )
)
_RECALL = DirectByKeys("select key, value from memories where conversation = :conversation and key in ({})")
_INSERT = "insert into memories (conversation, key, value) values (:conversation, :key, :value) on conflict "
_REMEMBER = Direct(text(_INSERT + "(conversation, key) do update set value = excluded.value"))
_REMEMBER_NEW = Direct(text(_INSERT + "do nothing"))
_FORGET = Direct(text("delete from memories where conversation = :conversation and key = :key"))


class Head(NamedTuple):
    state: bytes
    version: int


def key_of(space: str, agent: str | None, id: str) -> str:
    """The key of the conversation that was opened for this agent, or for none."""
    return digest_of([space, agent, id])


def keys_of(db: Connection, id: str, spaces: Iterable[str], agents: Iterable[str]) -> list[str]:
    """The keys of all stored conversations with this id. Rows without a label need their space and agent."""
    guessed = [key_of(space, agent, id) for space in {"", *spaces} for agent in {None, *agents}]
    labelled = select(conversations.c.key).where(conversations.c.label == digest_of(id))
    return sorted(
        {*db.execute(labelled).scalars(), *(key for key in guessed if version(db, key) is not None)}
    )


def row_key(*names: str) -> str:
    """The digest that stands for a key which may hold users' text. Stored rows depend on it."""
    return hashlib.blake2b("\0".join(names).encode(errors="surrogatepass"), digest_size=16).hexdigest()


def get(db: Connection, key: str) -> Head | None:
    return next((Head(*row) for row in _GET.rows(db, key=key)), None)


def version(db: Connection, key: str) -> int | None:
    return next((row[0] for row in _VERSION.rows(db, key=key)), None)


def put(db: Connection, key: str, id: str, head: Head, time: str) -> None:
    _PUT.each(db, [{"key": key, "label": digest_of(id), "changed": time, **head._asdict()}])


def recall(db: Connection, conversation: str, keys: Sequence[str]) -> dict[str, bytes]:
    return dict(_RECALL.rows(db, keys, conversation=conversation))


def remember(
    db: Connection, conversation: str, changed: Mapping[str, bytes | None], unless_set: Mapping[str, bytes]
) -> None:
    """None removes a key. A value in `unless_set` is stored only where the key has none."""
    rows = [{"conversation": conversation, "key": key, "value": value} for key, value in changed.items()]
    _FORGET.each(db, [row for row in rows if row["value"] is None])
    _REMEMBER.each(db, [row for row in rows if row["value"] is not None])
    _REMEMBER_NEW.each(
        db, [{"conversation": conversation, "key": key, "value": value} for key, value in unless_set.items()]
    )
