"""The call behind each request for an action, for as long as that request can still decide it."""

import json
from collections.abc import Set

from sqlalchemy import Column, Connection, Index, Table, Text, select

from tieout.store.tables import metadata

holds = Table(
    "holds",
    metadata,
    Column("request", Text, primary_key=True),
    Column("call", Text, nullable=False),
    Column("rules", Text, nullable=False),
    Index("holds_by_call", "call"),
)


def insert(db: Connection, request: str, call: str, rules: Set[str]) -> None:
    db.execute(holds.insert().values(request=request, call=call, rules=json.dumps(sorted(rules))))


def of_call(db: Connection, call: str) -> dict[str, set[str]]:
    """From each request about a call to the rules that its reviewer is shown."""
    query = select(holds.c.request, holds.c.rules).where(holds.c.call == call).order_by(holds.c.request)
    return {request: set(json.loads(rules)) for request, rules in db.execute(query)}


def delete(db: Connection, request: str) -> None:
    db.execute(holds.delete().where(holds.c.request == request))
