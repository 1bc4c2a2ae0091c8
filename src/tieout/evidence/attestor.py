"""The attestor: a second key that signs only what it has worked out for itself."""

from collections.abc import Mapping

from tieout.errors import EvidenceError
from tieout.evidence import entries, keys, reviews, verdicts
from tieout.evidence.dsse import Envelope
from tieout.evidence.entries import Kind, Statement
from tieout.evidence.trust import Role, Trust

#: The kinds of entry that need the attestor's signature beside the reconciler's.
ATTESTED = (Kind.VERDICT, Kind.REVIEW)


def attest(
    envelope: Envelope, signer: keys.Signer, trust: Trust, profiles: Mapping[str, verdicts.ProfileText]
) -> Envelope:
    """Countersign the reconciler's statement, given only its bytes and the stored profiles."""
    payload, _ = trust.open(envelope, entries.PAYLOAD_TYPE, [Role.RECONCILER])
    statement = entries.decode(payload, Statement)
    if statement.kind is Kind.VERDICT:
        evidence, _ = verdicts.recompute(statement, trust, use_offsets=False)
        if evidence.profile != profiles.get(evidence.profile.name):
            raise EvidenceError(f"the profile {evidence.profile.name} is not the stored version")
    elif statement.kind is Kind.REVIEW:
        reviews.confirm(statement.body(reviews.Review), trust)
    else:
        raise EvidenceError(f"the attestor does not sign {statement.kind} entries")
    return keys.countersign(signer, envelope, payload)
