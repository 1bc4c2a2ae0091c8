"""The kinds of ledger entry. Each has one file with its body, its statuses and its checks."""

from typing import Any

from tieout.errors import UnavailableError
from tieout.evidence.entries import Statement, predicate_type
from tieout.evidence.kinds import (
    erasure,
    escalation,
    gate,
    key,
    profile,
    refusal,
    review,
    task,
    token,
    verdict,
)
from tieout.evidence.kinds.kind import EntryKind

ALL: list[EntryKind[Any]] = [
    key.KEY,
    profile.PROFILE,
    verdict.VERDICT,
    refusal.UNVERIFIED,
    refusal.REJECTION,
    review.REVIEW,
    gate.GATE,
    escalation.ESCALATION,
    task.TASK,
    token.TOKEN,
    erasure.ERASURE,
]

BY_NAME = {kind.name: kind for kind in ALL}
STATUSES = list(dict.fromkeys(status for kind in ALL for status in kind.statuses))

_BY_TYPE = {predicate_type(kind.name): kind for kind in ALL}


def of(statement: Statement) -> EntryKind[Any]:
    if statement.predicate_type not in _BY_TYPE:
        raise UnavailableError(
            f"this version of tieout cannot check {statement.predicate_type[:80]!r}; upgrade it"
        )
    return _BY_TYPE[statement.predicate_type]
