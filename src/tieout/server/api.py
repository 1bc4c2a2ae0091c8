"""What each route does with the workspace, and which roles may use it. The gate's are in gates.py."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec

from tieout.client import wire
from tieout.client.wire import Input, Page, Paging
from tieout.errors import NotFoundError, NotPermittedError
from tieout.evidence.bundles import Bundle
from tieout.evidence.kinds.review import Choice
from tieout.evidence.trust import Key, TrustFile
from tieout.scoring.profile import Profile
from tieout.server import withholding
from tieout.server.reading import whole_number
from tieout.server.routing import ADMIN, AGENT, READERS, REVIEWER, ApiCall, Operations
from tieout.store import requests as request_rows
from tieout.views.entries import EntryDetail, Listing
from tieout.views.registry import Agent, StoredProfile
from tieout.views.requests import Request, RequestDetail
from tieout.views.verdict import Verdict
from tieout.workspace import reviewing
from tieout.workspace.ledger import exports, search
from tieout.workspace.reconcile import reconciler
from tieout.workspace.reconcile.admission import Expected

T = TypeVar("T")

OPERATIONS = Operations()
route = OPERATIONS.route


@route(wire.CALLER, AGENT, *READERS)
def me(call: ApiCall, _: Input) -> wire.Caller:
    """Show whose token this is."""
    with call.runtime.reading() as view:
        return wire.Caller(call.token, view.registry.origin)


@route(wire.RECONCILE, AGENT, ADMIN)
def reconcile(call: ApiCall, envelope: object) -> Verdict:
    """Check a signed claim against its system of record.

    The body is the DSSE envelope that `tieout sign` prints; any other JSON gets the verdict REJECTED. The
    same claim again gets the same verdict. An agent is not told the record's values.
    """
    return _verdicts(call, [envelope])[0]


@route(wire.RECONCILE_MANY, AGENT, ADMIN)
def reconcile_many(call: ApiCall, batch: wire.Batch) -> wire.Verdicts:
    """Check many signed claims, in one commit."""
    return wire.Verdicts(_verdicts(call, batch.envelopes))


@route(wire.AGENTS, *READERS)
def agents(call: ApiCall, paging: Paging) -> Page[Agent]:
    """List the agents, by name."""
    return _page(call.workspace.agents(), paging, lambda agent: agent.name)


@route(wire.ADD_AGENT, ADMIN)
def add_agent(call: ApiCall, holder: wire.NewHolder) -> Key:
    """Register an agent and its public key."""
    return call.workspace.add_agent(holder.name, public_key=holder.public_key)


@route(wire.AGENT, AGENT, *READERS)
def agent(call: ApiCall, _: Input) -> Agent:
    """Show how an agent stands. An agent may ask only about itself."""
    if call.agent not in (None, call.target):
        raise NotPermittedError(f"the token of {call.agent} shows no other agent")
    return call.workspace.agent(call.target)


@route(wire.REINSTATE, REVIEWER)
def reinstate(call: ApiCall, given: wire.Reinstatement) -> Agent:
    """End an agent's suspension."""
    return reviewing.reinstate(call.runtime, call.target, _reviewer(call, given), given.reason, given.request)


@route(wire.ADD_REVIEWER, ADMIN)
def add_reviewer(call: ApiCall, holder: wire.NewHolder) -> Key:
    """Register a reviewer and their public key."""
    return call.workspace.add_reviewer(holder.name, public_key=holder.public_key)


@route(wire.PROFILES, *READERS)
def profiles(call: ApiCall, paging: Paging) -> Page[StoredProfile]:
    """List the current version of each profile, by name."""
    return _page(call.workspace.profiles(), paging, lambda profile: profile.name)


@route(wire.PUT_PROFILE, ADMIN)
def put_profile(call: ApiCall, given: wire.NewProfile) -> StoredProfile:
    """Store a new version of a profile. The same text again makes none."""
    return call.workspace.put_profile(Profile.parse(given.text, given.file))


@route(wire.PROFILE, *READERS)
def profile(call: ApiCall, which: wire.WhichVersion) -> StoredProfile:
    """Show a version of a profile, by default the current one."""
    return call.workspace.profile(call.target, which.version)


@route(wire.PROFILE_HISTORY, *READERS)
def profile_history(call: ApiCall, paging: Paging) -> Page[StoredProfile]:
    """List a profile's versions, oldest first."""
    return _page(call.workspace.profile_history(call.target), paging, lambda profile: str(profile.version))


@route(wire.REQUESTS, *READERS)
def requests(call: ApiCall, given: wire.RequestFilter) -> Page[Request]:
    """List suspension requests and held actions, oldest first."""
    limit = search.check_limit(given.limit)
    with call.runtime.reading() as view:
        name = given.agent and view.registry.agent(given.agent).name
        found = request_rows.find(view.db, status=given.status, agent=name, after=_index(given), limit=limit)
    return Page(found, str(found[-1].entry) if len(found) == limit else None)


