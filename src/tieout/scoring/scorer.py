"""Score a claim against a record."""

from functools import cache
from typing import Any

from tieout.errors import InputError
from tieout.scoring import demands
from tieout.scoring.profile import Profile
from tieout.scoring.result import Classification, Field, Reason, Score, UncheckedError, tally
from tieout.scoring.rules import Node
from tieout.scoring.walk import TooAlikeError, Walk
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
    """A wrong field that matches the snapshot is stale. Against NOTHING every claimed field is wrong.

    Raises UncheckedError rather than pass a claim in which a `must_match` field was never compared.
    """
    fields = _compare(claim, record, rules, zone)
    if not fields:
        _check_demands(claim, record, rules)
    result = tally(fields)
    if rules.demanded and result.classification is not Classification.CATASTROPHIC:
        _check_demands(claim, record, rules)
    if snapshot is not NOTHING and result.score:
        earlier = _compare(claim, snapshot, rules, zone)
        changed = {field.path for field in earlier if not field.match and field.reason is not Reason.OMITTED}
        once_true = {field.path for field in earlier if field.match} - changed
        for field in result.wrong:
            if field.reason is not Reason.OMITTED and field.path in once_true:
                field.reason = Reason.STALE
    return result


def _check_demands(claim: object, record: object, rules: Node) -> None:
    if record is not NOTHING and (cause := demands.unmet(claim, record, rules)):
        raise UncheckedError(f"cannot score: {cause}")


def _compare(claim: object, record: object, rules: Node, zone: Zone) -> list[Field]:
    walk = Walk(zone)
    try:
        if record is NOTHING:
            walk.one_sided(claim, rules, "", 0, Reason.NOT_IN_RECORD)
        else:
            walk.compare(claim, record, rules, "", 0)
    except TooAlikeError as error:
        raise UncheckedError(f"cannot score: {error}") from error
    except ValueError as error:
        raise InputError(f"cannot score: {error}") from error
    return walk.fields


@cache
def _default_profile() -> Profile:
    return Profile.parse("")
