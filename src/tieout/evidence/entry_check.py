"""Verifies one entry on its own. The steps are numbered as in docs/formats.md."""

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import entries, reviews, verdicts
from tieout.evidence.attestor import ATTESTED
from tieout.evidence.entries import Entry, Kind, Statement
from tieout.evidence.trust import Key, Role, Trust, check_time

_ALONE, _BOTH = [Role.RECONCILER], [Role.RECONCILER, Role.ATTESTOR]


class Checked(msgspec.Struct, frozen=True, gc=False):
    statement: Statement
    keys: list[Key]
    """Every key whose signature the entry relies on."""
    evidence: verdicts.Evidence | None = None
    review: reviews.Review | None = None


def check_entry(entry: Entry, trust: Trust) -> Checked:
    # 1. The envelope is the one that the entry's hash covers.
    if entries.envelope_digest(entry.envelope) != entry.digest:
        raise EvidenceError("its content does not match its digest")

    # 2. The right keys signed it.
    payload, keys = trust.open(
        entry.envelope, entries.PAYLOAD_TYPE, _BOTH if entry.kind in ATTESTED else _ALONE
    )

    # 3. The signed statement is of this kind, for this place in this ledger.
    statement = entries.decode(payload, Statement)
    signed = statement.predicate
    if signed.origin != trust.origin:
        raise EvidenceError(f"it belongs to another ledger, {signed.origin[:80]!r}")
    for name in ("index", "time", "previous"):
        if getattr(entry, name) != getattr(signed, name):
            raise EvidenceError(f"its {name} is not the one that was signed")
    if statement.kind != entry.kind:
        raise EvidenceError("its kind is not the one that was signed")

    # 4. A verdict recomputes, and a review is a trusted reviewer's.
    evidence = review = None
    if statement.kind is Kind.VERDICT:
        evidence, agent_key = verdicts.recompute(statement, trust, use_offsets=True)
        keys.append(agent_key)
    elif statement.kind is Kind.REVIEW:
        review = statement.body(reviews.Review)
        keys += reviews.confirm(review, trust)

    # 5. No key signed after its end.
    for key in keys:
        check_time(key, entry.time)
    return Checked(statement, keys, evidence, review)
