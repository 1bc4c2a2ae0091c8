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
    furthest_field: Field | None = None
    """The wrong field whose error is largest in per cent, whatever its weight."""

    @property
    def largest_error(self) -> Decimal:
        return deviations.size(self.furthest_field) if self.furthest_field else Decimal(0)


def worst_first(runtime: Runtime, indexes: list[int]) -> list[Exhibit]:
    """By score, and where scores are equal by the size of the error, which a score ignores."""
    with runtime.database.reading() as db:
        exhibits = [_exhibit(db, index) for index in indexes]
    return sorted(exhibits, key=lambda each: (each.score or 0, each.largest_error, each.entry), reverse=True)


def _exhibit(db: Connection, index: int) -> Exhibit:
    entry = ledger.get(db, index)
    if entry.kind != VERDICT.name or entry.is_erased:
        return Exhibit(index, entry.time)
    evidence = entries.stored_statement(entry).body(Evidence)
    result = entries.decode(evidence.result, Score)
    return Exhibit(
        index,
        entry.time,
        result.score,
        claims.stored(evidence.claim).subject,
        max(result.wrong, key=deviations.gravity, default=None),
        max(result.wrong, key=deviations.size, default=None),
    )
