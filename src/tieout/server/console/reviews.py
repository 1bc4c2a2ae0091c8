"""The pages on which a reviewer decides: the queue, a request, and an agent."""

from urllib.parse import quote

from starlette.responses import Response

from tieout.errors import ConflictError, InputError, NotFoundError
from tieout.evidence.kinds.review import Choice
from tieout.server.console import charts, held
from tieout.server.console.entries import evidence_values
from tieout.server.console.visits import PAGE, Pages, Visit, outcome, redirect
from tieout.store import ledger, reconciliations, requests
from tieout.views.requests import Request, RequestKind, RequestStatus
from tieout.workspace import reviewing
from tieout.workspace.ledger import evidence, search
from tieout.workspace.names import check_reason

PAGES = Pages()
at = PAGES.at

_RECENT, _POINTS, _EXHIBITS, _FULLEST = 10, 24, 5, 5


@at("GET", "/")
def queue(visit: Visit) -> Response:
    after = visit.number("after")
    with visit.runtime.database.reading() as db:
        found = requests.find(db, status=RequestStatus.PENDING, after=after, limit=PAGE + 1)
    if after is not None and not found:
        return redirect("/")
    decided = [
        listing
        for status in ("approved", "rejected", "reinstated")
        for listing in visit.workspace.entries(status=status, limit=_RECENT)
    ]
    decided.sort(key=lambda listing: -listing.index)
    pending = _with_sizes(visit, found[:PAGE])
    return visit.show("queue.html", pending=pending, more=len(found) > PAGE, decided=decided[:_RECENT])


def request_page(visit: Visit, id: str, error: InputError | None = None) -> Response:
    found = visit.workspace.request(id)
    exhibits = evidence.worst_first(visit.runtime, found.entries)
    order = [exhibit.entry for exhibit in exhibits]
    index = order[0] if (chosen := visit.number("entry")) is None else chosen
    if index not in order:
        raise NotFoundError(f"entry {index} is no evidence for request {found.id}")
    values = evidence_values(visit, index)
    start = order.index(index) // _EXHIBITS * _EXHIBITS
    shown = exhibits[start : start + _EXHIBITS]
    with visit.runtime.database.reading() as db:
        opening = ledger.listing(db, found.entry)
        listings = {each.entry: ledger.listing(db, each.entry) for each in shown}
    is_action = found.kind is RequestKind.ACTION and values["gate"] is not None  # Or it was erased.
    return visit.show(
        "request.html",
        **outcome(error),
        **values,
        request=found,
        exhibits=exhibits,
        shown=shown,
        furthest=max(exhibits, key=lambda each: each.largest_error),
        start=start,
        opening=opening,
        listings=listings,
        seen=visit.number("seen"),
        agent=visit.workspace.agent(found.agent),
        approval=held.approval(visit, found, values["gate"]) if is_action else None,
        limits=held.limits(visit, values["gate"]) if is_action else [],
        ruling=None if found.decided_entry is None else visit.workspace.entry(found.decided_entry),
    )


at("GET", "/requests/{id}")(request_page)


@at("POST", "/requests/{id}", again=request_page)
def decide(visit: Visit, id: str) -> Response:
    choice, reason = visit.fields.get("choice"), visit.fields.get("reason", "")
    try:
        if choice not in (Choice.APPROVE, Choice.REJECT):
            raise InputError("choose to approve or to reject")
        reviewer, seen = visit.reviewer(), visit.number("seen")
        if seen is None:  # A form without this field vouches only for the request's first entry.
            seen = visit.workspace.request(id).entry
        reviewing.decide(visit.runtime, id, Choice(choice), reviewer, reason, seen)
    except InputError as error:
        if not (
            isinstance(error, ConflictError) and _is_repeat(visit, visit.workspace.request(id).decided_entry)
        ):
            return request_page(visit, id, error)
    return redirect(f"/requests/{quote(id)}")


@at("GET", "/agents")
def agents(visit: Visit) -> Response:
    later = [agent for agent in visit.workspace.agents() if agent.name > visit.fields.get("after", "")]
    if "after" in visit.fields and not later:
        return redirect("/agents")
    rows = [(agent, visit.workspace.entries(agent=agent.name, limit=1)[0]) for agent in later[:PAGE]]
    return visit.show("agents.html", rows=rows, more=len(later) > PAGE)


def agent_page(visit: Visit, name: str, error: InputError | None = None) -> Response:
    with visit.runtime.reading() as view:
        found = view.registry.agent(name)
        rows = reconciliations.of_agent(view.db, name, visit.number("before"), _POINTS + 1)
        counts = reconciliations.counts(view.db, name)
        pending = requests.find(view.db, status=RequestStatus.PENDING, agent=name, limit=_RECENT)
        suspension = found.suspended_by and requests.get(view.db, found.suspended_by)
    return visit.show(
        "agent.html",
        **outcome(error),
        agent=found,
        suspension=suspension,
        pending=_with_sizes(visit, pending),
        counts=counts,
        limits=visit.policies.limits(name, _FULLEST),
        charts=charts.draw(rows[:_POINTS]),
        older=rows[_POINTS - 1].entry if len(rows) > _POINTS else None,
        history=visit.workspace.entries(agent=name, limit=_RECENT),
    )


at("GET", "/agents/{name}")(agent_page)


@at("POST", "/agents/{name}", again=agent_page)
def reinstate(visit: Visit, name: str) -> Response:
    request, reason = visit.fields.get("request", ""), visit.fields.get("reason", "")
    try:
        reviewing.reinstate(visit.runtime, name, visit.reviewer(), reason, request)
    except InputError as error:
        if not isinstance(error, ConflictError):
            return agent_page(visit, name, error)
        latest = visit.workspace.entries(agent=name, status="reinstated", limit=1)
        if not (latest and _is_repeat(visit, latest[0].index, request)):
            return agent_page(visit, name, error)
    return redirect(f"/agents/{quote(name)}")


def _is_repeat(visit: Visit, entry: int | None, request: str | None = None) -> bool:
    """Whether the ruling in `entry` is the one that this form asks for, as after a double click."""
    if entry is None or (body := visit.workspace.entry(entry).body) is None:
        return False
    ruling = body["ruling"]
    asked = {
        "request": request or ruling["request"],
        "reviewer": visit.reviewer().name,
        "choice": visit.fields.get("choice", Choice.REINSTATE),
        "reason": check_reason(visit.fields.get("reason", "")),
    }
    return all(ruling[name] == value for name, value in asked.items())


def _with_sizes(visit: Visit, pending: list[Request]) -> list[tuple[Request, int, bool]]:
    """Each request, how many entries it rests on, and whether all of those are wrong claims."""
    with visit.runtime.database.reading() as db:
        sizes = [len(search.evidence_of(db, request)) for request in pending]
        return [
            (request, size, size == len(reconciliations.of_request(db, request.id)))
            for request, size in zip(pending, sizes, strict=True)
        ]
