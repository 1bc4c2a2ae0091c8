"""The `rejection` and `unverified` entries: a claim got no score."""

import msgspec

from tieout.evidence.dsse import Envelope
from tieout.evidence.kinds.kind import EntryKind, Erasable
from tieout.evidence.kinds.verdict import Status


class Refusal(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The body of a `rejection` or `unverified` entry. It names an agent only on a good signature."""

    reason: str
    agent: str | None = None
    claim_id: str | None = None
    claim: Envelope | None = None


REJECTION = EntryKind("rejection", Refusal, (Status.REJECTED,), erasable=Erasable())
UNVERIFIED = EntryKind("unverified", Refusal, (Status.UNVERIFIED,), erasable=Erasable())
