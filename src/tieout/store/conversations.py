"""What each conversation of the gate has come to."""

from sqlalchemy import Column, Connection, LargeBinary, Table, Text, bindparam, select

from tieout.store.tables import metadata

conversations = Table(
    "conversations",
    metadata,
    Column("key", Text, primary_key=True),
    Column("state", LargeBinary, nullable=False),
)

_GET = select(conversations.c.state).where(conversations.c.key == bindparam("wanted"))
_UPDATE = conversations.update().where(conversations.c.key == bindparam("wanted"))
_INSERT = conversations.insert()


def get(db: Connection, key: str) -> bytes | None:
    return db.execute(_GET, {"wanted": key}).scalar()


def put(db: Connection, key: str, state: bytes) -> None:
    if not db.execute(_UPDATE, {"wanted": key, "state": state}).rowcount:
        db.execute(_INSERT, {"key": key, "state": state})
