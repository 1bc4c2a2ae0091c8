"""What the gate lately answered, by idempotency key, for a client that retries after a lost reply."""

import datetime as dt

from sqlalchemy import Column, Connection, Index, LargeBinary, Table, Text, text

from tieout.store.direct import Direct
from tieout.store.tables import metadata
from tieout.values import timestamps

_KEPT = dt.timedelta(minutes=15)
_TO_THE_SECOND = len("2026-01-01T00:00:00")

answers = Table(
    "answers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("until", Text, nullable=False),
    Column("answer", LargeBinary, nullable=False),
    Index("answers_by_until", "until"),
)

_GET = Direct(text("select answer from answers where key = :key and until > :now"))
_EXPIRE = Direct(text("delete from answers where until <= :now"))
_PUT = Direct(
    text(
        "insert into answers (key, until, answer) values (:key, :until, :answer) "
        "on conflict (key) do update set until = excluded.until, answer = excluded.answer"
    )
)


def get(db: Connection, key: str, now: dt.datetime) -> bytes | None:
    return next((answer for (answer,) in _GET.rows(db, key=key, now=timestamps.stamp(now))), None)


def put(db: Connection, key: str, answer: bytes, now: dt.datetime) -> None:
    """Also removes the answers that have expired, though each connection does so only once a second."""
    time = timestamps.stamp(now)
    if db.info.get("answers expired") != time[:_TO_THE_SECOND]:
        db.info["answers expired"] = time[:_TO_THE_SECOND]
        _EXPIRE.each(db, [{"now": time}])
    _PUT.each(db, [{"key": key, "until": timestamps.stamp(now + _KEPT), "answer": answer}])
