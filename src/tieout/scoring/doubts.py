"""Fields that are wrong only by one reading of a value that has two, such as 03/04/2026."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, cast

from msgspec.structs import replace

from tieout.documents.json_values import EXACT
from tieout.scoring import ambiguities, matching
from tieout.scoring.result import Field, Reason, Score, UncheckedError, tally
from tieout.values import currencies, loose_dates, number_words, numbers, serial_dates, shorthands, spellings
from tieout.values.instants import Zone
from tieout.values.numbers import Quantity

_LONGEST = 120
_BALANCE = re.compile(r"(.*[^A-Za-z])([CD]R)\.?", re.IGNORECASE)
_VERSION = re.compile(r"[0-9]\.[0-9]+")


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


def _readings(value: object, other: object) -> Iterator[tuple[Any, str]]:
    if isinstance(other, str) and (moment := serial_dates.read(value)) and matching.number(other) is None:
        yield moment, ambiguities.SERIAL_DATE
    if isinstance(value, str) and len(value) <= _LONGEST:
        yield from _as_dates(value, other)
        yield from _as_balances(value, other)
        yield from _by_either_mark(value, other)
        yield from _as_numbers(value, other)


def _as_dates(text: str, other: object) -> Iterator[tuple[str, str]]:
    times = spellings.possible_times(text)
    yield from ((time, ambiguities.DATE_ORDER) for time in times)
    if isinstance(other, str) and set(times) & set(spellings.possible_times(other)):
        yield other, ambiguities.DATE_ORDER
    for time in filter(None, map(spellings.read_evident_time, loose_dates.in_each_zone(text))):
        yield time, ambiguities.TIME_ZONE
    for time in filter(None, [*times, matching.respelt(text)]):
        if time[:4] not in numbers.narrowed(text):
            century = "19" if time.startswith("20") else "20"
            yield century + time[2:], ambiguities.CENTURY


def _balance(value: object) -> tuple[Decimal, str] | None:
    found = _BALANCE.fullmatch(value.strip()) if isinstance(value, str) else None
    amount = matching.number(found[1]) if found else None
    return (amount, found[2].upper()) if found and amount is not None else None


def _as_balances(text: str, other: object) -> Iterator[tuple[object, str]]:
    """A credit is positive to a bank's customer and negative in a ledger, and Cr is also India's crore."""
    if not (balance := _balance(text)):
        return
    amount, side = balance
    if counterpart := _balance(other):
        if counterpart == balance and not numbers.units_differ(amount, counterpart[0]):
            yield other, ambiguities.BALANCE
        return
    for factor in (1, -1, number_words.SCALES["crore"]) if side == "CR" else (1, -1):
        scaled = EXACT.multiply(amount, factor)
        yield Quantity(scaled, amount.unit) if type(amount) is Quantity else scaled, ambiguities.BALANCE


def _by_either_mark(text: str, other: object) -> Iterator[tuple[object, str]]:
    if spellings.is_open_number(text):
        is_thousands = "," in text and not _may_have_three_decimals(text, other)
        for mark in ("point",) if is_thousands else ("point", "comma"):
            yield spellings.read_number(text, mark), ambiguities.DECIMAL_MARK


def _may_have_three_decimals(text: str, other: object) -> bool:
    """Fuel costs 1,859 € and a dinar has a thousand parts, but nobody writes five dollars as $5,000."""
    amounts = map(matching.number, (text, other))
    units = [amount.unit for amount in amounts if type(amount) is Quantity]
    codes = frozenset().union(*map(currencies.could_mean, units))
    if not codes or any(currencies.minor_digits(code) == 3 for code in codes):
        return True
    return codes.isdisjoint(currencies.POINT_CURRENCIES) and not re.search(",[0-9]{2}0", text)


def _as_numbers(text: str, other: object) -> Iterator[tuple[Decimal, str]]:
    amount, counterpart = matching.number(text), matching.number(other)
    if counterpart is None:
        return
    if spellings.may_be_an_id(text):
        if not (isinstance(other, str) and spellings.may_be_an_id(other)):
            yield cast(Decimal, spellings.read_number(text, "point")), ambiguities.AMOUNT_OR_ID
    elif type(amount) is Decimal and not _are_codes(text, other):
        yield amount, ambiguities.NUMBER_OR_CODE
    elif type(amount) is Quantity and amount.unit == numbers.PER_CENT and type(counterpart) is Decimal:
        yield amount * 100, ambiguities.PERCENTAGE
    elif amount is not None and shorthands.is_in_hundredths(text) and type(counterpart) is Decimal:
        yield amount * 100, ambiguities.HUNDREDTHS


def _are_codes(text: str, other: object) -> bool:
    """As 007 is, and as the versions 1.1 and 1.10 are beside each other."""
    if spellings.spelling_of(text) not in spellings.NUMBERS:
        return True
    if not isinstance(other, str):
        return False
    is_padded = other.isdecimal() and other.startswith("0")
    return is_padded or bool(_VERSION.fullmatch(text) and _VERSION.fullmatch(other))
