"""The tables as they are today. migrations/ makes them, and a test holds the two equal.

The ledger is the record; the other tables are indexes of it, changed only in a transaction that appends.
Times are text as `values.timestamps.stamp` writes it.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

#: 64 bits on both databases. As a primary key on SQLite it is the row id, so no second index is kept.
Position = BigInteger().with_variant(Integer(), "sqlite")

workspace = Table(
    "workspace",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("registry_version", BigInteger, nullable=False),
)

entries = Table(
    "entries",
    metadata,
    Column("position", Position, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("agent", Text),
    Column("status", Text),
    Column("summary", Text, nullable=False),
    Column("previous", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("subtrees", LargeBinary, nullable=False),
    Column("envelope", LargeBinary, nullable=False),
    Index("entries_by_time", "time"),
    Index("entries_by_agent", "agent", "position"),
    Index("entries_by_status", "status", "position"),
)

holders = Table(
    "holders",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("watched", Boolean, nullable=False),
    Column("suspended_by", Text),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("public_key", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("since", Text, nullable=False),
    Column("until", Text),
)

profiles = Table(
    "profiles",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("entry", BigInteger, nullable=False),
)

_CERTIFIED, _JOINED = text("status = 'CERTIFIED'"), text("request is not null")

reconciliations = Table(
    "reconciliations",
    metadata,
    Column("entry", Position, primary_key=True, autoincrement=False),
    Column("time", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("claim_id", Text, nullable=False),
    Column("claim_digest", Text, nullable=False),
    Column("received", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("profile", Text, nullable=False),
    Column("profile_version", Integer, nullable=False),
    Column("subject_digest", Text, nullable=False),
    Column("score", Float),
    Column("request", Text),
    Index("reconciliations_by_claim", "claim_id", "agent"),
    Index(
        "snapshots",
        "profile",
        "subject_digest",
        "entry",
        sqlite_where=_CERTIFIED,
        postgresql_where=_CERTIFIED,
    ),
    Index("reconciliations_by_request", "request", sqlite_where=_JOINED, postgresql_where=_JOINED),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("entry", BigInteger, nullable=False),
    Column("reviewer", Text),
    Column("reason", Text),
    Column("decided_time", Text),
    Column("decided_entry", BigInteger),
    Index("requests_by_status", "status", "entry"),
    Index("requests_by_agent", "agent", "status"),
)

notices = Table(
    "notices",
    metadata,
    Column("entry", Position, primary_key=True, autoincrement=False),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("due", Text),
    Column("attempts", Integer, nullable=False),
    Column("reached", Text, nullable=False),
    Column("error", Text),
    Index("notices_by_due", "due"),
)
