"""Every table that holds users' text, and how the text leaves it."""

from collections.abc import Collection, Iterator, Mapping

import msgspec
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, bindparam, select, tuple_

from tieout.store.answers import answers
from tieout.store.conversations import conversations, memories
from tieout.store.entry_index import entry_words, fired_rules
from tieout.store.policy_spaces import policy_spaces
from tieout.store.quoted_texts import quoted_texts
from tieout.store.tables import Position, entries, metadata, notices, reconciliations, requests
from tieout.store.tasks import tasks

#: What stands in place of an erased summary or reason.
ERASED = "(erased)"

#: The database lets an entry change only into the envelope that stands here. It is empty between erasures.
erased_entries = Table(
    "erased_entries",
    metadata,
    Column("entry", Position, primary_key=True, autoincrement=False),
    Column("erasure", BigInteger, nullable=False),
    Column("envelope", LargeBinary, nullable=False),
)

_INDEX = bindparam("index", type_=BigInteger)
_FOR_EACH_ENTRY = (
    entries.update()
    .where(entries.c.position == _INDEX)
    .values(summary=ERASED, envelope=bindparam("remains")),
    entry_words.update().where(entry_words.c.entry == _INDEX).values(conversation=None, words=ERASED),
    fired_rules.delete().where(fired_rules.c.entry == _INDEX),
    quoted_texts.delete().where(quoted_texts.c.entry == _INDEX),
    notices.update().where(notices.c.entry == _INDEX).values(body=ERASED),
    # The claim's id stays, so that the claim cannot be sent again. The digests could confirm a guess.
    reconciliations.update()
    .where(reconciliations.c.entry == _INDEX)
    .values(claim_digest="", subject_digest=""),
)


class _Answer(msgspec.Struct):
    entry: int | None = None


def erase_entries(db: Connection, erasure: int, remains: Mapping[int, bytes]) -> None:
    """`erasure` must be the ledger's newest entry. `remains` has the new envelope of each entry."""
    if not remains:
        return
    listed = [{"entry": index, "erasure": erasure, "envelope": left} for index, left in remains.items()]
    db.execute(erased_entries.insert(), listed)
    db.execute(_FOR_EACH_ENTRY[0], [{"index": index, "remains": left} for index, left in remains.items()])
    db.execute(erased_entries.delete())
    for statement in _FOR_EACH_ENTRY[1:]:
        db.execute(statement, [{"index": index} for index in remains])
    for id, opened, decided in db.execute(select(*requests.c["id", "entry", "decided_entry"])).all():
        if blanked := {
            name: ERASED for name, at in (("summary", opened), ("reason", decided)) if at in remains
        }:
            db.execute(requests.update().where(requests.c.id == id).values(blanked))
    for key, answer in db.execute(select(answers.c.key, answers.c.answer)).all():
        if answer and msgspec.json.decode(answer, type=_Answer).entry in remains:
            db.execute(answers.delete().where(answers.c.key == key))


def not_erased(db: Connection, indexes: Collection[int]) -> list[int]:
    """Those of these entries that still have their content, in their order."""
    erased = set(db.scalars(select(entries.c.position).where(entries.c.summary == ERASED)))
    return sorted(set(indexes) - erased)


def erase_claim_ids(db: Connection, indexes: Collection[int]) -> None:
    for index in indexes:
        db.execute(reconciliations.update().where(reconciliations.c.entry == index).values(claim_id=""))


def erase_tasks(db: Connection, ids: Collection[str]) -> None:
    for task_id in ids:
        db.execute(tasks.delete().where(tasks.c.id == task_id))


def erase_conversation(db: Connection, key: str, state: bytes) -> None:
    """Its plain counts stay, which say in what order calls came. What it has spent is in another table."""
    mine = memories.c.conversation == key
    rows = db.execute(select(memories.c.key, memories.c.value).where(mine)).all()
    if gone := [{"row": row} for row, value in rows if not value.isdigit()]:
        db.execute(memories.delete().where(mine, memories.c.key == bindparam("row")), gone)
    emptied = {"state": state, "version": conversations.c.version + 1, "changed": None}
    db.execute(conversations.update().where(conversations.c.key == key).values(emptied))


def conversation_parts(db: Connection) -> Iterator[tuple[str, bytes]]:
    """Each stored piece of JSON, after the key of its conversation."""
    for table, owner, value in ((conversations, "key", "state"), (memories, "conversation", "value")):
        yield from _in_pages(db, table, owner, value)


def conversations_before(db: Connection, time: str) -> list[str]:
    return list(db.scalars(select(conversations.c.key).where(conversations.c.changed < time)))


def with_content(db: Connection, keys: Collection[str]) -> set[str]:
    """Those of these conversations that have changed since they were last erased."""
    query = select(conversations.c.changed).where(conversations.c.key == bindparam("wanted"))
    return {key for key in keys if db.scalar(query, {"wanted": key})}


def task_documents(db: Connection) -> Iterator[tuple[str, bytes]]:
    return _in_pages(db, tasks, "id", "document")


def spaces(db: Connection) -> set[str]:
    return set(db.scalars(select(policy_spaces.c.space)))


def _in_pages(db: Connection, table: Table, name: str, value: str) -> Iterator[tuple[str, bytes]]:
    """Two columns of every row, in flat memory."""
    key = table.primary_key.columns
    query = select(table.c[name], table.c[value], *key).order_by(*key).limit(500)
    page = db.execute(query).all()
    while page:
        yield from ((row[0], row[1]) for row in page)
        page = db.execute(query.where(tuple_(*key) > tuple_(*page[-1][2:]))).all()
