"""The page of which rules fire most."""

import datetime as dt
from typing import NamedTuple

from starlette.responses import Response

from tieout.documents import shapes
from tieout.errors import InputError
from tieout.server.console.visits import Pages, Visit
from tieout.store import entry_index, policy_names
from tieout.store.entry_index import RuleCount
from tieout.values import timestamps
from tieout.workspace.ledger import indexing

PAGES = Pages()
at = PAGES.at

_MOST_ROWS, _FULLEST = 200, 10


class Period(NamedTuple):
    label: str
    days: int | None


_PERIODS = {
    "day": Period("Last 24 hours", 1),
    "week": Period("Last 7 days", 7),
    "month": Period("Last 30 days", 30),
    "all": Period("All time", None),
}


@at("GET", "/rules")
def rules(visit: Visit) -> Response:
    period = visit.fields.get("period", "month")
    if period not in _PERIODS:
        raise InputError(f"period: {period!r:.60} is not known; {shapes.suggestion(period, _PERIODS)}")
    days = _PERIODS[period].days
    since = "" if days is None else timestamps.stamp(visit.runtime.clock() - dt.timedelta(days=days))
    indexing.catch_up(visit.runtime)
    with visit.runtime.database.reading() as db:
        counts, names = entry_index.rule_counts(db, since), policy_names.by_digest(db)
    rows = _by_name(counts, names)
    fired = {(name, row.rule) for row in rows for name in row.policy.split(", ")}
    silent = {
        name: [id for id in dict.fromkeys(rule.id for rule in policy.rules) if (name, id) not in fired]
        for name, policy in visit.policies.current().items()
    }
    return visit.show(
        "rules.html",
        rows=[(row, _total(row)) for row in rows[:_MOST_ROWS]],
        more=max(0, len(rows) - _MOST_ROWS),
        has_unlisted=any(row.policy not in names for row in counts),
        silent={name: ids for name, ids in silent.items() if ids},
        limits=visit.policies.limits(None, _FULLEST),
        periods=_PERIODS,
        period=period,
        since=since[:10],
    )


def _by_name(counts: list[RuleCount], names: dict[str, list[str]]) -> list[RuleCount]:
    """The versions of one policy count together. One that has no name goes by the start of its digest."""
    merged: dict[tuple[str, str], RuleCount] = {}
    for row in counts:
        name = ", ".join(names.get(row.policy, [])) or row.policy.rpartition(":")[2][:12]
        known = merged.get((name, row.rule), RuleCount(name, row.rule, 0, 0, 0, 0, ""))
        merged[name, row.rule] = RuleCount(
            name,
            row.rule,
            known.denied + row.denied,
            known.held + row.held,
            known.shadow + row.shadow,
            known.unchecked + row.unchecked,
            max(known.last_time, row.last_time),
        )
    return sorted(merged.values(), key=lambda row: (-_total(row), row.policy, row.rule))


def _total(row: RuleCount) -> int:
    return row.denied + row.held + row.shadow + row.unchecked
