"""The names under [policies] that each version of a policy has run under. An entry has only the digest."""

from sqlalchemy import Column, Connection, Table, Text, select

from tieout.store.tables import metadata

policy_names = Table(
    "policy_names",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, primary_key=True),
)


def by_digest(db: Connection) -> dict[str, list[str]]:
    """The names of every version that has any, in alphabetical order."""
    found: dict[str, list[str]] = {}
    for digest, name in sorted(db.execute(select(policy_names))):
        found.setdefault(digest, []).append(name)
    return found


def has(db: Connection, digest: str, name: str) -> bool:
    query = select(policy_names).where(policy_names.c.digest == digest, policy_names.c.name == name)
    return db.execute(query).first() is not None


def put(db: Connection, digest: str, name: str) -> None:
    if not has(db, digest, name):
        db.execute(policy_names.insert().values(digest=digest, name=name))
