"""Verifies one entry on its own. The steps are numbered as in docs/formats.md."""

from typing import Any

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import entries, kinds
from tieout.evidence.entries import Entry, Statement
from tieout.evidence.kinds.kind import EntryKind
from tieout.evidence.trust import Key, Role, Trust, check_time

_ALONE, _BOTH = [Role.RECONCILER], [Role.RECONCILER, Role.ATTESTOR]
_ATTESTED = {kind.name for kind in kinds.ALL if kind.attest}


class Checked(msgspec.Struct, frozen=True, gc=False):
    kind_name: str
    body: Any
    keys: list[Key]
    """Every key whose signature the entry relies on."""

    @property
    def kind(self) -> EntryKind[Any]:
        return kinds.BY_NAME[self.kind_name]


def check_entry(entry: Entry, trust: Trust) -> Checked:
    # 1. The envelope is the one that the entry's hash covers.
    if entry.is_erased:
        raise EvidenceError("its content is gone, and only the whole ledger can show that it was erased")
    if entries.envelope_digest(entry.envelope) != entry.digest:
        raise EvidenceError("its content does not match its digest")

    # 2. The right keys signed it.
    payload, keys = trust.open(
        entry.envelope, entries.PAYLOAD_TYPE, _BOTH if entry.kind in _ATTESTED else _ALONE
    )

    # 3. The signed statement is of this kind, for this place in this ledger.
    statement = entries.decode(payload, Statement)
    signed = statement.predicate
    if signed.origin != trust.origin:
        raise EvidenceError(f"it belongs to another ledger, {signed.origin[:80]!r}")
    for name in ("index", "time", "previous"):
        if getattr(entry, name) != getattr(signed, name):
            raise EvidenceError(f"its {name} is not the one that was signed")
    kind = kinds.of(statement)
    if kind.name != entry.kind:
        raise EvidenceError("its kind is not the one that was signed")

    # 4. The body is of its kind's shape and holds up: a verdict recomputes, a review is a reviewer's.
    body = statement.body(kind.body)
    if kind.confirm:
        keys += kind.confirm(body, statement, trust)

    # 5. No key signed after its end.
    for key in keys:
        check_time(key, entry.time)
    return Checked(kind.name, body, keys)
