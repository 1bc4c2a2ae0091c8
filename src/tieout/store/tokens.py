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


class KnownTokens:
    """Tokens as they were read at one point of the ledger. Safe to share between threads.

    A token changes only together with a new entry, and an entry's hash fixes all that came before it. So
    what was read is still so for as long as the ledger ends in the same hash.
    """

    def __init__(self) -> None:
        self._known: tuple[str, dict[str, tuple[Token, str]]] = ("", {})

    def find(self, db: Connection, last_hash: str, token_id: str) -> tuple[Token, str] | None:
        """As `find`. `last_hash` is the ledger's, as `db` sees it."""
        read_at, by_id = self._known
        if read_at != last_hash:
            _, by_id = self._known = last_hash, {}
        if token_id not in by_id and (found := find(db, token_id)):
            by_id[token_id] = found
        return by_id.get(token_id)

    def keep(self, before: str, after: str) -> None:
        """Say that the entries between these two hashes have changed no token."""
        read_at, by_id = self._known
        if read_at == before:
            self._known = after, by_id


def entry_of(db: Connection, token_id: str) -> int:
    """The ledger entry that added a token."""
    entry: int = db.execute(select(tokens.c.entry).where(tokens.c.id == token_id)).scalar_one()
    return entry


def every(db: Connection) -> list[Token]:
    """Oldest first."""
    stored = db.scalars(select(tokens.c.terms).order_by(tokens.c.entry))
    return [entries.decode(terms, Token) for terms in stored]
