"""Steps 1 and 2 of docs/reconcile.md: who signed a claim, and whether it may be heard."""

import datetime as dt
from hashlib import sha256
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.errors import EvidenceError, InputError, NotFoundError
from tieout.evidence import claims
from tieout.evidence.dsse import Envelope
from tieout.evidence.kinds.profile import ProfileText
from tieout.evidence.kinds.verdict import Status, inadmissible
from tieout.evidence.trust import Key, KeyState, Role
from tieout.store.reconciliations import ClaimKey, Reconciliation
from tieout.store.registry import Registry
from tieout.values import timestamps
from tieout.views.registry import AgentStatus


class Expected(msgspec.Struct, frozen=True, kw_only=True):
    """What the caller already knows of a claim. One that says otherwise is rejected."""

    agent: str | None = None
    profile: str | None = None
    subject: dict[str, Any] | None = None
    claim_id: str | None = None
    received: dt.datetime | None = None
    """When the caller first had the claim, if it has kept it since."""


class Signed(msgspec.Struct, frozen=True, gc=False):
    """A claim whose signature is good."""

    envelope: Envelope
    payload: bytes
    digest: str
    claim: claims.Claim
    key: Key

    @property
    def identity(self) -> ClaimKey:
        return self.claim.agent, self.claim.id


class Admitted(msgspec.Struct, frozen=True, gc=False):
    profile: ProfileText
    received: dt.datetime


class Rejected(msgspec.Struct, frozen=True):
    reason: str


def authenticate(submitted: object, registry: Registry, expected: Expected | None) -> Signed | Rejected:
    """1. Verify the signed bytes, then parse."""
    try:
        envelope = msgspec.convert(submitted, Envelope)
    except (msgspec.ValidationError, UnicodeError):
        return Rejected("the claim is not signed: this is no DSSE envelope, as `tieout sign` prints one")
    if len(envelope.payload) > claims.MAX_ENVELOPE_BYTES:
        return Rejected("the envelope is larger than any claim may be")
    try:
        payload, [key] = registry.trust.open(envelope, claims.PAYLOAD_TYPE, [Role.AGENT])
    except (EvidenceError, UnicodeError) as error:
        return Rejected(f"the claim is not authentic: {error}")
    try:
        claim = claims.decode(payload, f"the claim that {key.name} signed")
    except InputError as error:
        return Rejected(str(error))
    if claim.agent != key.name:
        return Rejected(
            f"the claim is not authentic: it is signed by {key.name} in the name of {claim.agent!r}"
        )
    if expected is not None and (difference := _unexpected(claim, expected)):
        return Rejected(difference)
    return Signed(envelope, payload, sha256(payload).hexdigest(), claim, key)


def admit(
    signed: Signed, registry: Registry, earlier: Reconciliation | None, now: dt.datetime, latest_time: str
) -> Admitted | Rejected | Reconciliation:
    """2. A claim with a verdict gets that again; any other must come from an agent in good standing."""
    claim, key = signed.claim, registry.trust.keys[signed.key.id]
    if earlier and not earlier.claim_digest:
        return id_erased(claim)
    if earlier and earlier.claim_digest != signed.digest:
        return Rejected(f"{claim.agent} has already used the id {claim.id} for another claim")
    if earlier and earlier.status != Status.UNVERIFIED and key.state is not KeyState.REVOKED:
        return earlier
    if not key.may_sign(latest_time):
        return Rejected(f"this key of {key.name} is {key.as_of(latest_time).state}")
    if registry.agents[claim.agent].status is AgentStatus.SUSPENDED:
        return Rejected(f"{claim.agent} is suspended")
    try:
        profile = registry.profile(claim.profile)
    except NotFoundError as error:
        return Rejected(str(error))
    received = timestamps.parse(earlier.received) if earlier else now
    reason = inadmissible(claim, profile.parsed(), received)
    return Rejected(reason) if reason else Admitted(profile, received)


def id_erased(claim: claims.Claim) -> Rejected:
    return Rejected(f"{claim.agent} has already used the id {claim.id} for a claim that was erased")


def _unexpected(claim: claims.Claim, expected: Expected) -> str | None:
    if expected.agent not in (None, claim.agent):
        return f"the claim is signed by {claim.agent}, where {expected.agent} was to answer"
    if expected.profile not in (None, claim.profile):
        return f"the claim uses the profile {claim.profile!r}, where {expected.profile} was asked for"
    subject = expected.subject
    if subject is not None and claims.subject_digest(claim.subject) != claims.subject_digest(subject):
        return f"the claim is about another subject than {json_text.dumps(subject).decode()[:200]}"
    if expected.claim_id not in (None, claim.id):
        return f"the claim has the id {claim.id}, where {expected.claim_id} was asked for"
    return None
