"""A `key` entry: keys are added, rotated or revoked."""

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence.kinds.kind import EntryKind, LedgerState
from tieout.evidence.trust import Key, KeyState


class KeyChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a `key` entry: each key that it touches, as it stands afterwards."""

    keys: list[Key]
    reason: str | None = None


def _follow(change: KeyChange, state: LedgerState) -> None:
    for key in change.keys:
        if key.id in state.keys and state.keys[key.id].state is KeyState.REVOKED:
            raise EvidenceError(f"it changes a revoked key of {key.name}")
        state.keys[key.id] = key


KEY = EntryKind("key", KeyChange, follow=_follow)
