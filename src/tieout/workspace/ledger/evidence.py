"""A request's evidence in the order in which a reviewer should read it."""

from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection

from tieout.evidence import claims, entries
from tieout.evidence.kinds.verdict import VERDICT, Evidence
from tieout.scoring.result import Field, Score
from tieout.store import ledger
from tieout.views import deviations
from tieout.workspace.runtime import Runtime


class Exhibit(NamedTuple):
    """One entry of a request's evidence, in brief. It is not verified until it is opened."""

    entry: int
    time: str
    score: float | None = None
    """None, like all that follows, unless the entry is a checked claim."""
    subject: dict[str, Any] | None = None
    worst_field: Field | None = None
    largest_error: Decimal = Decimal(0)
    """In per cent, over all of its wrong numbers."""


def worst_first(runtime: Runtime, indexes: list[int]) -> list[Exhibit]:
    """By score, and where scores are equal by the size of the error, which a score ignores."""
    with runtime.database.reading() as db:
        exhibits = [_exhibit(db, index) for index in indexes]
    return sorted(exhibits, key=lambda each: (each.score or 0, each.largest_error, each.entry), reverse=True)


def _exhibit(db: Connection, index: int) -> Exhibit:
    entry = ledger.get(db, index)
    if entry.kind != VERDICT.name:
        return Exhibit(index, entry.time)
    evidence = entries.stored_statement(entry).body(Evidence)
    result = entries.decode(evidence.result, Score)
    weighed = [(deviations.gravity(field), field) for field in result.wrong]
    return Exhibit(
        index,
        entry.time,
        result.score,
        claims.stored(evidence.claim).subject,
        max(weighed, key=lambda pair: pair[0])[1] if weighed else None,
        max((gravity[-1] for gravity, _ in weighed), default=Decimal(0)),
    )
