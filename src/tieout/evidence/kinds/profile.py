"""A `profile` entry: a new version of a profile is stored."""

from functools import lru_cache

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence.kinds.kind import EntryKind, LedgerState
from tieout.scoring.profile import Profile


class ProfileText(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """One stored version of a profile; also the body of a `profile` entry."""

    name: str
    version: int
    text: str

    def parsed(self) -> Profile:
        return _parse_profile(self.text, self.name)


_parse_profile = lru_cache(maxsize=128)(Profile.parse)


def _follow(profile: ProfileText, state: LedgerState) -> None:
    last = state.profiles.get(profile.name)
    if profile.version != (last.version if last else 0) + 1:
        raise EvidenceError(f"version {profile.version} of the profile {profile.name} is out of turn")
    state.profiles[profile.name] = profile


PROFILE = EntryKind("profile", ProfileText, follow=_follow)
