"""What is read out of each entry for search and for counts, which the signed envelope does not allow.

Every row belongs to one entry, named in `entry`, and none is evidence. `entry_words` has one row for each
entry up to `size`, so an entry is forgotten by blanking that row and deleting its `fired_rules`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    Table,
    Text,
    and_,
    case,
    func,
    or_,
    select,
)

from tieout.store import ledger
from tieout.store.direct import DirectInsert
from tieout.store.tables import Position, entries, metadata, requests
from tieout.views.entries import Listing
from tieout.views.requests import RequestStatus

entry_words = Table(
    "entry_words",
    metadata,
    Column("entry", Position, primary_key=True, autoincrement=False),
    Column("request", Text),
    Column("conversation", Text),
    Column("words", Text, nullable=False),
    Index("entry_words_by_request", "request"),
    Index("entry_words_by_conversation", "conversation", "entry"),
)

fired_rules = Table(
    "fired_rules",
    metadata,
    Column("entry", Position, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("time", "policy", "rule", "verdict")),
    *(Column(name, Boolean, nullable=False) for name in ("shadow", "unchecked")),
    Index("fired_rules_by_time", "time"),
)

_ADD_WORDS, _ADD_RULES = DirectInsert(entry_words), DirectInsert(fired_rules)
_LISTED = ledger.LISTED.join(entry_words, entry_words.c.entry == entries.c.position)


class Term(NamedTuple):
    """One word of a search, with the statuses and kinds whose labels hold it."""

    word: str
    statuses: Sequence[str]
    kinds: Sequence[str]
    means_pending: bool


class RuleCount(NamedTuple):
    """In how many decisions a rule fired, and to what effect. `policy` is a digest."""

    policy: str
    rule: str
    denied: int
    held: int
    shadow: int
    unchecked: int
    last_time: str


def size(db: Connection) -> int:
    """How many entries, from the first, have been read."""
    last: int | None = db.scalar(select(func.max(entry_words.c.entry)))
    return 0 if last is None else last + 1


def unread(db: Connection, start: int, most_entries: int, most_bytes: int) -> list[Listing]:
    """The entries from `start` that fit both limits, and at least one if there is any."""
    query = (
        ledger.LISTED.add_columns(func.length(entries.c.envelope))
        .where(entries.c.position >= start)
        .order_by(entries.c.position)
        .limit(most_entries)
    )
    found: list[Listing] = []
    for *listed, length in db.execute(query).all():
        most_bytes -= length or 0
        if found and most_bytes < 0:
            break
        found.append(Listing(*listed))
    return found


def envelopes(db: Connection, first: int, last: int) -> dict[int, bytes]:
    """As they are stored, so that a damaged one spoils no other."""
    query = select(entries.c.position, entries.c.envelope).where(entries.c.position.between(first, last))
    return dict(db.execute(query).all())


def insert(db: Connection, words: list[dict[str, Any]], rules: list[dict[str, Any]]) -> None:
    _ADD_WORDS.each(db, words)
    _ADD_RULES.each(db, rules)


def holds_all(terms: Sequence[Term]) -> ColumnElement[bool]:
    """A condition on `entries`."""
    pending = select(requests.c.entry).where(requests.c.status == RequestStatus.PENDING.value)
    conditions = [
        or_(
            entry_words.c.words.contains(term.word, autoescape=True),
            *([entries.c.status.in_(term.statuses)] if term.statuses else []),
            *([entries.c.kind.in_(term.kinds)] if term.kinds else []),
            *([entries.c.position.in_(pending)] if term.means_pending else []),
        )
        for term in terms
    ]
    # SQLite refuses a chain of some hundred conditions, and a pasted reason has that many words.
    groups = [and_(*conditions[start : start + 40]).is_(True) for start in range(0, len(conditions), 40)]
    return select(1).where(entry_words.c.entry == entries.c.position, *groups).correlate(entries).exists()


def allowed_by(db: Connection, request: str) -> Listing | None:
    """The decision that used up a request's approval."""
    query = _LISTED.where(entry_words.c.request == request, entries.c.status == "allow")
    found = db.execute(query.limit(1)).first()
    return None if found is None else Listing(*found)


def before_in_conversation(db: Connection, entry: int, limit: int) -> list[Listing]:
    """The same agent's earlier decisions in the conversation of `entry`, newest first."""
    its = db.execute(
        _LISTED.with_only_columns(entries.c.agent, entry_words.c.conversation).where(
            entries.c.position == entry
        )
    ).first()
    if its is None or its.conversation is None:
        return []
    query = _LISTED.where(
        entry_words.c.conversation == its.conversation,
        entries.c.agent == its.agent,
        entry_words.c.entry < entry,
    )
    return [Listing(*row) for row in db.execute(query.order_by(entry_words.c.entry.desc()).limit(limit))]


def rule_counts(db: Connection, since: str) -> list[RuleCount]:
    """For each version of a policy and each of its rules that fired at `since` or later."""
    rows = fired_rules.c
    counted = ~rows.shadow & ~rows.unchecked
    effects = [
        counted & (rows.verdict == "deny"),
        counted & (rows.verdict != "deny"),
        rows.shadow,
        ~rows.shadow & rows.unchecked,
    ]
    sums = [func.count(case((effect, 1))) for effect in effects]
    query = select(rows.policy, rows.rule, *sums, func.max(rows.time)).where(rows.time >= since)
    return [RuleCount._make(row) for row in db.execute(query.group_by(rows.policy, rows.rule))]
