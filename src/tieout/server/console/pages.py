"""The console's pages and forms."""

import ipaddress
import re
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.responses import Response

from tieout.client import problems
from tieout.documents import json_text, shapes
from tieout.errors import InputError, NotFoundError, NotPermittedError
from tieout.evidence import kinds
from tieout.evidence.kinds.gate import GATE
from tieout.evidence.kinds.review import Choice
from tieout.server import api, reading, routing
from tieout.server.console import charts
from tieout.server.console.visits import SIGN_IN, Pages, Visit, redirect
from tieout.store import reconciliations, requests
from tieout.views.entries import EntryDetail
from tieout.views.requests import RequestStatus
from tieout.workspace import reviewing
from tieout.workspace.access import signing_in
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.ledger import exports

PAGES = Pages()
at = PAGES.at

_PAGE, _RECENT, _POINTS = 50, 10, 24
_FILTERS = ("search", "agent", "kind", "status", "since", "until")
_OWN_ADDRESS = re.compile(r"/(?!/)[\w./?=&%+@:~-]*", re.ASCII)


@at("GET", SIGN_IN)
def sign_in_form(visit: Visit) -> Response:
    if visit.token:
        return redirect(_next(visit))
    return visit.set_cookie(visit.show("sign_in.html", next=_next(visit), error=None), visit.cookie)


@at("POST", SIGN_IN)
def sign_in(visit: Visit) -> Response:
    try:
        cookie = signing_in.sign_in(visit.runtime, visit.fields.get("token", ""), _client(visit))
    except NotPermittedError as error:
        response = visit.show("sign_in.html", 403, next=_next(visit), error=str(error))
        if isinstance(error, signing_in.ThrottledError):
            response.status_code, response.headers["retry-after"] = 429, str(error.seconds)
        return response
    return visit.set_cookie(redirect(_next(visit)), cookie)


@at("POST", "/sign-out")
def sign_out(visit: Visit) -> Response:
    signing_in.sign_out(visit.runtime, visit.cookie)
    return visit.set_cookie(redirect(SIGN_IN), signing_in.new_cookie())


@at("GET", "/")
def queue(visit: Visit) -> Response:
    with visit.runtime.database.reading() as db:
        found = requests.find(db, status=RequestStatus.PENDING, after=visit.number("after"), limit=_PAGE + 1)
    decided = [
        listing
        for status in ("approved", "rejected", "reinstated")
        for listing in visit.workspace.entries(status=status, limit=_RECENT)
    ]
    decided.sort(key=lambda listing: -listing.index)
    return visit.show("queue.html", pending=found[:_PAGE], more=len(found) > _PAGE, decided=decided[:_RECENT])


@at("GET", "/requests/{id}")
def request(visit: Visit, id: str) -> Response:
    return _request_page(visit, id, None)


@at("POST", "/requests/{id}")
def decide(visit: Visit, id: str) -> Response:
    try:
        choice = visit.fields.get("choice")
        if choice not in (Choice.APPROVE, Choice.REJECT):
            raise InputError("choose to approve or to reject")
        reviewing.decide(visit.runtime, id, Choice(choice), visit.reviewer(), visit.fields.get("reason", ""))
    except InputError as error:
        return _request_page(visit, id, error)
    return redirect(f"/requests/{quote(id)}")


@at("GET", "/agents")
def agents(visit: Visit) -> Response:
    later = [agent for agent in visit.workspace.agents() if agent.name > visit.fields.get("after", "")]
    rows = [(agent, visit.workspace.entries(agent=agent.name, limit=1)[0]) for agent in later[:_PAGE]]
    return visit.show("agents.html", rows=rows, more=len(later) > _PAGE)


@at("GET", "/agents/{name}")
def agent(visit: Visit, name: str) -> Response:
    return _agent_page(visit, name, None)


@at("POST", "/agents/{name}")
def reinstate(visit: Visit, name: str) -> Response:
    request, reason = visit.fields.get("request", ""), visit.fields.get("reason", "")
    try:
        api.end_suspension(visit.runtime, name, request, visit.reviewer(), reason)
    except InputError as error:
        return _agent_page(visit, name, error)
    return redirect(f"/agents/{quote(name)}")


