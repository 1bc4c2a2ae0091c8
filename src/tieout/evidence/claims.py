"""A claim as an agent signs it."""

import datetime as dt
from typing import Annotated, Any

import msgspec

from tieout.documents import files, json_text, shapes
from tieout.documents.digests import digest_of
from tieout.documents.json_values import plain
from tieout.errors import InputError
from tieout.evidence.dsse import Envelope, from_base64
from tieout.values import timestamps

PAYLOAD_TYPE = "application/vnd.tieout.claim.v1+json"

#: The most that a claim of the largest size can come to in an envelope.
MAX_ENVELOPE_BYTES = 44 * files.MIB

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=128)]


class Unsigned(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    profile: _Name
    subject: dict[str, Any] = {}
    state: dict[str, Any] | list[Any]
    conversation: Annotated[str, msgspec.Meta(min_length=1, max_length=1024)] | None = None
    sentence: Annotated[str, msgspec.Meta(min_length=1, max_length=10_000)] | None = None
    """Where the agent made the claim, and in which words. Both are signed, and neither is scored."""


class Claim(Unsigned, frozen=True, kw_only=True):
    agent: _Name
    id: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]{1,128}\Z")]
    time: Annotated[dt.datetime, msgspec.Meta(tz=True)]


def encode(claim: object, agent: str, claim_id: str, time: dt.datetime, name: str = "claim") -> bytes:
    unsigned = shapes.convert(plain(claim, name, finite=True), Unsigned, name)
    if unsigned.state == {}:
        raise InputError(f"{name}: state: empty, so there would be nothing to score")
    added = {"agent": agent, "id": claim_id, "time": timestamps.stamp(time)}
    given = {key: value for key, value in msgspec.structs.asdict(unsigned).items() if value is not None}
    payload = json_text.dumps(added | given)
    decode(payload, name)
    return payload


def decode(payload: bytes, name: str = "claim") -> Claim:
    claim = shapes.convert(json_text.loads(payload, name), Claim, name)
    for key, value in claim.subject.items():
        if isinstance(value, dict | list):
            raise InputError(
                f"{name}: subject.{key[:80]}: a subject holds single values, not objects or lists"
            )
    return claim


def stored(envelope: Envelope) -> Claim:
    """The claim in evidence from the workspace's own database, without checking its signature."""
    return decode(from_base64(envelope.payload))


def subject_digest(subject: dict[str, Any]) -> str:
    return digest_of(subject)
