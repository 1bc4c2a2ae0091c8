"""The ledger's rows: appending, reading, searching, and the tree's hashes for proofs."""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from tieout.errors import EvidenceError, NotFoundError
from tieout.evidence import merkle
from tieout.evidence.dsse import Envelope
from tieout.evidence.entries import NO_PREVIOUS, Entry, decode
from tieout.store.direct import Direct, DirectInsert
from tieout.store.tables import entries, workspace
from tieout.views.entries import Listing

_HASH = 32
_LONGEST_SUMMARY = 300
_MAX_INDEX = 2**63 - 1


class Head(msgspec.Struct, frozen=True, gc=False):
    """Where the ledger stands. Nothing in the workspace changes without changing `size`."""

    size: int
    last_hash: str
    latest_time: str
    """The greatest time of any entry, which a clock set back does not lower."""
    registry_version: int


_LAST = select(func.max(entries.c.position)).scalar_subquery()
_HEAD = Direct(
    select(
        _LAST,
        select(entries.c.subtrees).where(entries.c.position == _LAST.correlate(None)).scalar_subquery(),
        select(func.max(entries.c.time)).scalar_subquery(),
        workspace.c.registry_version,
    )
)
_INSERT = DirectInsert(entries)
_WHOLE = select(*entries.c["position", "kind", "time", "previous", "digest", "envelope"])
_AT = Direct(_WHOLE.where(entries.c.position == bindparam("index")))
LISTED = select(*entries.c["position", "kind", "time", "agent", "status", "summary"])


def head(db: Connection) -> Head:
    [(position, subtrees, latest_time, registry_version)] = _HEAD.rows(db)
    if position is None:
        return Head(0, NO_PREVIOUS, "", registry_version)
    return Head(position + 1, subtrees[:_HASH].hex(), latest_time, registry_version)


def size(db: Connection) -> int:
    """As `head` has it, but read through no index."""
    last = db.scalar(select(entries.c.position).order_by(entries.c.position.desc()).limit(1))
    return 0 if last is None else int(last) + 1


def row(
    entry: Entry, envelope: bytes, subtrees: list[bytes], agent: str | None, status: str | None, summary: str
) -> dict[str, Any]:
    return {
        "position": entry.index,
        "kind": entry.kind,
        "time": entry.time,
        "agent": agent,
        "status": status,
        "summary": one_line(summary),
        "previous": entry.previous,
        "digest": entry.digest,
        "subtrees": b"".join(subtrees),
        "envelope": envelope,
    }


def one_line(text: str) -> str:
    """Short, and without NUL or half a surrogate pair, which a database's text cannot hold."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text[: _LONGEST_SUMMARY + 1])
    return text if len(text) <= _LONGEST_SUMMARY else f"{text[: _LONGEST_SUMMARY - 3]}..."


def insert(db: Connection, rows: list[dict[str, Any]]) -> None:
    _INSERT.each(db, rows)


def get(db: Connection, index: int) -> Entry:
    found = _AT.rows(db, index=index) if 0 <= index < _MAX_INDEX else []
    if not found:
        raise NotFoundError(f"the ledger has no entry {index}")
    return _entry(*found[0])


def between(db: Connection, start: int, end: int) -> list[Entry]:
    query = _WHOLE.where(entries.c.position >= start, entries.c.position < end).order_by(entries.c.position)
    return [_entry(*found) for found in db.execute(query)]


def _entry(index: int, kind: str, time: str, previous: str, digest: str, envelope: bytes) -> Entry:
    return Entry(index, kind, time, previous, digest, decode(envelope, Envelope))


def has_reached(db: Connection, time: str, *, after: int) -> bool:
    """Whether any entry after this one is of this time or later."""
    query = select(entries.c.position).where(entries.c.time >= time, entries.c.position > after)
    return db.execute(query.limit(1)).first() is not None


def time_span(db: Connection, *, after: int) -> list[str]:
    """The earliest and the latest time among the entries after this one, or nothing if there are none."""
    later = select(entries.c.time).where(entries.c.position > after).subquery()
    return [time for time in db.execute(select(func.min(later.c.time), func.max(later.c.time))).one() if time]


def span_hashes(db: Connection, spans: Iterable[merkle.Span]) -> list[bytes]:
    """Reads a number of rows logarithmic in the ledger's size."""
    spans = list(spans)
    wanted = {subtree for span in spans for subtree in merkle.subtrees(span)}
    query = select(entries.c.position, entries.c.subtrees).where(
        entries.c.position.in_({last for _, last in wanted})
    )
    rows: dict[int, bytes] = dict(db.execute(query).all())
    if missing := {last for _, last in wanted} - rows.keys():
        raise EvidenceError(f"entry {min(missing)} is missing from the database; restore it from a backup")
    stored = {(height, last): rows[last][height * _HASH : (height + 1) * _HASH] for height, last in wanted}
    return [merkle.span_hash(span, stored) for span in spans]


def frontier(db: Connection, size: int) -> merkle.Frontier:
    spans = [(last + 1 - (1 << height), last + 1) for height, last in merkle.subtrees((0, size))]
    return merkle.Frontier(size, span_hashes(db, spans))


def listing(db: Connection, index: int) -> Listing:
    """The line about an entry that is known to exist."""
    return Listing(*db.execute(LISTED.where(entries.c.position == index)).one())


def find(
    db: Connection,
    *,
    agent: str | None,
    kind: str | None,
    status: str | None,
    since: str | None,
    until: str | None,
    matching: ColumnElement[bool] | None,
    before: int | None,
    limit: int,
) -> list[Listing]:
    """Newest first."""
    query = LISTED
    for column, value in ((entries.c.agent, agent), (entries.c.kind, kind), (entries.c.status, status)):
        if value is not None:
            query = query.where(column == one_line(value))
    if since is not None:
        query = query.where(entries.c.time >= since)
    if until is not None:
        query = query.where(entries.c.time < until)
    if before is not None:
        query = query.where(entries.c.position < max(0, min(before, _MAX_INDEX)))
    if matching is not None:
        query = query.where(matching)
    return [Listing(*found) for found in db.execute(query.order_by(entries.c.position.desc()).limit(limit))]
