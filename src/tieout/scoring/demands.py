"""Finds a `must_match` field that neither the claim nor the record has, so that nothing was compared."""

from typing import Any

from tieout.documents import shapes
from tieout.documents.json_values import outermost
from tieout.scoring import paths
from tieout.scoring.paths import FieldPath, Step, Wildcard
from tieout.scoring.rules import Node

#: A key that was sought, and the value that lacks it.
_Gap = tuple[Step, Any]


def unmet(claim: object, record: object, root: Node) -> str | None:
    """Why the profile does not fit these two, if it does not. Such a field is most often misspelt.

    A null, or a list too short to hold the field, is no gap: both sides agree that there is nothing.
    """
    for path in root.demanded:
        if len(path) == 1 and type(path[0]) is str and type(claim) is dict and path[0] in claim:
            continue  # The usual case, without the cost of a search.
        in_claim: list[_Gap] = []
        in_record: list[_Gap] = []
        if not (_has(claim, path, in_claim) or _has(record, path, in_record)) and (in_claim or in_record):
            return (
                f"the profile says that {paths.spell(path)} must match, but neither the claim nor the "
                f"record has it{_nearest(in_claim)}; correct the name, or add optional = true"
            )
    return None


def _has(value: Any, path: FieldPath, gaps: list[_Gap]) -> bool:
    if not path:
        return True
    value = outermost(value)
    children = _children(value, path[0])
    if children is None:
        gaps.append((path[0], value))
    return any(_has(child, path[1:], gaps) for child in children or ())


def _children(value: Any, step: Step) -> list[Any] | None:
    """What a step leads to, or None if the value lacks the key or has another shape."""
    if value is None:
        return []
    if isinstance(step, str):
        return [value[step]] if type(value) is dict and step in value else None
    if step is Wildcard.KEY:
        return list(value.values()) if type(value) is dict else None
    if type(value) is not list:
        return None
    return value[step : step + 1] if isinstance(step, int) else value


def _nearest(gaps: list[_Gap]) -> str:
    for step, value in gaps[:1]:
        if isinstance(step, str) and type(value) is dict:
            advice = shapes.suggestion(step, value)
            return f" ({advice})" if advice.startswith("did you mean") else ""
    return ""
