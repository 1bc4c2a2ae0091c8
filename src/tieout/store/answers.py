"""What the gate lately answered, by idempotency key, for a client that retries after a lost reply."""

import datetime as dt

from sqlalchemy import Column, Connection, Index, LargeBinary, Table, Text, select

from tieout.store.tables import metadata
from tieout.values import timestamps

_KEPT = dt.timedelta(minutes=15)

answers = Table(
    "answers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("until", Text, nullable=False),
    Column("answer", LargeBinary, nullable=False),
    Index("answers_by_until", "until"),
)


def get(db: Connection, key: str, now: dt.datetime) -> bytes | None:
    query = select(answers.c.answer).where(answers.c.key == key, answers.c.until > timestamps.stamp(now))
    return db.execute(query).scalar()


def put(db: Connection, key: str, answer: bytes, now: dt.datetime) -> None:
    db.execute(answers.delete().where((answers.c.until <= timestamps.stamp(now)) | (answers.c.key == key)))
    db.execute(answers.insert().values(key=key, until=timestamps.stamp(now + _KEPT), answer=answer))