@route(wire.REQUEST, AGENT, *READERS)
def request(call: ApiCall, _: Input) -> RequestDetail:
    """Show a request. An agent sees only its own, without the summary or the reviewer's reason."""
    found = call.workspace.request(call.target)
    if call.agent not in (None, found.agent):
        raise NotPermittedError(f"the token of {call.agent} shows no other agent's request")
    return withholding.request(found) if call.agent else found


@route(wire.APPROVE, REVIEWER)
def approve(call: ApiCall, given: wire.Decided) -> Request:
    """Suspend the agent, or let its held action through once."""
    return reviewing.decide(
        call.runtime, call.target, Choice.APPROVE, _reviewer(call, given), given.reason, given.seen
    )


@route(wire.REJECT, REVIEWER)
def reject(call: ApiCall, given: wire.Decided) -> Request:
    """Keep the agent active and watched, or refuse its held action."""
    return reviewing.decide(
        call.runtime, call.target, Choice.REJECT, _reviewer(call, given), given.reason, given.seen
    )


@route(wire.KEYS, *READERS)
def keys(call: ApiCall, paging: Paging) -> Page[Key]:
    """List the public keys, by holder."""
    return _page(call.workspace.keys(), paging, lambda key: key.id)


@route(wire.ROTATE_KEY, ADMIN)
def rotate_key(call: ApiCall, given: wire.NewKey) -> Key:
    """Give a holder a new key. The old one may sign for 24 hours more."""
    return call.workspace.rotate_key(given.name, public_key=given.public_key, pending=given.pending)


@route(wire.ACTIVATE_KEY, ADMIN)
def activate_key(call: ApiCall, _: Input) -> Key:
    """Put a pending key in use."""
    return call.workspace.activate_key(call.target)


@route(wire.REVOKE_KEY, ADMIN)
def revoke_key(call: ApiCall, given: wire.Revocation) -> Key:
    """End a key at once."""
    return call.workspace.revoke_key(call.target, reason=given.reason)


@route(wire.ENTRIES, *READERS)
def entries(call: ApiCall, given: wire.EntryFilter) -> Page[Listing]:
    """Search the ledger, newest first."""
    filters = msgspec.structs.asdict(given)
    del filters["cursor"]
    found = call.workspace.entries(**filters, before=_index(given))
    return Page(found, str(found[-1].index) if len(found) == given.limit else None)


@route(wire.ENTRY, *READERS)
def entry(call: ApiCall, _: Input) -> EntryDetail:
    """Show an entry with its evidence, which is verified as it is read."""
    return call.workspace.entry(whole_number(call.target, "index"))


@route(wire.BUNDLE, *READERS)
def bundle(call: ApiCall, which: wire.WhichBundle) -> Bundle:
    """Give an entry, by default the newest, with its proof, for `tieout verify`.

    `since`, the text of an earlier checkpoint, adds the proof that the ledger extends it.
    """
    # Not `Workspace.bundle`, which would take `since` for the name of a file on this machine.
    return exports.bundle(call.runtime, which.index, which.since and f"{which.since.strip()}\n")


@route(wire.TRUST, *READERS)
def trust(call: ApiCall, _: Input) -> TrustFile:
    """Give the public keys, for `tieout verify --trust`."""
    return exports.trust_file(call.runtime)


@route(wire.CHECKPOINT, *READERS)
def checkpoint(call: ApiCall, _: Input) -> wire.CheckpointText:
    """Give the ledger's size and root, signed."""
    return wire.CheckpointText(call.workspace.checkpoint())


@route(wire.LEDGER, *READERS)
def export_ledger(call: ApiCall, _: Input) -> Iterator[bytes]:
    """Stream the whole ledger, one entry a line, for `tieout verify`."""
    return exports.ledger_lines(call.runtime)


def _verdicts(call: ApiCall, envelopes: list[object]) -> list[Verdict]:
    objects = [envelope if isinstance(envelope, dict) else None for envelope in envelopes]
    verdicts = reconciler.reconcile_many(call.runtime, objects, Expected(agent=call.agent))
    call.note.outcomes += [("verdict", verdict.status, verdict.entry) for verdict in verdicts]
    return [withholding.verdict(verdict) for verdict in verdicts] if call.agent else verdicts


def _reviewer(call: ApiCall, given: wire.Decided | wire.Reinstatement) -> reviewing.Reviewer:
    if given.signed is None:
        return reviewing.Vouched(call.token.name, "token", call.token.id)
    return reviewing.Presigned(call.token.name, given.signed)


def _index(paging: Paging) -> int | None:
    return None if paging.cursor is None else whole_number(paging.cursor, "cursor")


def _page(items: Sequence[T], paging: Paging, label: Callable[[T], str]) -> Page[T]:
    """Part of a short list from which nothing is ever removed. The cursor is the last item's label."""
    labels = [None, *map(label, items)]
    if paging.cursor not in labels:
        raise NotFoundError(f"cursor: {paging.cursor!r:.80} is not the `next` of a page of this list")
    start = labels.index(paging.cursor)
    end = start + search.check_limit(paging.limit)
    return Page(list(items[start:end]), labels[end] if end < len(items) else None)
