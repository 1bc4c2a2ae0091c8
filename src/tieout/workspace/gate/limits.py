"""How much of each shared limit is used, for reviewers and operators."""

from collections.abc import Iterator
from contextlib import nullcontext
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection

from tieout.errors import ErasedError, EvidenceError, InputError
from tieout.evidence import entries
from tieout.gate import arguments
from tieout.gate.clock import Reading, microseconds, this_machine
from tieout.gate.policy import Policy
from tieout.gate.rules.counting_rule import CountingRule, shared_limits
from tieout.gate.state import TallyKey
from tieout.store import ledger, tallies
from tieout.store.tallies import TallyRow
from tieout.values import timestamps
from tieout.views.limits import LimitUse
from tieout.workspace.gate.draft import clock_behind
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.gate.stored_tallies import StoredTallies, owner_of
from tieout.workspace.runtime import Runtime


def limits_in_use(
    runtime: Runtime, policy: Policy, space: str, name: str, agent: str | None, top: int
) -> list[LimitUse]:
    """For each shared limit its `top` fullest counts, or one of 0 if nothing is used.

    With an `agent`, the counts of other agents are left out.
    """
    if top < 1:
        raise InputError("top: must be 1 or more")
    found = []
    with runtime.database.reading() as db:
        now = microseconds(timestamps.stamp(runtime.clock())) or 0
        reading = Reading(now, clock_behind(runtime, db), this_machine())
        for rule in shared_limits(policy):
            counts = sorted(_counts(db, space, rule, agent, reading), key=lambda count: -count[0])[:top]
            uses = [_use(name, rule, row.agent, _same(db, rule, row), used) for used, row in counts]
            found += uses or [_use(name, rule, agent if rule.per == "agent" else None, {}, Decimal(0))]
    return found


def _use(
    name: str, rule: CountingRule, agent: str | None, same: dict[str, Any] | None, used: Decimal
) -> LimitUse:
    window = None if rule.window is None else str(rule.window)
    return LimitUse(
        name, rule.id, "agent" if rule.per == "agent" else "all", window, agent, same, used, rule.cap
    )


def _counts(
    db: Connection, space: str, rule: CountingRule, agent: str | None, reading: Reading
) -> Iterator[tuple[Decimal, TallyRow]]:
    """Read as a decision would read them, and never saved."""
    stored = StoredTallies(lambda: nullcontext(db), space, "")
    for row in tallies.of_owner(db, owner_of(space, rule.id)):
        # A row of the other sort was left by an earlier version of the rule.
        if (row.agent is None) == (rule.per == "all") and row.agent in (None, agent or row.agent):
            key = TallyKey(rule.per, row.agent, row.key)
            stored.adopt(key, row)
            if (tally := stored.read(key, rule.reach, reading)) and tally.spent:
                yield tally.spent, row


def _same(db: Connection, rule: CountingRule, row: TallyRow) -> dict[str, Any] | None:
    """A tally holds only a digest of these values, so they are read from a decision that took from it."""
    if not rule.same or row.entry is None:
        return None if rule.same else {}
    try:
        args = entries.stored_statement(ledger.get(db, row.entry)).body(RecordedDecision).action.args
    except (EvidenceError, ErasedError):
        return None
    found = {path: arguments.ids_at(args, path) for path in rule.same}
    return {path: ids[0] if len(ids) == 1 else ids for path, ids in found.items()}
