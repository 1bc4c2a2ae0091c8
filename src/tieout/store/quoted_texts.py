"""Where in the ledger each text of a conversation already stands, so that later entries can point to it."""

from collections.abc import Mapping, Sequence

from sqlalchemy import BigInteger, Column, Connection, Index, Table, Text

from tieout.store.direct import DirectByKeys, DirectInsert
from tieout.store.tables import metadata

quoted_texts = Table(
    "quoted_texts",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("entry", BigInteger, nullable=False),
    Column("path", Text, nullable=False),
    Index("quoted_texts_by_entry", "entry"),
)

_GET = DirectByKeys(
    "select key, entry, path from quoted_texts where conversation = :conversation and key in ({})"
)
_INSERT = DirectInsert(quoted_texts)


def get(db: Connection, conversation: str, keys: Sequence[str]) -> dict[str, tuple[int, str]]:
    """The entry that holds each of these texts, and the path within it, by the text's digest."""
    return {key: (entry, path) for key, entry, path in _GET.rows(db, keys, conversation=conversation)}


def insert(db: Connection, conversation: str, entry: int, paths: Mapping[str, str]) -> None:
    same = {"conversation": conversation, "entry": entry}
    _INSERT.each(db, [same | {"key": key, "path": path} for key, path in paths.items()])
