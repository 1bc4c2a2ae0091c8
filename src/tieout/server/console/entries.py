"""The ledger's pages: search, one entry, and what an auditor downloads."""

from functools import partial
from typing import Any

import msgspec
from starlette.responses import Response

from tieout.documents import json_text, shapes
from tieout.errors import ErasedError, InputError, NotFoundError
from tieout.evidence import kinds, verify_files
from tieout.evidence.bundles import Bundle
from tieout.evidence.kinds.escalation import ESCALATION
from tieout.evidence.kinds.gate import GATE
from tieout.server import reading, routing
from tieout.server.console import held
from tieout.server.console.visits import PAGE, Pages, Visit, outcome
from tieout.store import ledger as ledger_rows
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.gate.repeats import DecisionReader
from tieout.workspace.ledger import audit_pack, exports

PAGES = Pages()
at = PAGES.at

_FILTERS = ("search", "agent", "kind", "status", "since", "until")


@at("GET", "/ledger")
def ledger(visit: Visit) -> Response:
    return _ledger_page(visit)


def _ledger_page(visit: Visit, error: InputError | None = None) -> Response:
    filters: dict[str, Any] = {name: visit.fields[name] for name in _FILTERS if name in visit.fields}
    found = []
    try:
        if error is None:
            found = visit.workspace.entries(**filters, before=visit.number("before"), limit=PAGE + 1)
    except InputError as caught:
        error = caught
    return visit.show(
        "ledger.html",
        **outcome(error),
        listings=found[:PAGE],
        more=len(found) > PAGE,
        filters=filters,
        agents=[each.name for each in visit.workspace.agents()],
        kinds=list(kinds.BY_NAME),
        statuses=kinds.STATUSES,
        command=audit_pack.COMMAND,
    )


@at("GET", "/ledger/{index}")
def entry(visit: Visit, index: str) -> Response:
    return visit.show("entry.html", **evidence_values(visit, reading.whole_number(index, "entry")))


@at("GET", "/ledger/{index}/bundle")
def bundle(visit: Visit, index: str) -> Response:
    made = exports.bundle(visit.runtime, reading.whole_number(index, "entry"), None)
    return _bundle_download(made, f"bundle-{made.entry.index}.json")


@at("POST", "/ledger", again=_ledger_page)
def tied_bundle(visit: Visit) -> Response:
    try:
        # With a line break it is read as a checkpoint's text, and never as the name of a file here.
        earlier = verify_files.read_checkpoint(visit.fields.get("checkpoint", "") + "\n")
        made = exports.bundle(visit.runtime, visit.number("entry"), earlier)
    except InputError as error:
        return _ledger_page(visit, error)
    return _bundle_download(made, "bundle.json")


@at("GET", "/downloads/{name}")
def download(visit: Visit, name: str) -> Response:
    makers = {
        "audit.zip": lambda: routing.stream_lines(audit_pack.pieces(visit.runtime)),
        "ledger.jsonl": lambda: routing.stream_lines(exports.ledger_lines(visit.runtime)),
        "trust.json": lambda: Response(json_text.dumps_pretty(visit.workspace.trust())),
        "checkpoint.txt": lambda: Response(visit.workspace.checkpoint()),
    }
    if name not in makers:
        raise NotFoundError(f"there is no such download; {shapes.suggestion(name, makers)}")
    return _download(makers[name](), name)


def evidence_values(visit: Visit, index: int) -> dict[str, Any]:
    """What the templates of evidence need to show one entry."""
    detail = visit.workspace.entry(index)
    if detail.body is None:
        return {"entry": detail, "gate": None}
    if detail.kind == ESCALATION.name:
        with visit.runtime.database.reading() as db:
            faults = [ledger_rows.listing(db, fault["index"]) for fault in detail.body["faults"]]
        return {"entry": detail, "gate": None, "faults": faults}
    if detail.kind != GATE.name:
        return {"entry": detail, "gate": None}
    with visit.runtime.database.reading() as db:
        try:
            gate = DecisionReader(partial(ledger_rows.get, db)).restored(index, detail.body)
        except ErasedError:  # It is shown without the earlier words that it rested on.
            gate = msgspec.convert(detail.body, RecordedDecision)
    return {
        "entry": detail,
        "gate": gate,
        "findings": [(each, each.span and held.quotation(each.span, gate.action)) for each in gate.findings],
        "earlier": held.earlier(visit, index) if gate.conversation else [],
    }


def _bundle_download(made: Bundle, name: str) -> Response:
    return _download(Response(json_text.dumps_pretty(made)), name)


def _download(response: Response, name: str) -> Response:
    response.headers["content-type"] = "application/octet-stream"
    response.headers["content-disposition"] = f'attachment; filename="{name}"'
    return response
