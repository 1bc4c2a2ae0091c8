"""How far a wrong number or time is from the record."""

import datetime as dt
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import NamedTuple

from tieout.documents.json_values import EXACT
from tieout.scoring.matching import number
from tieout.scoring.result import Field
from tieout.values.numbers import units_differ
from tieout.values.plurals import counted

_ROUNDED = Context(prec=28, Emax=MAX_EMAX, Emin=MIN_EMIN)
_MOST_DIGITS = 24


class Deviation(NamedTuple):
    """The claim less the record."""

    difference: Decimal
    per_cent: Decimal | None
    """Of the record's size. None if the record says 0."""


def of_number(field: Field) -> Deviation | None:
    """None unless the field is wrong, and both sides are numbers in currencies that can be the same."""
    if field.match or field.rule not in ("float", "integer", "amount"):
        return None
    claimed, recorded = number(field.claim), number(field.record)
    if claimed is None or recorded is None or claimed == recorded or units_differ(claimed, recorded):
        return None
    difference = EXACT.subtract(claimed, recorded)
    share = _ROUNDED.divide(_ROUNDED.scaleb(difference, 2), recorded.copy_abs()) if recorded else None
    return Deviation(difference, share)


def size(field: Field) -> Decimal:
    """A wrong number's error in per cent, with a record of 0 counted as 1. Any other field has 0."""
    found = of_number(field)
    return Decimal(0) if found is None else (found.per_cent or found.difference.scaleb(2)).copy_abs()


def gravity(field: Field) -> tuple[bool, float, Decimal]:
    """Sorts wrong fields: whether one must match, then its weight, then the size of its error."""
    return field.must_match, field.weight, size(field)


def describe(field: Field) -> str | None:
    """Such as "13,500.00 too high (+10.5%)" or "30 minutes early"."""
    if found := of_number(field):
        is_high = found.difference > 0
        words = f"{_grouped(found.difference.copy_abs())} too {'high' if is_high else 'low'}"
        if found.per_cent is None:
            return words
        return f"{words} ({'+' if is_high else '-'}{_per_cent(found.per_cent.copy_abs())}%)"
    return None if field.match else _of_time(field)


def _grouped(amount: Decimal) -> str:
    is_long = abs(amount.adjusted()) > _MOST_DIGITS or len(amount.as_tuple().digits) > 2 * _MOST_DIGITS
    return f"{amount:.3g}" if is_long else f"{amount:,f}"


def _per_cent(share: Decimal) -> str:
    """Three figures, or the whole number if that is longer."""
    figures = max(3, min(share.adjusted() + 1, _MOST_DIGITS))
    return _grouped(Context(prec=figures, Emax=MAX_EMAX, Emin=MIN_EMIN).normalize(share))


def _of_time(field: Field) -> str | None:
    texts = field.instants or ((field.claim, field.record) if field.rule == "date" else None)
    if texts is None:
        return None
    try:
        claimed, recorded = (dt.datetime.fromisoformat(text) for text in texts)
        gap = (claimed - recorded).total_seconds()
    except (TypeError, ValueError):  # One side is no time, or lies outside the calendar.
        return None
    parts, rest = [], int(abs(gap))
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        count, rest = divmod(rest, length)
        parts += [counted(count, unit)] if count else []
    return f"{' '.join(parts[:2]) or 'less than a second'} {'late' if gap > 0 else 'early'}"
