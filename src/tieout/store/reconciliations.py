"""An index of the claims that were admitted, and what came of each."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, bindparam, func, literal_column, select

from tieout.evidence.kinds.verdict import Status
from tieout.store.direct import Direct, DirectByKeys, DirectInsert
from tieout.store.tables import entries, reconciliations

ClaimKey = tuple[str, str]  # The agent, and its id for the claim.


class Reconciliation(msgspec.Struct, frozen=True, gc=False):
    entry: int
    time: str
    agent: str
    claim_id: str
    claim_digest: str
    received: str
    """When the claim first arrived; an UNVERIFIED one keeps this when it is sent again."""
    status: str
    profile: str
    profile_version: int
    subject_digest: str
    score: float | None
    request: str | None


_TABLE = reconciliations.c
_INSERT = DirectInsert(reconciliations)
_OF_CLAIMS = DirectByKeys(f"select {', '.join(_TABLE.keys())} from reconciliations where claim_id in ({{}})")
_CERTIFIED = _TABLE.status == literal_column("'CERTIFIED'")  # A parameter would miss the partial index.
_SNAPSHOT = Direct(
    select(func.max(_TABLE.entry)).where(
        _CERTIFIED, _TABLE.profile == bindparam("profile"), _TABLE.subject_digest == bindparam("subject")
    )
)


def insert(db: Connection, rows: list[Reconciliation]) -> None:
    _INSERT.each(db, [msgspec.structs.asdict(row) for row in rows])


def latest(db: Connection, claim_ids: Collection[str]) -> dict[ClaimKey, Reconciliation]:
    """The last outcome of every claim that has one of these ids."""
    found = [Reconciliation(*row) for row in _OF_CLAIMS.rows(db, list(claim_ids))]
    return {(row.agent, row.claim_id): row for row in sorted(found, key=lambda row: row.entry)}


def snapshot_entry(db: Connection, profile: str, subject_digest: str) -> int | None:
    """The subject's last CERTIFIED verdict."""
    entry: int | None = _SNAPSHOT.rows(db, profile=profile, subject=subject_digest)[0][0]
    return entry


def of_request(db: Connection, request: str) -> list[int]:
    return list(db.scalars(select(_TABLE.entry).where(_TABLE.request == request).order_by(_TABLE.entry)))


def of_agent(db: Connection, agent: str, before: int | None, limit: int) -> list[Reconciliation]:
    """Newest first."""
    query = (
        select(reconciliations)
        .join(entries, entries.c.position == _TABLE.entry)
        .where(entries.c.agent == agent)
    )
    if before is not None:
        query = query.where(entries.c.position < max(0, min(before, 2**63 - 1)))
    return [
        Reconciliation(*row) for row in db.execute(query.order_by(entries.c.position.desc()).limit(limit))
    ]


def counts(db: Connection, agent: str) -> dict[str, int]:
    query = select(entries.c.status, func.count()).where(entries.c.agent == agent).group_by(entries.c.status)
    found = dict(db.execute(query).all())
    return {status.value: found.get(status, 0) for status in Status if status is not Status.REJECTED}
