"""The ways that a cell can spell a number, a date or a truth value, and the plain value of each.

Drills run these patterns in DuckDB too, so they keep to what both Python and RE2 read alike.
"""

import datetime as dt
import re
from decimal import Decimal
from enum import Enum
from functools import cache

from tieout.documents.json_values import parse_decimal
from tieout.values import numbers
from tieout.values.currencies import CELL_SIGNS
from tieout.values.numbers import LEAD, grouped

PADDING = " \t\u00a0\u202f"

_GAP = "[ \u00a0\u202f]"
_MONEY = f"[{CELL_SIGNS}]"
_POWER = "(?:[eE][-+]?[0-9]{1,3})"

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NAME = "(?i:sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r")\.?"
_MONTH, _DAY = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])"
_YEAR, _ANY_YEAR = "[0-9]{4}", "(?:[0-9]{4}|[0-9]{2})"
_ORDINAL = f"{_DAY}(?:st|nd|rd|th)?"
_CLOCK = (
    f"(?:[Tt]|,? +)([0-9]{{1,2}}):([0-9]{{2}})(?::([0-9]{{2}})([.,][0-9]{{1,30}})?)?(?:{_GAP}?([AaPp])[Mm])?"
    "(?: ?([Zz]|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2}(?::[0-9]{2})?)?))?"
)


def _amount(digits: str) -> str:
    money = f"(?:{_MONEY}{_GAP}?)?(?:{digits})(?:{_GAP}?{_MONEY})?"
    return rf"[-−]?{money}|{money}-|{_MONEY}{_GAP}?-(?:{digits})|\({money}\)"


def _fraction(mark: str, group: str) -> str:
    return f"[+]?(?:{numbers.WHOLE}?{mark}[0-9]+{_POWER}?|{grouped(group)}{mark}[0-9]+)"


def _in_order(first: str, second: str) -> str:
    return rf"{first}/{second}/{_ANY_YEAR}|{first}-{second}-{_YEAR}"


_EVIDENT_DAY = "|".join(
    [
        f"{_YEAR}-{_MONTH}-{_DAY}",
        f"{_YEAR}/{_MONTH}/{_DAY}",
        rf"{_YEAR}\.{_MONTH}\.{_DAY}",
        rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}",  # Nobody who writes points puts the month first.
        rf"{_ORDINAL}\.?[ -]{_MONTH_NAME},?[ -]{_ANY_YEAR}",
        f"{_MONTH_NAME} {_ORDINAL},? {_YEAR}",
        *(_in_order(same, same) for same in [*(f"0?{n}" for n in range(1, 10)), "10", "11", "12"]),
    ]
)


class Spelling(Enum):
    """A cell has the first spelling that it fits, once its padding is gone. Any other cell is text."""

    INTEGER = "0|-?[1-9][0-9]*"
    WHOLE = _amount(numbers.WHOLE)  # $12, (12), 1 200
    OPEN_POINT = _amount(rf"[+]?{LEAD}\.[0-9]{{3}}")  # 1.234
    OPEN_COMMA = _amount(f"[+]?{LEAD},[0-9]{{3}}")  # 1,234
    GROUPED_BY_COMMA = _amount(grouped(","))  # 1,234,567
    GROUPED_BY_POINT = _amount(rf"{LEAD}(?:\.[0-9]{{3}})+")
    POINT = _amount(_fraction(r"\.", ","))
    COMMA = _amount(_fraction(",", r"\."))
    POWER = "-?(?:[1-9][eE][0-9]{1,2}|[1-9][0-9]*[eE][-+][0-9]{1,3})"  # But 12E45 is an id.
    NOT_FINITE = "(?i:nan|[-+]?inf(?:inity)?)"
    TRUTH = "(?i:true|false)"
    DAY = _EVIDENT_DAY
    TIME = f"(?:{_EVIDENT_DAY}){_CLOCK}"
    OPEN_DAY = _in_order(_MONTH, _MONTH)  # 03/04/2026
    OPEN_TIME = f"(?:{_in_order(_MONTH, _MONTH)}){_CLOCK}"
    DMY_DAY = _in_order(_DAY, _MONTH)
    DMY_TIME = f"(?:{_in_order(_DAY, _MONTH)}){_CLOCK}"
    MDY_DAY = _in_order(_MONTH, _DAY)
    MDY_TIME = f"(?:{_in_order(_MONTH, _DAY)}){_CLOCK}"
    TEXT = "(?s:.+)"


