"""What a reviewer needs beside a held call or reply: the words behind a finding, and the approval's fate."""

import datetime as dt
from typing import NamedTuple

from tieout.errors import TieoutError
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.decision import Span
from tieout.server.console.visits import Visit
from tieout.store import entry_index, policy_names
from tieout.values import timestamps
from tieout.views.entries import Listing
from tieout.views.limits import LimitUse
from tieout.views.requests import Request
from tieout.workspace.gate import recompute
from tieout.workspace.gate.approvals import age_of_ruling
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.ledger import indexing

_CONTEXT, _EARLIER, _MOST_COUNTS = 160, 5, 50


class Quotation(NamedTuple):
    """The words that a finding rests on, between those around them."""

    place: str
    before: str
    words: str
    after: str


class Approval(NamedTuple):
    """How long a reviewer's word on a held action lasts, and what came of it."""

    seconds: float | None
    """None if the policy that held the action cannot be read."""
    expires: str | None
    has_expired: bool
    used: Listing | None
    is_superseded: bool
    """The server runs another version of the policy, under which the action would be held anew."""


def quotation(span: Span, action: Action) -> Quotation:
    if span.field == "conversation":
        place, whole = "the conversation", None
    elif span.field.startswith("args."):
        name = span.field.removeprefix("args.")
        place, whole = f"the argument {name}", action.args.get(name)
    else:
        place, whole = "the agent’s words", action.text
    if not isinstance(whole, str) or whole[span.start : span.end] != span.text:
        return Quotation(place, "", span.text, "")
    start, end = max(0, span.start - _CONTEXT), span.end + _CONTEXT
    before, after = whole[start : span.start], whole[span.end : end]
    return Quotation(place, "…" * (start > 0) + before, span.text, after + "…" * (end < len(whole)))


def approval(visit: Visit, request: Request, gate: RecordedDecision) -> Approval:
    runtime = visit.runtime
    indexing.catch_up(runtime)
    with runtime.reading() as view:
        used = entry_index.allowed_by(view.db, request.id)
        age = age_of_ruling(view.db, request, runtime.clock()).total_seconds()
        names = policy_names.by_digest(view.db).get(gate.policy, [])
    served = visit.policies.current()
    running = [served[name] for name in names if name in served]
    same = next((policy for policy in served.values() if policy.digest == gate.policy), None)
    try:
        policy = same or recompute.stored_policy(runtime, gate.policy)
    except TieoutError:
        policy = None
    seconds = policy.approval_seconds if policy else None
    expires = None
    if request.decided_time and seconds is not None:
        expires = timestamps.stamp(timestamps.parse(request.decided_time) + dt.timedelta(seconds=seconds))
    return Approval(seconds, expires, seconds is not None and age > seconds, used, bool(running) and not same)


def limits(visit: Visit, gate: RecordedDecision) -> list[LimitUse]:
    """The present use of those shared limits that objected to the call, and that it would count in."""
    with visit.runtime.database.reading() as db:
        names = policy_names.by_digest(db).get(gate.policy, [])
    fired, gates = {finding.rule for finding in gate.findings}, visit.policies.gates
    uses = (
        use for name in names if name in gates for use in gates[name].limits(name, gate.agent, _MOST_COUNTS)
    )
    return [use for use in uses if use.rule in fired and _counts_in(use, gate.action)]


def _counts_in(use: LimitUse, action: Action) -> bool:
    return use.same is not None and all(
        arguments.ids_at(action.args, path) == (ids if isinstance(ids, list) else [ids])
        for path, ids in use.same.items()
    )


def earlier(visit: Visit, entry: int) -> list[Listing]:
    """What the agent last did in the same conversation, newest first."""
    indexing.catch_up(visit.runtime)
    with visit.runtime.database.reading() as db:
        return entry_index.before_in_conversation(db, entry, _EARLIER)
