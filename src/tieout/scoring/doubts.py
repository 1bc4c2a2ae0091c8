"""Fields that are wrong only by one reading of a value that has two, such as 03/04/2026."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from tieout.scoring import matching
from tieout.scoring.result import Field, Reason, Score, UncheckedError, tally
from tieout.values import numbers, serial_dates, spellings
from tieout.values.instants import Zone

_LONGEST = 120


def deciding(result: Score, is_doubtful: Callable[[Field], object]) -> list[Field]:
    """The doubtful ones among the wrong fields, if the result would be another were they right."""
    doubtful = {field.path: field for field in result.wrong if is_doubtful(field)} if result.score else {}
    if not doubtful:
        return []
    without = tally([replace(field, match=field.match or field.path in doubtful) for field in result.fields])
    return [] if without.classification is result.classification else list(doubtful.values())


def check(result: Score, timezone: str) -> None:
    """Raises UncheckedError where a result rests on one reading of a value that has another."""
    zone = Zone(timezone)
    if fields := deciding(result, lambda field: _doubt(field, zone)):
        raise UncheckedError(f"{fields[0].path} may be right: {_doubt(fields[0], zone)}")


def _doubt(field: Field, zone: Zone) -> str | None:
    """What is open about a wrong field that another reading makes right. It does not quote the record."""
    if field.reason not in (Reason.DIFFERS, Reason.WRONG_TYPE, Reason.STALE):
        return None
    if field.rule in ("exact", "object", "list") or isinstance(field.claim, dict | list):
        return None
    for claim, doubt in _readings(field.claim, field.record):
        if _match(claim, field.record, zone):
            return f"the claim's {field.claim!r} {doubt}"
    for record, doubt in _readings(field.record, field.claim):
        if _match(field.claim, record, zone):
            return f"the record's value {doubt}"
    return None


def _match(claim: Any, record: Any, zone: Zone) -> bool:
    rule = matching.rule_for(record, None)
    return matching.mismatch(claim, record, rule, matching.Tolerance(absolute=Decimal(0)), zone) is None


def _may_be_a_code(value: object) -> bool:
    return isinstance(value, str) and type(matching.number(value)) is not numbers.Quantity


def _readings(value: object, other: object) -> Iterator[tuple[Any, str]]:
    if isinstance(other, str) and (moment := serial_dates.read(value)) and matching.number(other) is None:
        yield moment, "is a number, as which a spreadsheet stores a date that has lost its format"
    if not isinstance(value, str) or len(value) > _LONGEST:
        return
    for time in spellings.possible_times(value):
        yield time, "does not show the order of its day, month and year; write dates as 2026-03-04"
    if spellings.is_open_number(value):
        for mark in ("point", "comma"):
            yield spellings.read_number(value, mark), "does not show which mark is the decimal one"
    amount = matching.number(value)
    if type(amount) is Decimal and "." in value and not _may_be_a_code(other):
        yield amount, 'is text, which may be a number or a code; for a number, give the field type = "float"'
    if type(amount) is numbers.Quantity and type(matching.number(other)) is Decimal:
        if amount.unit == numbers.PER_CENT:
            yield amount * 100, "is a percentage, and the other side does not show whether it is one too"
        elif spellings.may_be_an_id(value):
            yield Decimal(amount), 'may be an amount or an id; for an amount, give the field type = "float"'
