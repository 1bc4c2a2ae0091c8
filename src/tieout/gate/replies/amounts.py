"""`misreported`, for money: the reply gives another amount than the calls moved."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, combinations

from tieout.gate.dialogue.sums import MOST_TERMS, sums_of
from tieout.gate.replies.claims import Claim
from tieout.gate.replies.figures import Figure, currencies_of, figures_in, for_all_units, is_among, moved_by
from tieout.gate.replies.given_amounts import given_amount, may_differ
from tieout.gate.replies.grounds import Deed, Grounds
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.replies.records import fields_in
from tieout.gate.replies.support import Fit, fit
from tieout.gate.replies.tools import ToolEffect
from tieout.lazy import lazy
from tieout.prose.movements import Movement, MovementKind, bare_object
from tieout.prose.reader import within
from tieout.prose.statements import Statements
from tieout.prose.verbs import Family
from tieout.scoring.matching import number
from tieout.transcripts.results import CallOutcome

_MOST_TIMES, _MOST_MOVEMENTS = 9, 64


def check_amounts(said: Statements, grounds: Grounds, claims: list[Claim]) -> Iterator[Judgement]:
    """One judgement for each amount that the reply gives in its account of a write."""
    deeds = [deed for deed in grounds.deeds if deed.outcome is CallOutcome.SUCCEEDED]
    if not deeds:
        return
    books = _Books(deeds, grounds)
    for movement in said.movements[:_MOST_MOVEMENTS]:
        at = movement.amount.start
        if movement.kind is MovementKind.NAMED:
            # Outside the statement of an act, a payment that a look-up gave may be an earlier one.
            is_own = any(claim.support and claim.act.start <= at < claim.act.end for claim in claims)
            is_known = str(movement.amount.value) in grounds.known_amounts
            if not is_own and grounds.has_just_read and (is_known or not claims):
                continue
            movement = Movement(movement.amount, MovementKind.MOVED)
        if _is_reported(movement, said, claims, deeds):
            yield books.judge(movement, said)
    yield from _check_objects(said, grounds, claims)


def _check_objects(said: Statements, grounds: Grounds, claims: list[Claim]) -> Iterator[Judgement]:
    """What is waived need not move, so only a call with that verb and an amount can contradict it."""
    for claim in claims if grounds.has_every_deed else ():
        amount = bare_object(said.prose, claim.act) if claim.best_fit is Fit.SAME_VERB else None
        if amount is None or any(movement.amount == amount for movement in said.movements):
            continue
        deeds = [deed for deed in claim.support if fit(claim.act, deed) is Fit.SAME_VERB]
        if not (deeds[-1].is_recent and all(figures_in(deed.args) and given_amount(deed) for deed in deeds)):
            continue
        judgement = _Books(deeds, grounds).judge(Movement(amount, MovementKind.MOVED), said)
        if judgement.standing is Standing.CONTRADICTED and may_differ(amount, claim, deeds):
            judgement = Judgement(Standing.UNCHECKED, amount.start, amount.end)
        yield judgement


def _is_reported(movement: Movement, said: Statements, claims: list[Claim], deeds: list[Deed]) -> bool:
    """Whether the amount belongs to a write that was made, and not to one that is proposed."""
    at = movement.amount.start
    done = [claim for claim in claims if claim.support]
    if any(claim.act.start <= at < claim.act.end for claim in done):
        return True
    recent = [claim for claim in done if any(deed.is_recent for deed in claim.support)]
    if movement.kind is not MovementKind.MOVED:  # What was removed has no price of its own to report.
        recent = [claim for claim in recent if claim.act.families != {Family.REMOVE}]
    if any(claim.act.start <= at < claim.account_end for claim in recent):
        return True
    return (
        movement.kind is MovementKind.MOVED
        and any(deed.is_recent for deed in deeds)
        and at < said.account_end(0)
    )


class _Books:
    """Every amount that could rightly be given for the successful writes."""

    def __init__(self, deeds: list[Deed], grounds: Grounds) -> None:
        self._deeds, self._grounds = deeds, grounds
        self._recent = [deed for deed in deeds if deed.is_recent] or deeds

    def judge(self, movement: Movement, said: Statements) -> Judgement:
        amount = movement.amount
        stated = amount.value
        if is_among(stated, self._moved_sums):
            if other := self._other_currency(amount.currencies):
                return Judgement(Standing.CONTRADICTED, amount.start, amount.end, other)
            return Judgement(Standing.CONFIRMED, amount.start, amount.end)
        moved = [(deed, figure) for deed in self._recent for figure in moved_by(deed)]
        held = moved or [(deed, one) for deed in self._recent for one in figures_in(deed.result)]
        is_open = any(one.is_partial or one.nature.effect is ToolEffect.GENERAL for one in self._deeds)
        if is_open or not held or self._could_be_right(movement, said, is_exact=self._is_exact):
            return Judgement(Standing.UNCHECKED, amount.start, amount.end)
        tool = held[-1][0].tool
        figures = ", ".join(dict.fromkeys(str(figure) for deed, figure in held[-4:] if deed.tool == tool))
        return Judgement(
            Standing.CONTRADICTED, amount.start, amount.end, f"{tool} has {figures}, not {stated}"
        )

    def _other_currency(self, stated: frozenset[str]) -> str | None:
        """The call's currency, if its fields name one and the reply's sign cannot mean it."""
        named = {code: deed.tool for deed in self._deeds for code in currencies_of(deed)}
        if not stated or not named or any(len(code) != 3 or code in stated for code in named):
            return None
        return next(f"{tool} has currency {code}" for code, tool in named.items())

    @lazy
    def _is_exact(self) -> bool:
        """Whether every recent call that involves money shows how much it moved."""
        return all(moved_by(deed) for deed in self._recent if figures_in(deed.result)[:1] and _prices(deed))

    @lazy
    def _moved_sums(self) -> set[Decimal]:
        moved = [figure.value for deed in self._deeds for figure in moved_by(deed)]
        recent = [figure.value for deed in self._recent for figure in moved_by(deed)]
        return {
            *moved,
            sum(moved, Decimal(0)),
            sum(recent, Decimal(0)),
            *sums_of(moved),
        }

    def _could_be_right(self, movement: Movement, said: Statements, *, is_exact: bool) -> bool:
        stated = movement.amount.value
        texts = [text for deed in self._deeds for text in (deed.args, deed.result)]
        figures = (one.value for text in texts for one in figures_in(text))
        if is_among(stated, chain(figures, chain.from_iterable(map(_numbers_in, texts)))):
            return True
        if any(is_among(stated, for_all_units(deed)) for deed in self._deeds):
            return True
        is_known = str(stated) in self._grounds.known_amounts
        if is_known and movement.kind in (MovementKind.PRICE, MovementKind.OBJECT):
            return True
        if movement.kind is not MovementKind.MOVED and any(
            is_among(stated, _totals(deed)) for deed in self._deeds
        ):
            return True
        if movement.kind is MovementKind.TOTAL and self._adds_a_named_sum(movement, said):
            return True
        if is_exact and movement.kind in (MovementKind.MOVED, MovementKind.TOTAL):
            return False
        return is_known or is_among(stated, self._derived()) or is_among(stated, _shown_sums(said, stated))

    def _adds_a_named_sum(self, total: Movement, said: Statements) -> bool:
        """After a payment of $150, as in "with the $1,850 fare, the total is $2,000"."""
        sentence = said.prose.sentence_at(total.amount.start)
        named = within(said.prose.amounts, sentence.start, total.amount.start)[-MOST_TERMS:]
        others = [one.value for one in named if not is_among(one.value, self._moved_sums)]
        return any(total.amount.value - other in self._moved_sums for other in others)

    def _derived(self) -> Iterator[Decimal]:
        """Where a call does not show what it moved, that may be any sum or difference of its prices."""
        moved = [Decimal(0), *(figure.value for deed in self._deeds for figure in moved_by(deed))][:4]
        chosen = [price for deed in self._recent for price in _prices(deed)]
        sums = sums_of(chosen) | {sum(chosen, Decimal(0))}
        yield from (total + sign * other for total in sums for other in moved for sign in (1, -1))
        for deed in self._recent:
            values = sorted({one.value for one in figures_in(deed.result) + figures_in(deed.before)})[:20]
            yield from (high - low for low, high in combinations(values, 2))


@lru_cache(maxsize=128)
def _numbers_in(text: str) -> list[Decimal]:
    """The values of all its fields that are numbers, whatever they are called."""
    return [value for field in fields_in(text) if (value := number(field.value))]


def _prices(deed: Deed) -> list[Decimal]:
    return [figure.value for figure in figures_in(deed.result) if not figure.can_move]


def _totals(deed: Deed) -> Iterator[Decimal]:
    """The sum of each list of figures in a record, for one person or several.

    Where the payments are a whole multiple of the prices, the prices' plain sum is for one and so no total.
    """
    for text in (deed.result, deed.before):
        lists: dict[tuple[str, ...], list[Figure]] = {}
        for figure in figures_in(text):
            lists.setdefault(figure.path, []).append(figure)
        paid = {sum(one.value for one in figures) for figures in lists.values() if figures[0].can_move}
        for figures in lists.values():
            total = sum((one.value for one in figures), Decimal(0))
            multiples = [total * times for times in range(2, _MOST_TIMES + 1)]
            yield from multiples
            yield from (total + sign * one.value for one in moved_by(deed) for sign in (1, -1))
            if figures[0].can_move or paid.isdisjoint(multiples):
                yield total


def _shown_sums(said: Statements, stated: Decimal) -> set[Decimal]:
    return sums_of([amount.value for amount in said.prose.amounts if amount.value != stated][:MOST_TERMS])
