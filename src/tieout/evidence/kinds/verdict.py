"""A `verdict` entry: the evidence of one reconciliation, which the attestor and any auditor recompute."""

import datetime as dt
from collections.abc import Mapping
from enum import StrEnum
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import EvidenceError, InputError, UnavailableError
from tieout.evidence import claims, entries
from tieout.evidence.dsse import Envelope
from tieout.evidence.kinds.kind import EntryKind, Erasable, Fault, FaultKind, LedgerState, Trace
from tieout.evidence.kinds.profile import ProfileText
from tieout.evidence.records import Record
from tieout.evidence.trust import Key, Role, Stamp, Trust
from tieout.scoring.profile import Profile, rules_of
from tieout.scoring.result import RULES_VERSION, Classification, Score
from tieout.scoring.scorer import NOTHING, score_with
from tieout.values import timestamps
from tieout.values.instants import Zone


class Status(StrEnum):
    CERTIFIED = "CERTIFIED"
    LOGGED = "LOGGED"
    SUSPENSION_PENDING_APPROVAL = "SUSPENSION_PENDING_APPROVAL"
    REJECTED = "REJECTED"
    UNVERIFIED = "UNVERIFIED"


STATUS_OF = {
    Classification.NORMAL: Status.CERTIFIED,
    Classification.WARNING: Status.LOGGED,
    Classification.CATASTROPHIC: Status.SUSPENSION_PENDING_APPROVAL,
}


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """What a source said, and when. Its connection and queries stand in the profile's text."""

    time: Stamp
    record: Record


