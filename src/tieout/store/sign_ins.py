"""Who is signed in to the console, and which addresses have failed to. All servers share both."""

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from tieout.store.tables import metadata

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token", Text, nullable=False),
    Column("expires", Text, nullable=False),
)

sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("address", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("time", Text, nullable=False),
)


def insert(db: Connection, digest: str, token_id: str, expires: str) -> None:
    db.execute(sign_ins.insert().values(digest=digest, token=token_id, expires=expires))


def delete(db: Connection, digest: str) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.digest == digest))


def token_id(db: Connection, digest: str, time: str) -> str | None:
    """The token behind a sign-in that has not expired."""
    query = select(sign_ins.c.token).where(sign_ins.c.digest == digest, sign_ins.c.expires > time)
    found: str | None = db.scalar(query)
    return found


def failures(db: Connection, address: str) -> tuple[int, str] | None:
    """How often the address has failed, and when it last did."""
    row = db.execute(select(sign_in_failures).where(sign_in_failures.c.address == address)).first()
    return None if row is None else (row.failures, row.time)


def set_failures(db: Connection, address: str, count: int, time: str) -> None:
    db.execute(sign_in_failures.delete().where(sign_in_failures.c.address == address))
    db.execute(sign_in_failures.insert().values(address=address, failures=count, time=time))


def sweep(db: Connection, time: str, failed_before: str) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.expires <= time))
    db.execute(sign_in_failures.delete().where(sign_in_failures.c.time < failed_before))