@at("GET", "/ledger")
def ledger(visit: Visit) -> Response:
    filters: dict[str, Any] = {name: visit.fields[name] for name in _FILTERS if name in visit.fields}
    found, error = [], None
    try:
        found = visit.workspace.entries(**filters, before=visit.number("before"), limit=_PAGE + 1)
    except InputError as caught:
        error = caught
    return visit.show(
        "ledger.html",
        **_outcome(error),
        listings=found[:_PAGE],
        more=len(found) > _PAGE,
        filters=filters,
        agents=[each.name for each in visit.workspace.agents()],
        kinds=list(kinds.BY_NAME),
        statuses=kinds.STATUSES,
    )


@at("GET", "/ledger/{index}")
def entry(visit: Visit, index: str) -> Response:
    return visit.show("entry.html", **_evidence(visit.workspace.entry(reading.whole_number(index, "entry"))))


@at("GET", "/ledger/{index}/bundle")
def bundle(visit: Visit, index: str) -> Response:
    made = exports.bundle(visit.runtime, reading.whole_number(index, "entry"), None)
    return _download(Response(json_text.dumps_pretty(made)), f"bundle-{made.entry.index}.json")


@at("GET", "/downloads/{name}")
def download(visit: Visit, name: str) -> Response:
    makers = {
        "ledger.jsonl": lambda: routing.stream_lines(exports.ledger_lines(visit.runtime)),
        "trust.json": lambda: Response(json_text.dumps_pretty(visit.workspace.trust())),
        "checkpoint.txt": lambda: Response(visit.workspace.checkpoint()),
    }
    if name not in makers:
        raise NotFoundError(f"there is no such download; {shapes.suggestion(name, makers)}")
    return _download(makers[name](), name)


def _request_page(visit: Visit, id: str, error: InputError | None) -> Response:
    found = visit.workspace.request(id)
    index = found.entry if (chosen := visit.number("entry")) is None else chosen
    if index not in found.entries:
        raise NotFoundError(f"entry {index} is no evidence for request {found.id}")
    return visit.show(
        "request.html",
        **_outcome(error),
        **_evidence(visit.workspace.entry(index)),
        request=found,
        ruling=None if found.decided_entry is None else visit.workspace.entry(found.decided_entry),
    )


def _agent_page(visit: Visit, name: str, error: InputError | None) -> Response:
    with visit.runtime.reading() as view:
        found = view.registry.agent(name)
        rows = reconciliations.of_agent(view.db, name, visit.number("before"), _POINTS + 1)
        counts = reconciliations.counts(view.db, name)
        pending = requests.find(view.db, status=RequestStatus.PENDING, agent=name, limit=_RECENT)
        suspension = found.suspended_by and requests.get(view.db, found.suspended_by)
    return visit.show(
        "agent.html",
        **_outcome(error),
        agent=found,
        suspension=suspension,
        pending=pending,
        counts=counts,
        charts=charts.draw(rows[:_POINTS]),
        older=rows[_POINTS - 1].entry if len(rows) > _POINTS else None,
        history=visit.workspace.entries(agent=name, limit=_RECENT),
    )


def _evidence(detail: EntryDetail) -> dict[str, Any]:
    gate = msgspec.convert(detail.body, RecordedDecision) if detail.kind == GATE.name else None
    return {"entry": detail, "gate": gate}


def _outcome(error: InputError | None) -> dict[str, Any]:
    return {"code": problems.from_error(error).status if error else 200, "error": error and str(error)}


def _download(response: Response, name: str) -> Response:
    response.headers["content-type"] = "application/octet-stream"
    response.headers["content-disposition"] = f'attachment; filename="{name}"'
    return response


def _next(visit: Visit) -> str:
    """Where to go after signing in: never to another site."""
    wanted = visit.fields.get("next", "")
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else "/"


def _client(visit: Visit) -> str:
    """Whom a failed sign-in counts against. One IPv6 machine commonly has a whole /64."""
    try:
        address = ipaddress.ip_address(visit.request.client.host if visit.request.client else "")
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
