"""Finding and reading what the ledger holds."""

import datetime as dt
from contextlib import suppress

import msgspec
from sqlalchemy import Connection

from tieout.documents import shapes
from tieout.errors import EvidenceError, InputError, NotFoundError
from tieout.evidence import claims, entries, kinds
from tieout.evidence.entries import Entry
from tieout.evidence.entry_check import check_entry
from tieout.evidence.kinds.erasure import ERASURE, remains_of
from tieout.evidence.kinds.verdict import VERDICT, Evidence
from tieout.store import entry_index, ledger, reconciliations, requests
from tieout.values import timestamps
from tieout.views import labels
from tieout.views.entries import MAX_PAGE, EntryDetail, Listing, Signatory
from tieout.views.requests import Request, RequestDetail, RequestKind
from tieout.workspace import offenders
from tieout.workspace.ledger import indexing
from tieout.workspace.names import MAX_REASON
from tieout.workspace.reconcile import reconciler
from tieout.workspace.runtime import Runtime, View

_LONGEST_SEARCH = 2 * MAX_REASON


def check_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise InputError(f"limit: a page has from 1 to {MAX_PAGE:,} items")
    return limit


def listings(
    runtime: Runtime,
    *,
    agent: str | None,
    kind: str | None,
    status: str | None,
    since: str | dt.datetime | None,
    until: str | dt.datetime | None,
    search: str | None,
    before: int | None,
    limit: int,
) -> list[Listing]:
    """A misspelt filter is refused, because an empty list would read as a clean record."""
    terms = _terms(search or "")
    if terms:
        indexing.catch_up(runtime)
    with runtime.reading() as view:
        return ledger.find(
            view.db,
            agent=agent and view.registry.agent(agent).name,
            kind=kind and _one_of("kind", kind, list(kinds.BY_NAME)),
            status=status and _one_of("status", status, kinds.STATUSES),
            since=None if since is None else timestamps.stamp(timestamps.parse(since, "since")),
            until=None if until is None else timestamps.stamp(timestamps.parse(until, "until")),
            matching=entry_index.holds_all(terms) if terms else None,
            before=before,
            limit=check_limit(limit),
        )


def entry_detail(runtime: Runtime, index: int) -> EntryDetail:
    with runtime.reading() as view:
        entry = ledger.get(view.db, index)
        if entry.is_erased:
            return _erased_detail(view, entry)
        statement = entries.stored_statement(entry)
        is_verdict = kinds.of(statement) is VERDICT
        verdict = reconciler.stored_verdict(view.db, index) if is_verdict else None
    try:
        keys, fault = check_entry(entry, view.registry.trust).keys, None
    except EvidenceError as error:
        keys, fault = [], str(error)
    time = runtime.latest_time(view.head)
    claim = claims.stored(statement.body(Evidence).claim) if is_verdict else None
    return EntryDetail(
        index=index,
        kind=entry.kind,
        time=entry.time,
        fault=fault,
        signatures=[Signatory(key.name, key.role, key.id, key.as_of(time).state) for key in keys],
        body=statement.body(object),
        subject=claim.subject if claim else None,
        verdict=verdict,
        conversation=claim.conversation if claim else None,
        sentence=claim.sentence if claim else None,
    )


def _erased_detail(view: View, entry: Entry) -> EntryDetail:
    """It holds up if a sound erasure names it."""
    erased_by, fault = None, "its content is gone, and no erasure names it"
    with suppress(EvidenceError, NotFoundError):
        index = remains_of(entry).erasure
        checked = check_entry(ledger.get(view.db, index), view.registry.trust)
        erased_by = index if checked.kind is ERASURE and entry.index in checked.body.order.entries else None
    return EntryDetail(
        index=entry.index,
        kind=entry.kind,
        time=entry.time,
        fault=fault if erased_by is None else None,
        signatures=[],
        body=None,
        erased_by=erased_by,
    )


def request_detail(runtime: Runtime, request_id: str) -> RequestDetail:
    with runtime.database.reading() as db:
        request = requests.get(db, request_id)
        return RequestDetail(**msgspec.structs.asdict(request), entries=evidence_of(db, request))


def evidence_of(db: Connection, request: Request) -> list[int]:
    """The entries that a request rests on, oldest first. While it is pending, later ones may join."""
    if request.kind is not RequestKind.SUSPENSION:
        return [request.entry]
    return sorted(
        {request.entry, *reconciliations.of_request(db, request.id), *offenders.evidence(db, request)}
    )


def _terms(search: str) -> list[entry_index.Term]:
    if len(search) > _LONGEST_SEARCH:
        raise InputError(f"search: give at most {_LONGEST_SEARCH:,} characters")
    statuses = {
        str(name): f"{labels.status(name)} {labels.IN_QUEUE.get(name, '')}" for name in kinds.STATUSES
    }
    return [
        entry_index.Term(
            word,
            [name for name, label in statuses.items() if word in label.lower().split()],
            [name for name in kinds.BY_NAME if word in labels.kind(name).lower().split()],
            word in labels.status("pending").lower().split(),
        )
        for word in dict.fromkeys(indexing.fold(search).split())
    ]


def _one_of(name: str, value: str, choices: list[str]) -> str:
    known = [str(choice) for choice in choices]
    for spelling in (value, value.upper(), value.lower()):
        if spelling in known:
            return spelling
    raise InputError(f"{name}: {value!r:.60} is not known; {shapes.suggestion(value, known)}")