_S = Spelling
_WITH_EITHER = {_S.INTEGER, _S.WHOLE, _S.OPEN_POINT, _S.OPEN_COMMA, _S.POWER, _S.NOT_FINITE}
_WITH_MARK = {
    "point": _WITH_EITHER | {_S.POINT, _S.GROUPED_BY_COMMA},
    "comma": _WITH_EITHER | {_S.COMMA, _S.GROUPED_BY_POINT},
}
NUMBERS = frozenset(_WITH_MARK["point"] | _WITH_MARK["comma"])
DAYS = frozenset({_S.DAY, _S.OPEN_DAY, _S.DMY_DAY, _S.MDY_DAY})
TIMES = DAYS | {_S.TIME, _S.OPEN_TIME, _S.DMY_TIME, _S.MDY_TIME}

_NOT_DIGITS = str.maketrans("−(", "--", f"{PADDING}{CELL_SIGNS})")
_SHORT_YEARS_FROM = 1969  # As POSIX reads two digits.


@cache
def _pattern(spelling: Spelling) -> re.Pattern[str]:
    return re.compile(spelling.value, re.ASCII)


def spelling_of(cell: str) -> Spelling | None:
    """None for a blank cell."""
    cell = cell.strip(PADDING)
    if not cell:
        return None
    if cell[0].isalpha() and not cell[-1].isdigit() and ":" not in cell:  # Spares most text most patterns.
        return next(s for s in (_S.NOT_FINITE, _S.TRUTH, _S.TEXT) if _pattern(s).fullmatch(cell))
    return next(spelling for spelling in Spelling if _pattern(spelling).fullmatch(cell))


def read_number(cell: str, decimal: str) -> int | float | Decimal | None:
    """The number in a cell whose decimal mark is "point" or "comma", or None if it holds none."""
    cell = cell.strip(PADDING)
    spelling = spelling_of(cell.removeprefix("+"))
    if spelling not in _WITH_MARK[decimal]:
        return None
    digits = cell.translate(_NOT_DIGITS)
    digits = f"-{digits[:-1]}" if digits.endswith("-") else digits  # As accounting systems write it.
    digits = numbers.bare(digits, decimal)
    try:
        if spelling is _S.NOT_FINITE:
            return float(cell)
        return int(digits) if digits.lstrip("+-").isdigit() else parse_decimal(digits)
    except (ValueError, ArithmeticError):
        return None


def read_time(cell: str, dates: str) -> str | None:
    """A cell's date or time as ISO 8601 text, or None if it holds none. `dates` is "dmy" or "mdy"."""
    cell = cell.strip(PADDING)
    if spelling_of(cell) not in TIMES:
        return None
    clock = re.search(f"{_CLOCK}$", cell)
    try:
        day = _day(cell[: clock.start()] if clock else cell, dates).isoformat()
        return f"{day}T{_time_of_day(clock)}" if clock else day
    except ValueError:
        return None


def _day(text: str, dates: str) -> dt.date:
    parts = re.findall("[0-9]+", text)
    if len(parts[0]) == 4:
        return dt.date(*map(int, parts))
    if name := re.search("[a-z]{3}", text.lower()):
        day, month = int(parts[0]), [full[:3] for full in _MONTHS].index(name[0]) + 1
    elif dates == "dmy" or "." in text:
        day, month = int(parts[0]), int(parts[1])
    else:
        month, day = int(parts[0]), int(parts[1])
    year = int(parts[-1])
    if len(parts[-1]) == 2:
        year = _SHORT_YEARS_FROM + (year - _SHORT_YEARS_FROM) % 100
    return dt.date(year, month, day)


def _time_of_day(clock: re.Match[str]) -> str:
    hours, minute, second, fraction, half, offset = clock.groups("")
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if half in "Pp" else 0)
    time = dt.time(hour, int(minute), int(second or 0)).isoformat()
    return time + fraction.replace(",", ".") + ("Z" if offset.isalpha() else offset)
