"""The server's bearer tokens. Of a token's secret only the digest is kept."""

from enum import StrEnum
from typing import Any

import msgspec
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, Text, bindparam, select

from tieout.documents import json_text
from tieout.evidence import entries
from tieout.store.ledger import one_line
from tieout.store.tables import metadata

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("entry", BigInteger, nullable=False),
    Column("terms", LargeBinary, nullable=False),
)


class TokenRole(StrEnum):
    AGENT = "agent"
    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    ADMIN = "admin"


class Token(msgspec.Struct, frozen=True, kw_only=True):
    """Whose a token is and what it allows. This holds no secret."""

    id: str
    name: str
    role: TokenRole
    context: dict[str, Any] = {}
    """For an agent: the `context` of its every action."""
    conversation: str | None = None
    """For an agent: the one conversation that it acts in, or None if it may open any."""
    created: str
    expires: str | None = None
    revoked: str | None = None


_BY_ID = select(tokens.c.terms, tokens.c.digest).where(tokens.c.id == bindparam("id"))


def insert(db: Connection, token: Token, digest: str, entry: int) -> None:
    db.execute(tokens.insert().values(id=token.id, digest=digest, entry=entry, terms=json_text.dumps(token)))


def update(db: Connection, token: Token) -> None:
    db.execute(tokens.update().where(tokens.c.id == token.id).values(terms=json_text.dumps(token)))


def find(db: Connection, token_id: str) -> tuple[Token, str] | None:
    """The token, and the digest of its secret."""
    row = db.execute(_BY_ID, {"id": one_line(token_id)}).first()
    return None if row is None else (entries.decode(row.terms, Token), row.digest)


def every(db: Connection) -> list[Token]:
    """Oldest first."""
    stored = db.scalars(select(tokens.c.terms).order_by(tokens.c.entry))
    return [entries.decode(terms, Token) for terms in stored]
