"""The four checks of a reply. They take the reply and its grounds, and read nothing else."""

from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal

from tieout.gate.replies.amounts import check_amounts
from tieout.gate.replies.attributes import check_attributes
from tieout.gate.replies.claims import Claim, find_claims
from tieout.gate.replies.details import check_details
from tieout.gate.replies.grounds import Grounds
from tieout.gate.replies.headcounts import check_headcounts
from tieout.gate.replies.id_sources import check_ids
from tieout.gate.replies.judgement import INVENTED_ID, MISREPORTED, NOT_DONE, WRONG_SUM, Judgement, Standing
from tieout.gate.replies.named_fields import check_states, check_sums_held
from tieout.gate.replies.not_done import check_acts
from tieout.gate.replies.particulars import check_particulars
from tieout.prose.statements import Statements
from tieout.prose.sums import find_sums

#: Each check, with what its findings say.
REPLY_CHECKS = {
    NOT_DONE: "The reply says that something was done, and no successful call did it.",
    MISREPORTED: "The reply gives a value that differs from the call or the record.",
    INVENTED_ID: "The reply names an id that no result, customer or instruction supplied.",
    WRONG_SUM: "The reply shows arithmetic that is wrong.",
}
_RANKS = {Standing.UNCHECKED: 0, Standing.CONTRADICTED: 1, Standing.CONFIRMED: 2}


def check_reply(said: Statements, grounds: Grounds, checks: Collection[str]) -> list[tuple[str, Judgement]]:
    """What each of the named checks makes of each statement that it reads."""
    claims = find_claims(said, grounds) if said.acts else []
    found: list[tuple[str, Iterable[Judgement]]] = []
    if claims:
        found.append((NOT_DONE, check_acts(said, claims)))
    if claims or said.has_figures or grounds.records or grounds.attributes:
        found.append((MISREPORTED, _once_each(_check_values(said, grounds, claims))))
    if said.ids:
        found.append((INVENTED_ID, check_ids(said, grounds)))
    if said.has_figures:
        found.append((WRONG_SUM, _check_sums(said, grounds)))
    return [(check, one) for check, judgements in found if check in checks for one in judgements]


def _check_values(said: Statements, grounds: Grounds, claims: list[Claim]) -> Iterator[Judgement]:
    """Each of these checks needs one kind of grounds, and most replies have none."""
    if grounds.headcounts:
        yield from check_headcounts(said, grounds)
    if grounds.deeds:
        yield from check_amounts(said, grounds, claims)
        yield from check_particulars(said, grounds, claims)
    if grounds.records:
        yield from check_details(said, grounds)
    if grounds.attributes:
        yield from check_attributes(said, grounds)
    if grounds.sums_held:
        yield from check_sums_held(said, grounds)
    if grounds.records:
        yield from check_states(said, grounds)


def _once_each(judgements: Iterable[Judgement]) -> Iterator[Judgement]:
    """A value that one call or record confirms is right, whatever another has."""
    ranked = sorted(judgements, key=lambda one: _RANKS[one.standing])
    yield from {one.start: one for one in ranked}.values()


def _check_sums(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    for one in find_sums(said.prose):
        standing = Standing.CONFIRMED if one.is_right else Standing.CONTRADICTED
        yield Judgement(standing, one.start, one.end, f"that comes to {one.right:f}, not {one.stated}")
    for total in said.totals:
        # A total that a result gave is right, and the list only leaves something out.
        if total.is_right is None or (not total.is_right and str(total.stated) in grounds.known_amounts):
            yield Judgement(Standing.UNCHECKED, total.start, total.end)
        else:
            working = f"{' + '.join(map(str, total.parts[:12]))}{' + …' * (len(total.parts) > 12)}"
            detail = f"{working} comes to {sum(total.parts, Decimal(0))}, not {total.stated}"
            standing = Standing.CONFIRMED if total.is_right else Standing.CONTRADICTED
            yield Judgement(standing, total.start, total.end, detail)
