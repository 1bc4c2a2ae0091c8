"""Score a claim against a record."""

from functools import cache
from typing import Any

from tieout.errors import InputError
from tieout.scoring.profile import Profile
from tieout.scoring.result import Field, Reason, Score, tally
from tieout.scoring.rules import Node
from tieout.scoring.walk import Walk
from tieout.values.instants import Zone

#: Stands for a subject that the system of record does not have, or for no snapshot.
NOTHING: Any = object()


def score(claim: object, record: object, profile: Profile | None = None, agent: str | None = None) -> Score:
    """Hold a claim against a record, field by field.

    Both may be dicts, dataclasses or pydantic models. Without a profile every claimed field has medium
    weight. `agent` picks that agent's weights from the profile.
    """
    if profile is None:
        profile = _default_profile()
    elif not isinstance(profile, Profile):
        raise InputError("profile: expected a Profile; read one with tieout.Profile.load(path)")
    return score_with(claim, record, profile.tree(agent), Zone(profile.timezone))


def score_with(claim: object, record: object, rules: Node, zone: Zone, snapshot: object = NOTHING) -> Score:
    """A wrong field that matches the snapshot is stale. Against NOTHING every claimed field is wrong."""
    result = tally(_compare(claim, record, rules, zone))
    if snapshot is not NOTHING and result.score:
        earlier = _compare(claim, snapshot, rules, zone)
        changed = {field.path for field in earlier if not field.match and field.reason is not Reason.OMITTED}
        once_true = {field.path for field in earlier if field.match} - changed
        for field in result.wrong:
            if field.reason is not Reason.OMITTED and field.path in once_true:
                field.reason = Reason.STALE
    return result


def _compare(claim: object, record: object, rules: Node, zone: Zone) -> list[Field]:
    walk = Walk(zone)
    try:
        if record is NOTHING:
            walk.one_sided(claim, rules, "", 0, Reason.NOT_IN_RECORD)
        else:
            walk.compare(claim, record, rules, "", 0)
    except ValueError as error:
        raise InputError(f"cannot score: {error}") from error
    return walk.fields


@cache
def _default_profile() -> Profile:
    return Profile.parse("")
