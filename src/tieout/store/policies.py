"""Every policy that the gate has run under, by digest, so that its decisions can be recomputed."""

from sqlalchemy import Column, Connection, LargeBinary, Table, Text, select

from tieout.store.tables import metadata

policies = Table(
    "policies",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("bundle", LargeBinary, nullable=False),
)


def has(db: Connection, digest: str) -> bool:
    return db.execute(select(policies.c.digest).where(policies.c.digest == digest)).first() is not None


def get(db: Connection, digest: str) -> bytes | None:
    return db.execute(select(policies.c.bundle).where(policies.c.digest == digest)).scalar()


def put(db: Connection, digest: str, bundle: bytes) -> None:
    if not has(db, digest):
        db.execute(policies.insert().values(digest=digest, bundle=bundle))
