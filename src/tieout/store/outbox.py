"""Notices to reviewers, kept until every target has had them."""

import msgspec
from sqlalchemy import Connection, select

from tieout.store.tables import notices


class Notice(msgspec.Struct, frozen=True):
    entry: int
    """The ledger entry that it tells of."""
    title: str
    body: str
    due: str | None
    """When to try next; None once it is delivered."""
    attempts: int = 0
    reached: str = ""
    """Digests of the targets that have it, with spaces between."""
    error: str | None = None


def insert(db: Connection, notice: Notice) -> None:
    db.execute(notices.insert().values(msgspec.structs.asdict(notice)))


def update(db: Connection, notice: Notice) -> None:
    """Its text is never written back, because an erasure may have removed that since it was read."""
    delivery = {name: getattr(notice, name) for name in ("due", "attempts", "reached", "error")}
    db.execute(notices.update().where(notices.c.entry == notice.entry).values(delivery))


def get(db: Connection, entry: int) -> Notice:
    return Notice(*db.execute(select(notices).where(notices.c.entry == entry)).one())


def waiting(db: Connection) -> list[Notice]:
    query = select(notices).where(notices.c.due.is_not(None)).order_by(notices.c.entry)
    return [Notice(*row) for row in db.execute(query)]
