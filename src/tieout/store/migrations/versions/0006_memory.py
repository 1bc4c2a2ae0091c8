"""Conversations in parts, so that a decision reads and writes only what it needs; and shared limits.

Each conversation's one document is split. Its tallies, learned records and list of seen messages get rows
of their own, under the keys that `workspace.gate` gives them.
"""

import hashlib
from collections.abc import Iterator

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_Object = dict[str, msgspec.Raw]


def upgrade() -> None:
    op.add_column("conversations", sa.Column("version", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("label", sa.Text))
    op.create_index("conversations_by_label", "conversations", ["label"])
    memories = op.create_table(
        "memories",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("conversation", "key")),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    tallies = op.create_table(
        "tallies",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("entry", sa.BigInteger),
        sa.Column("migrated", sa.Boolean, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Index("tallies_by_owner", "owner"),
    )
    op.create_table(
        "shares",
        sa.Column("tally", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.Text, nullable=False),
        sa.Index("shares_by_time", "tally", "time"),
    )
    op.create_table(
        "policy_spaces",
        sa.Column("known_as", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("space", "name")),
    )
    op.create_table(
        "quoted_texts",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("conversation", "key")),
        sa.Column("entry", sa.BigInteger, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Index("quoted_texts_by_entry", "entry"),
    )
    op.add_column("sign_ins", sa.Column("entry", sa.BigInteger, nullable=False, server_default="0"))
    _split_all(op.get_bind(), memories, tallies)


def _split_all(db: sa.Connection, memories: sa.Table, tallies: sa.Table) -> None:
    conversations = sa.table("conversations", sa.column("key", sa.Text), sa.column("state", sa.LargeBinary))
    for key in db.execute(sa.select(conversations.c.key)).scalars().all():
        this = conversations.c.key == key
        state = _object(db.execute(sa.select(conversations.c.state).where(this)).scalar_one())
        counted = _object(state.pop("tallies", b"{}"))
        opened = [name for name in counted if name.startswith('["after",')]
        remembered = [*_remembered(state), *(("/marks", name, b"1") for name in opened)]
        rows = [{"key": _row_key(key, part, name), "value": value} for part, name, value in remembered]
        if rows:
            db.execute(memories.insert().values(conversation=key), rows)
        rows = [
            {"key": _row_key(key, name), "value": b'{"total":%b}' % bytes(total)}
            for name, total in counted.items()
            if not name.startswith('["after",')
        ]
        if rows:
            db.execute(tallies.insert().values(owner=key, migrated=True), rows)
        db.execute(conversations.update().where(this).values(state=msgspec.json.encode(state)))


def _remembered(state: _Object) -> Iterator[tuple[str, str, bytes]]:
    """Takes out of the state what belongs in the memory, and gives each value after its part and key."""
    if "seen" in state:
        yield "", "seen", bytes(state.pop("seen"))
    for part in ("records", "corrections"):
        for kind, records in _object(state.pop(part, b"{}")).items():
            for name, record in _object(records).items():
                yield f"/{part}", msgspec.json.encode([kind, name]).decode(), bytes(record)


def _object(data: bytes | msgspec.Raw) -> _Object:
    """Values stay as they were written, so no number is rounded."""
    return msgspec.json.decode(data, type=_Object)


def _row_key(*names: str) -> str:
    return hashlib.blake2b("\0".join(names).encode(), digest_size=16).hexdigest()
