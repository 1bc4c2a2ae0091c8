"""Finding, among the ledger's rows, what counts against a repeat offender."""

from sqlalchemy import Connection, func, select

from tieout.store.tables import entries

_ROW = entries.c


def candidates(db: Connection, agent: str, since: str) -> list[int]:
    """An agent's denials and LOGGED verdicts since a time, and since its last escalation or reinstatement.

    Newest first. Only the signed entry says whether each is a fault.
    """
    first = db.scalar(
        select(_ROW.position).where(_ROW.time >= since).order_by(_ROW.time, _ROW.position).limit(1)
    )
    recent = (_ROW.agent == agent, _ROW.position >= (first or 0))
    settled = db.scalar(
        select(func.max(_ROW.position)).where(*recent, _ROW.status.in_(["escalated", "reinstated"]))
    )
    query = select(_ROW.position).where(
        *recent, _ROW.position > (settled or -1), _ROW.time >= since, _ROW.status.in_(["deny", "LOGGED"])
    )
    return list(db.scalars(query.order_by(_ROW.position.desc())))


def escalations(db: Connection, agent: str, start: int, end: int | None) -> list[int]:
    """An agent's escalations from entry `start`, and before `end`."""
    query = select(_ROW.position).where(
        _ROW.status == "escalated", _ROW.agent == agent, _ROW.position >= start
    )
    if end is not None:
        query = query.where(_ROW.position < end)
    return list(db.scalars(query.order_by(_ROW.position)))
