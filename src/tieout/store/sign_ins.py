"""Who is signed in to the console, and which addresses have failed to. All servers share both."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, select

from tieout.store.tables import metadata

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token", Text, nullable=False),
    Column("expires", Text, nullable=False),
    # The ledger's latest entry when the sign-in began.
    Column("entry", BigInteger, nullable=False, server_default="0"),
)

sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("address", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("time", Text, nullable=False),
)


class SignIn(NamedTuple):
    token: str
    expires: str
    entry: int


def insert(db: Connection, digest: str, token_id: str, expires: str, entry: int) -> None:
    db.execute(sign_ins.insert().values(digest=digest, token=token_id, expires=expires, entry=entry))


def delete(db: Connection, digest: str) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.digest == digest))


def find(db: Connection, digest: str) -> SignIn | None:
    row = db.execute(select(*sign_ins.c[SignIn._fields]).where(sign_ins.c.digest == digest)).first()
    return None if row is None else SignIn(*row)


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
