"""What the attestor and reviewers sign. Verification uses none of this."""

from collections.abc import Mapping

from tieout.documents import json_text
from tieout.errors import EvidenceError
from tieout.evidence import checkpoints, dsse, entries, keys, kinds
from tieout.evidence.dsse import Envelope
from tieout.evidence.entries import Statement
from tieout.evidence.kinds import erasure, review
from tieout.evidence.kinds.profile import ProfileText
from tieout.evidence.trust import Role, Trust


def attest(
    envelope: Envelope, signer: keys.Signer, trust: Trust, profiles: Mapping[str, ProfileText]
) -> Envelope:
    """Countersign the reconciler's statement, once it has been worked out again from its bytes."""
    payload, _ = trust.open(envelope, entries.PAYLOAD_TYPE, [Role.RECONCILER])
    statement = entries.decode(payload, Statement)
    kind = kinds.of(statement)
    if kind.attest is None:
        raise EvidenceError(f"the attestor does not sign {kind.name} entries")
    kind.attest(statement.body(kind.body), statement, trust, profiles)
    return keys.countersign(signer, envelope, payload)


def sign_checkpoint(signer: keys.Signer, origin: str, size: int, root: bytes) -> str:
    text = f"{origin}\n{size}\n{dsse.to_base64(root)}\n"
    signature = checkpoints.key_hash(origin, signer.public_key) + keys.sign_bytes(signer, text.encode())
    return f"{text}\n— {origin} {dsse.to_base64(signature)}\n"


def sign_ruling(signer: keys.Signer, ruling: review.Ruling) -> Envelope:
    return keys.seal(signer, review.PAYLOAD_TYPE, json_text.dumps(ruling))


def sign_erasure(signer: keys.Signer, order: erasure.ErasureOrder) -> Envelope:
    return keys.seal(signer, erasure.PAYLOAD_TYPE, json_text.dumps(order))
