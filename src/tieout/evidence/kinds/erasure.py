"""An `erasure` entry: a reviewer had the content of earlier entries removed.

An erased entry keeps everything that its hash covers, so the chain and every checkpoint still fit. Its
envelope gives way to its `Remains`, and the reviewer signs a digest of all that remains.
"""

from hashlib import sha256

import msgspec

from tieout.documents import json_text
from tieout.errors import EvidenceError
from tieout.evidence import dsse, entries
from tieout.evidence.dsse import Envelope
from tieout.evidence.entries import Entry, Statement
from tieout.evidence.kinds.kind import EntryKind, LedgerState, Trace
from tieout.evidence.trust import Key, Role, Trust

PAYLOAD_TYPE = "application/vnd.tieout.erasure.v1+json"


class Remains(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    erasure: int
    """The index of the entry that erased it."""
    trace: Trace

    def envelope(self) -> Envelope:
        return Envelope(entries.ERASED_TYPE, dsse.to_base64(json_text.dumps(self)), ())


class ErasureOrder(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What the reviewer puts their name to. It never holds the text that was searched for."""

    origin: str
    index: int
    """The place of the erasure in the ledger, so that an order cannot be used again."""
    reviewer: str
    reason: str
    entries: list[int]
    remains: str
    """`chained` over those entries, in their order."""


class Erasure(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of an `erasure` entry."""

    order: ErasureOrder
    signed: Envelope


def remains_of(entry: Entry) -> Remains:
    remains = entries.decode(dsse.from_base64(entry.envelope.payload), Remains)
    if remains.envelope() != entry.envelope:
        raise EvidenceError("it is erased, but holds more than an erased entry does")
    return remains


def chained(digest: str, index: int, remains: Remains) -> str:
    """The digest of some erased entries, from that of those before the last. It starts as empty text."""
    return sha256(f"{digest}\n{index}\n{remains.envelope().payload}\n".encode()).hexdigest()


def _confirm(erasure: Erasure, statement: Statement, trust: Trust) -> list[Key]:
    order = erasure.order
    payload, [key] = trust.open(erasure.signed, PAYLOAD_TYPE, [Role.REVIEWER])
    if entries.decode(payload, ErasureOrder) != order or key.name != order.reviewer:
        raise EvidenceError("the reviewer signed another erasure")
    if (order.origin, order.index) != (trust.origin, statement.predicate.index):
        raise EvidenceError("the erasure was ordered for another ledger, or another place in it")
    if not order.reason.strip():
        raise EvidenceError("the erasure gives no reason")
    return [key]


def _attest(erasure: Erasure, statement: Statement, trust: Trust, profiles: object) -> None:
    _confirm(erasure, statement, trust)


def _follow(erasure: Erasure, state: LedgerState) -> None:
    order = erasure.order
    awaited = state.awaited.pop(order.index, None)
    erased = (awaited.entries, awaited.digest) if awaited else ([], "")
    if (order.entries, order.remains) != erased:
        raise EvidenceError("the entries that lack their content are not those that the reviewer erased")
    if awaited and (pending := awaited.requests & {*state.held, *state.accused.values()}):
        raise EvidenceError(f"it erases the evidence of request {min(pending)}, which was pending")


ERASURE = EntryKind("erasure", Erasure, confirm=_confirm, follow=_follow, attest=_attest)