class Snapshot(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """The record of the subject's last CERTIFIED verdict."""

    entry: int
    record: Record


class Evidence(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, gc=False):
    """The body of a `verdict` entry."""

    agent: str
    status: Status
    request: str | None
    """The suspension request that this evidence opens or joins."""
    claim: Envelope
    received: Stamp
    profile: ProfileText
    reading: Reading
    snapshot: Snapshot | None
    offsets: dict[str, int]
    rules: int
    result: msgspec.Raw


def assess(
    claim: claims.Claim,
    profile: Profile,
    record: Record,
    snapshot: Snapshot | None,
    zone: Zone,
    version: int = RULES_VERSION,
) -> Score:
    earlier = snapshot.record.restore() if snapshot else NOTHING
    return score_with(claim.state, record.restore(), rules_of(profile, claim.agent, version), zone, earlier)


def inadmissible(claim: claims.Claim, profile: Profile, received: dt.datetime) -> str | None:
    """Why the profile does not take this claim, if it does not."""
    if profile.allowed_agents is not None and claim.agent not in profile.allowed_agents:
        return f"{claim.agent} may not use the profile {claim.profile}"
    age = (received - claim.time).total_seconds()
    if abs(age) > profile.max_age:
        when = f"{age:.0f} seconds old" if age > 0 else f"dated {-age:.0f} seconds ahead"
        return f"the claim was {when} when first received, and max_age is {profile.max_age:g}"
    return None


def read_too_late(profile: Profile, received: dt.datetime, reading: Reading) -> bool:
    """Past max_age the record may have moved on, so a mismatch proves nothing."""
    return (timestamps.parse(reading.time) - received).total_seconds() > profile.max_age


def recompute(evidence: Evidence, statement: entries.Statement, trust: Trust, *, use_offsets: bool) -> Key:
    """Derive the verdict again from the evidence alone. Gives the agent's key.

    The attestor works out time zone offsets afresh; later checks take those that it confirmed.
    """
    if not 1 <= evidence.rules <= RULES_VERSION:
        raise UnavailableError(
            f"this version of tieout lacks scoring rules version {evidence.rules}; upgrade it"
        )
    try:
        payload, [key] = trust.open(evidence.claim, claims.PAYLOAD_TYPE, [Role.AGENT])
        claim, profile = claims.decode(payload), evidence.profile.parsed()
        zone = Zone(profile.timezone, dict(evidence.offsets) if use_offsets else None)
        result = assess(claim, profile, evidence.reading.record, evidence.snapshot, zone, evidence.rules)
        received = timestamps.parse(evidence.received)
        too_late = result.score and read_too_late(profile, received, evidence.reading)
    except (InputError, EvidenceError) as error:
        raise EvidenceError(f"the claim inside: {error}") from error
    if not key.name == claim.agent == evidence.agent:
        raise EvidenceError(f"the claim is signed by {key.name}, not by the agent that the verdict names")
    if statement.subject[0].digest != {"sha256": sha256(payload).hexdigest()}:
        raise EvidenceError("the statement's subject is not the claim inside")
    if not claim.profile == profile.name == evidence.profile.name:
        raise EvidenceError("the claim asks for another profile")
    if reason := inadmissible(claim, profile, received):
        raise EvidenceError(reason)
    if too_late:
        raise EvidenceError("the record was read too late to call a field wrong")
    if zone.offsets != evidence.offsets or not _same_json(json_text.dumps(result), evidence.result):
        raise EvidenceError(
            f"the comparisons do not recompute: they come to {result.score:.6g}, {result.classification}"
        )
    if evidence.status is not STATUS_OF[result.classification]:
        raise EvidenceError(f"{evidence.status} does not follow from {result.classification}")
    if (evidence.request is not None) != (evidence.status is Status.SUSPENSION_PENDING_APPROVAL):
        raise EvidenceError("a suspension request goes with a CATASTROPHIC result, and only with one")
    return key


def _same_json(ours: bytes, theirs: msgspec.Raw) -> bool:
    """The same bytes, or the same data as another encoder spells it."""
    if ours == bytes(theirs):
        return True
    first, second = (json_text.dumps(entries.decode(data, object), sort_keys=True) for data in (ours, theirs))
    return first == second


def _confirm(evidence: Evidence, statement: entries.Statement, trust: Trust) -> list[Key]:
    return [recompute(evidence, statement, trust, use_offsets=True)]


def _attest(
    evidence: Evidence, statement: entries.Statement, trust: Trust, profiles: Mapping[str, ProfileText]
) -> None:
    recompute(evidence, statement, trust, use_offsets=False)
    if evidence.rules != RULES_VERSION:
        raise EvidenceError(f"a new verdict must be scored by version {RULES_VERSION} of the rules")
    if evidence.profile != profiles.get(evidence.profile.name):
        raise EvidenceError(f"the profile {evidence.profile.name} is not the stored version")


def _follow(evidence: Evidence, state: LedgerState) -> None:
    if evidence.profile != state.profiles.get(evidence.profile.name):
        raise EvidenceError(
            f"it was scored under another profile {evidence.profile.name} than the stored one"
        )
    _follow_trace(_trace(evidence), state)


def _trace(evidence: Evidence) -> Trace:
    return Trace(evidence.agent, evidence.request)


def _follow_trace(trace: Trace, state: LedgerState) -> None:
    if trace.agent in state.suspended:
        raise EvidenceError(f"{trace.agent} was suspended, and its claim was not rejected")
    state.accuse(trace)


def logged_fault(evidence: Evidence) -> Fault | None:
    return Fault(evidence.agent, FaultKind.LOGGED) if evidence.status is Status.LOGGED else None


_NO_JSON = msgspec.Raw(b"null")
_NO_CLAIM, _NO_READING = Envelope(claims.PAYLOAD_TYPE, "", ()), Reading("", Record(False, _NO_JSON))


def _without_bulk(evidence: Evidence) -> Evidence:
    return replace(evidence, claim=_NO_CLAIM, reading=_NO_READING, snapshot=None, result=_NO_JSON)


VERDICT = EntryKind(
    "verdict",
    Evidence,
    tuple(STATUS_OF.values()),
    _confirm,
    _follow,
    _attest,
    logged_fault,
    Erasable(_trace, _follow_trace),
    _without_bulk,
)
