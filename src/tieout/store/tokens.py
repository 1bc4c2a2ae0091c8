"""The server's bearer tokens. Of a token's secret only the digest is kept."""

from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, Text, bindparam, select

from tieout.documents import json_text
from tieout.evidence import entries
from tieout.evidence.kinds.token import Token
from tieout.store.direct import Direct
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


_BY_ID = Direct(select(tokens.c.terms, tokens.c.digest).where(tokens.c.id == bindparam("id")))


def insert(db: Connection, token: Token, digest: str, entry: int) -> None:
    db.execute(tokens.insert().values(id=token.id, digest=digest, entry=entry, terms=json_text.dumps(token)))


def update(db: Connection, token: Token) -> None:
    db.execute(tokens.update().where(tokens.c.id == token.id).values(terms=json_text.dumps(token)))


def find(db: Connection, token_id: str) -> tuple[Token, str] | None:
    """The token, and the digest of its secret."""
    found = _BY_ID.rows(db, id=one_line(token_id))
    return next(((entries.decode(terms, Token), digest) for terms, digest in found), None)


def entry_of(db: Connection, token_id: str) -> int:
    """The ledger entry that added a token."""
    entry: int = db.execute(select(tokens.c.entry).where(tokens.c.id == token_id)).scalar_one()
    return entry


def every(db: Connection) -> list[Token]:
    """Oldest first."""
    stored = db.scalars(select(tokens.c.terms).order_by(tokens.c.entry))
    return [entries.decode(terms, Token) for terms in stored]
