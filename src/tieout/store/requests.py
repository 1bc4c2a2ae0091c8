"""The reviewers' queue."""

import msgspec
from sqlalchemy import Connection, select

from tieout.errors import NotFoundError
from tieout.store.ledger import one_line
from tieout.store.tables import requests
from tieout.views.requests import Request, RequestKind, RequestStatus


def id_for(entry: int) -> str:
    return f"r{entry}"


def insert(db: Connection, request: Request) -> None:
    db.execute(requests.insert().values(msgspec.to_builtins(request)))


def update(db: Connection, request: Request) -> None:
    db.execute(requests.update().where(requests.c.id == request.id).values(msgspec.to_builtins(request)))


def get(db: Connection, request_id: str) -> Request:
    row = db.execute(select(requests).where(requests.c.id == one_line(request_id))).first()
    if row is None:
        raise NotFoundError(
            f"no request has the id {request_id!r:.80}; `tieout review list` shows the open ones"
        )
    return msgspec.convert(row, Request, from_attributes=True)


def pending_suspension(db: Connection, agent: str) -> str | None:
    """An agent has at most one such request, which later evidence joins."""
    pending = find(db, status=RequestStatus.PENDING, agent=agent, kind=RequestKind.SUSPENSION)
    return pending[0].id if pending else None


def find(
    db: Connection,
    *,
    status: RequestStatus | None,
    agent: str | None = None,
    kind: RequestKind | None = None,
    after: int | None = None,
    limit: int | None = None,
) -> list[Request]:
    """Oldest first."""
    query = select(requests).order_by(requests.c.entry).limit(limit)
    for column, value in ((requests.c.status, status), (requests.c.agent, agent), (requests.c.kind, kind)):
        if value is not None:
            query = query.where(column == one_line(str(value)))
    if after is not None:
        query = query.where(requests.c.entry > max(-1, min(after, 2**63 - 1)))
    return [msgspec.convert(row, Request, from_attributes=True) for row in db.execute(query)]
