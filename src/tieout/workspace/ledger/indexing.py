"""Reads entries into the index. It runs before each search, so no claim or decision ever waits for it."""

import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from sqlalchemy import Connection

from tieout.documents import files
from tieout.errors import EvidenceError, InputError, TieoutError
from tieout.evidence import claims, entries
from tieout.evidence.dsse import Envelope, from_base64
from tieout.store import entry_index, ledger
from tieout.views import labels
from tieout.views.entries import Listing
from tieout.workspace.runtime import Runtime

_BATCH, _BATCH_BYTES = 500, 8 * files.MIB
_PAUSE_SECONDS, _LAST_BATCH_SECONDS = 30, 2
#: Of a subject, of a call's arguments and of an agent's text, so many characters can be searched.
LONGEST_PART = 4000


class _Finding(msgspec.Struct, frozen=True):
    rule: str
    verdict: str
    message: str = ""
    shadow: bool = False
    unchecked: bool = False


class _Hold(msgspec.Struct, frozen=True):
    request: str


class _Body(msgspec.Struct, frozen=True):
    """The fields that are worth finding, whichever kind of entry has them."""

    agent: str | None = None
    reason: str | None = None
    request: str | None = None
    claim: Envelope | None = None
    claim_id: str | None = None
    subject: Any = None
    task: str | None = None
    ruling: dict[str, Any] = {}
    action: dict[str, Any] = {}
    conversation: str | None = None
    policy: str | None = None
    hold: _Hold | None = None
    findings: list[_Finding] = []


def fold(text: str) -> str:
    """Text as it is stored and searched: without case, and with nothing that a database cannot hold."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    return unicodedata.normalize("NFKC", text).casefold()


def catch_up(runtime: Runtime, should_stop: Callable[[], bool] = lambda: False) -> None:
    """Index every entry that the ledger has at this moment. The write lock is held only to insert."""
    with runtime.database.reading() as db:
        start, goal = entry_index.size(db), ledger.size(db)
    while start < goal and not should_stop():
        with runtime.database.reading() as db:
            words, rules = _next_rows(db, start)
        with runtime.database.writing() as db:
            if entry_index.size(db) == start:  # Or another process was quicker, and what was read is dropped.
                entry_index.insert(db, words, rules)
            start = entry_index.size(db)


def finish(db: Connection) -> None:
    """Index the last few entries while the write lock is held."""
    while (start := entry_index.size(db)) < ledger.size(db):
        entry_index.insert(db, *_next_rows(db, start))


def _next_rows(db: Connection, start: int) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    listings = entry_index.unread(db, start, _BATCH, _BATCH_BYTES)
    stored = entry_index.envelopes(db, start, listings[-1].index)
    read = [(listing, _body(stored[listing.index])) for listing in listings]
    words = [_words_row(listing, body) for listing, body in read]
    return words, [row for listing, body in read for row in _rule_rows(listing, body)]


@contextmanager
def in_background(runtime: Runtime) -> Iterator[None]:
    """Catch up every so often while the block runs, so that a search has little left to read."""
    stopping = threading.Event()

    def follow() -> None:
        while not stopping.is_set():
            with suppress(TieoutError):  # A search meets the same fault, and reports it.
                catch_up(runtime, stopping.is_set)
            stopping.wait(_PAUSE_SECONDS)

    thread = threading.Thread(target=follow, name="tieout-index", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_LAST_BATCH_SECONDS)


def _body(envelope: bytes) -> _Body:
    """An entry that is damaged or erased is still found by its summary, and says so when it is opened."""
    try:
        payload = from_base64(entries.decode(envelope, Envelope).payload)
        return entries.decode(payload, entries.Statement).body(_Body)
    except EvidenceError:
        return _Body()


def _words_row(listing: Listing, body: _Body) -> dict[str, Any]:
    request = body.hold.request if body.hold else body.request
    parts = [listing.agent or body.agent, listing.status, listing.summary, request, *_parts(body)]
    words = (word for part in parts if part for word in fold(_text_of(part)[:LONGEST_PART]).split())
    return {
        "entry": listing.index,
        "request": request,
        "conversation": body.conversation and ledger.one_line(body.conversation),
        "words": " ".join(dict.fromkeys(words)),
    }


def _parts(body: _Body) -> Iterator[object]:
    yield from (body.reason, body.claim_id, body.subject, body.task, body.conversation)
    yield from (body.ruling.get(name) for name in ("request", "reviewer", "reason"))
    yield from (body.action.get(name) for name in ("tool", "args", "text"))
    for finding in body.findings:
        yield from (finding.rule, finding.message)
        yield from (finding.shadow and labels.SHADOW, finding.unchecked and labels.UNCHECKED)
    if body.claim:
        with suppress(EvidenceError, InputError):
            claim = claims.stored(body.claim)
            yield from (claim.id, claim.profile, claim.subject, claim.conversation, claim.sentence)


def _text_of(value: object) -> str:
    """The names and values in JSON data, without the quotes and escapes that nobody would type."""
    if isinstance(value, dict):
        return " ".join(f"{name}={_text_of(item)}" for name, item in value.items())
    return " ".join(map(_text_of, value)) if isinstance(value, list) else str(value)


def _rule_rows(listing: Listing, body: _Body) -> Iterator[dict[str, Any]]:
    """A rule that objects several times to one action counts once, by its strictest finding."""
    strictest = {ledger.one_line(finding.rule): finding for finding in reversed(body.findings)}
    for number, (rule, finding) in enumerate(strictest.items()):
        yield {
            "entry": listing.index,
            "number": number,
            "time": listing.time,
            "policy": body.policy or "",
            "rule": rule,
            "verdict": finding.verdict,
            "shadow": finding.shadow,
            "unchecked": finding.unchecked,
        }
