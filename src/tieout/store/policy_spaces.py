"""The space in which each policy's conversations and limits are kept, by what the policy is known as."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Column, Connection, Table, Text, select

from tieout.store.tables import metadata

policy_spaces = Table(
    "policy_spaces",
    metadata,
    Column("known_as", Text, primary_key=True),
    Column("space", Text, nullable=False),
    Column("name", Text, nullable=False),
)


class Claim(NamedTuple):
    space: str
    name: str
    """The name under [policies] that the policy had when it was last opened, or empty."""


def get(db: Connection, known_as: Sequence[str]) -> dict[str, Claim]:
    query = select(policy_spaces).where(policy_spaces.c.known_as.in_(known_as))
    return {known: Claim(space, name) for known, space, name in db.execute(query)}


def put(db: Connection, claims: Mapping[str, Claim]) -> None:
    db.execute(policy_spaces.delete().where(policy_spaces.c.known_as.in_(claims)))
    db.execute(
        policy_spaces.insert(), [{"known_as": known} | claim._asdict() for known, claim in claims.items()]
    )
