"""A person's decisions. Nothing else suspends or reinstates an agent."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from tieout.errors import ConflictError, EvidenceError, InputError, NotPermittedError
from tieout.evidence import signing
from tieout.evidence.dsse import Envelope
from tieout.evidence.keys import Signer
from tieout.evidence.kinds.review import REVIEW, Choice, Review, Ruling, open_signed
from tieout.evidence.trust import Role
from tieout.store import registry, requests
from tieout.views.registry import Agent
from tieout.views.requests import Request, RequestKind, RequestStatus
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.ledger.search import evidence_of
from tieout.workspace.names import check_reason
from tieout.workspace.runtime import Runtime


class Vouched(msgspec.Struct, frozen=True):
    """A reviewer whom the server has authenticated, and for whom the workspace's keys sign."""

    name: str
    method: Literal["token", "console"]
    credential: str


class Presigned(msgspec.Struct, frozen=True):
    """A ruling that the reviewer signed elsewhere. It must be the very one that is asked for."""

    name: str
    envelope: Envelope


Reviewer = Signer | Vouched | Presigned


class UnseenEvidenceError(ConflictError):
    """Evidence joined a request after its reviewer looked."""


def decide(
    runtime: Runtime,
    request_id: str,
    choice: Choice,
    reviewer: Reviewer,
    reason: str,
    seen: int | None = None,
) -> Request:
    """Approve or reject a pending request. Of two reviewers at once, the second gets a ConflictError.

    `seen` is the newest entry of the evidence that the reviewer saw. If more has joined, nothing is decided.
    """
    with runtime.recording() as recording:
        request = requests.get(recording.db, request_id)
        review = _review(recording, request.id, request.agent, choice, reviewer, reason, seen)
        if request.status is not RequestStatus.PENDING:
            raise ConflictError(f"request {request.id} was already {request.status} by {request.reviewer}")
        if seen is not None:
            _check_all_seen(request.id, evidence_of(recording.db, request), seen)
        approved = choice is Choice.APPROVE
        status = RequestStatus.APPROVED if approved else RequestStatus.REJECTED
        if request.kind is RequestKind.SUSPENSION:
            outcome = (
                f"{request.agent} is suspended"
                if approved
                else f"{request.agent} stays active, and is watched"
            )
            registry.set_standing(
                recording.db,
                request.agent,
                watched=not approved,
                suspended_by=request.id if approved else None,
            )
        else:
            outcome = f"{request.agent} {'may' if approved else 'may not'} act"
        entry = _record(recording, review, status, f"request {request.id} {status}: {outcome}")
        decided = replace(
            request,
            status=status,
            reviewer=review.ruling.reviewer,
            reason=review.ruling.reason,
            decided_time=recording.time,
            decided_entry=entry,
        )
        requests.update(recording.db, decided)
    return decided


def reinstate(runtime: Runtime, name: str, reviewer: Reviewer, reason: str, seen: str | None = None) -> Agent:
    """`seen` is the request whose suspension the reviewer saw. A suspension by another one is not ended."""
    with runtime.recording() as recording:
        agent = recording.registry.agent(name)
        if agent.suspended_by is None:
            raise ConflictError(f"{name} is not suspended")
        if seen not in (None, agent.suspended_by):
            raise ConflictError(
                f"{name} is now suspended by request {agent.suspended_by}, not by {seen!r:.40}"
            )
        review = _review(recording, agent.suspended_by, name, Choice.REINSTATE, reviewer, reason)
        registry.set_standing(recording.db, name, watched=False, suspended_by=None)
        _record(recording, review, "reinstated", f"reinstatement: {name} is active again")
        recording.reload_registry()
    return recording.registry.agent(name)


def _check_all_seen(request: str, evidence: list[int], seen: int) -> None:
    if seen not in evidence:
        raise InputError(f"seen: entry {seen} is no evidence for request {request}, so nothing was decided")
    if unseen := [index for index in evidence if index > seen]:
        which = f"entry {unseen[0]}" if len(unseen) == 1 else f"{len(unseen):,} entries, up to {unseen[-1]}"
        raise UnseenEvidenceError(
            f"nothing was decided, because more evidence has joined request {request} ({which}); "
            "look at it, and decide again"
        )


def _review(
    recording: Recording,
    request: str,
    agent: str,
    choice: Choice,
    reviewer: Reviewer,
    reason: str,
    seen: int | None = None,
) -> Review:
    known = recording.registry
    ruling = Ruling(
        origin=known.origin,
        request=request,
        agent=agent,
        choice=choice,
        reviewer=reviewer.name,
        reason=check_reason(reason),
        seen=seen,
    )
    if known.roles.get(reviewer.name) is not Role.REVIEWER:
        raise NotPermittedError(f"{reviewer.name!r:.80} is not a reviewer, and only a reviewer decides")
    if isinstance(reviewer, Vouched):
        return Review(ruling=ruling, method=reviewer.method, credential=reviewer.credential)
    envelope = signing.sign_ruling(reviewer, ruling) if isinstance(reviewer, Signer) else reviewer.envelope
    try:
        signed, key = open_signed(envelope, known.trust)
    except (EvidenceError, UnicodeError) as error:
        raise NotPermittedError(f"the ruling is not a reviewer's: {error}") from error
    if signed != ruling:
        raise NotPermittedError("the reviewer signed another ruling than this")
    if not key.may_sign(recording.latest_time):
        raise NotPermittedError(f"this key of {key.name} is {key.as_of(recording.latest_time).state}")
    return Review(ruling=ruling, method="key", credential=key.id, signed=envelope)


def _record(recording: Recording, review: Review, status: str, outcome: str) -> int:
    ruling = review.ruling
    summary = f"{outcome} ({ruling.reviewer}: {ruling.reason})"
    entry = recording.append(REVIEW, review, summary, agent=ruling.agent, status=status)
    recording.notify(entry, outcome, f"Decided by {ruling.reviewer}: {ruling.reason}")
    return entry
