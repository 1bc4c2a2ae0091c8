"""The one grammar of written dates and times. Cells, claims and prose each take the parts that suit them.

Drills run these patterns in DuckDB too, so they keep to what both Python and RE2 read alike.
"""

import datetime as dt
import re
from functools import cache

from tieout.values import languages
from tieout.values.numbers import SPACES

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905


def _any_name(names: list[str], *others: str) -> str:
    return "(?i:" + "|".join([*others, *(f"{name[:3]}(?:{name[3:]})?" for name in names)]) + r")\.?"


MONTH_NAME, WEEKDAY_NAME = _any_name(MONTHS, "sept"), _any_name(WEEKDAYS, "tues", "thurs", "thur")
#: Python folds the case of ASCII alone here, and RE2 of all letters, so the others are spelt in each case.
_FOREIGN_MONTHS = {
    spelt: number
    for name, number in languages.MONTHS.items()
    for spelt in ([name] if name.isascii() else [name, name.title(), name.upper()])
}
_FOREIGN_MONTH = (
    f"(?:(?i:{'|'.join(sorted(filter(str.isascii, _FOREIGN_MONTHS)))})"
    rf"|{'|'.join(sorted(name for name in _FOREIGN_MONTHS if not name.isascii()))})\.?"
)
MONTH, DAY = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])"
YEAR, ANY_YEAR = "[0-9]{4}", "(?:[0-9]{4}|[0-9]{2})"
ORDINAL = f"{DAY}(?:st|nd|rd|th)?"

HOUR, HOUR_OF_TWELVE, SIXTY = "(?:[01][0-9]|2[0-3])", "(?:0?[1-9]|1[0-2])", "[0-5][0-9]"

_OFFSET = "(?: ?([Zz]|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2}(?::[0-9]{2})?)?))?"
_SECONDS = "(?::([0-9]{2})([.,][0-9]{1,30})?)?"
_HALF = rf"[{SPACES}]?([AaPp])\.?[Mm]\.?"
#: What follows a day to make it a moment, as programs write it.
COMMON_CLOCK = f"(?:[Tt]|,? +)([0-9]{{1,2}}):([0-9]{{2}}){_SECONDS}(?:[{SPACES}]?([AaPp])[Mm])?{_OFFSET}"
#: The same with what people add: "at 3 p.m.".
CLOCK = f"(?:[Tt]|,? +(?:at +)?)([0-9]{{1,2}})(?::([0-9]{{2}}){_SECONDS}(?:{_HALF})?|{_HALF}){_OFFSET}"
#: A time of day without a date, or a length of time such as 36:00:00.
TIME_OF_DAY = (
    f"{HOUR_OF_TWELVE}(?::{SIXTY}(?::{SIXTY})?)?{_HALF}"
    rf"|[0-9]{{1,5}}:{SIXTY}(?::{SIXTY}(?:\.[0-9]{{1,9}})?)?"
)

_SHORT_YEARS_FROM = 1969  # As POSIX reads two digits.


def in_order(first: str, second: str) -> str:
    """The pattern of 03/04/2026 or 03-04-2026, given those of its first two parts."""
    return rf"{first}/{second}/{ANY_YEAR}|{first}-{second}-{YEAR}"


#: Days that can be read in only one way.
COMMON_EVIDENT_DAY = "|".join(
    [
        f"{YEAR}-{MONTH}-{DAY}",
        f"{YEAR}/{MONTH}/{DAY}",
        rf"{YEAR}\.{MONTH}\.{DAY}",
        rf"{DAY}\. ?{MONTH}\. ?{YEAR}",  # Few who write points put the month first.
        rf"{ORDINAL}\.?[ -]{MONTH_NAME},?[ -]{ANY_YEAR}",
        f"{MONTH_NAME} {ORDINAL},? {YEAR}",
        *(in_order(same, same) for same in [*(f"0?{n}" for n in range(1, 10)), "10", "11", "12"]),
    ]
)
EVIDENT_DAY = "|".join(
    [
        COMMON_EVIDENT_DAY,
        f"(?:the )?{ORDINAL} of {MONTH_NAME},? {YEAR}",
        f"{DAY}/?{MONTH_NAME}/?{YEAR}",
        f"{MONTH_NAME}[-/ ]{DAY}[-/,]{YEAR}",
        f"{YEAR}[-/ ]{MONTH_NAME}[-/ ]{DAY}",
        f"{YEAR}[年년] ?{MONTH}[月월] ?{DAY}[日일]",
        rf"{DAY}(?:er|\.?[º°]|\.)?(?: de | |-|/)(?:{_FOREIGN_MONTH}|{MONTH_NAME})"
        rf"(?:(?: del? |,? |/){YEAR}(?: г\.?| года| r\.)?|[- ][0-9]{{2}}|-{YEAR})",
    ]
)
#: 04.13.2026, which shows that its writer puts the month first even with points.
POINTED_MDY = rf"{MONTH}\.(?:1[3-9]|2[0-9]|3[01])\.{YEAR}"


def after_weekday(day: str) -> str:
    """The pattern of a day with or without the name of its weekday."""
    return f"(?:{WEEKDAY_NAME},? )?(?:{day})"


def month_number(name: str) -> int:
    """1 for "Jan" or "january"."""
    return [month[:3] for month in MONTHS].index(name[:3].lower()) + 1


def full_year(digits: str) -> int:
    """2026 for "26" or "2026"."""
    year = int(digits)
    return _SHORT_YEARS_FROM + (year - _SHORT_YEARS_FROM) % 100 if len(digits) == 2 else year


def hour_of_day(hour: int, half: str | None) -> int:
    """The hour from 0 to 23, where `half` is "a", "p" or nothing. Raises ValueError for 13 pm."""
    if half and not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + (12 if half in "Pp" else 0) if half else hour


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def read_date(text: str, order: str) -> str | None:
    """ISO 8601 text for text that fits the pattern of a day, with or without a clock.

    `order` is "dmy" or "mdy", or "m.d.y" if the month is first in a date with points too. A day that no
    calendar has, or that is not the weekday named, gives None.
    """
    clock = _compiled(f"{CLOCK}$").search(text)
    weekday = _compiled(f"{WEEKDAY_NAME},? ").match(text)
    try:
        day = _day(text[weekday.end() if weekday else 0 : clock.start() if clock else None], order)
        if weekday and not WEEKDAYS[day.weekday()].startswith(weekday[0][:3].lower()):
            return None
        return f"{day.isoformat()}T{_clock(clock)}" if clock else day.isoformat()
    except ValueError:
        return None


def read_time_of_day(text: str) -> str | None:
    """ "13:30:00" for "1:30 PM" or "13:30", and None for text that is no `TIME_OF_DAY`."""
    if not _compiled(TIME_OF_DAY).fullmatch(text):
        return None
    hours, minute, second, fraction = [*re.findall("[0-9]+", text), "00", "00", ""][:4]
    half = re.search("[AaPp]", text)
    fraction = f".{fraction}".rstrip("0").rstrip(".")
    return f"{hour_of_day(int(hours), half and half[0]):02}:{minute}:{second}{fraction}"


def _day(text: str, order: str) -> dt.date:
    parts = re.findall("[0-9]+", text)
    if len(parts) == 2:
        year, day = parts if len(parts[0]) == 4 else reversed(parts)
        return dt.date(full_year(year), _named_month(text), int(day))
    if len(parts[0]) == 4:
        return dt.date(*map(int, parts))
    if "." in text:
        order = "mdy" if int(parts[1]) > 12 or (order == "m.d.y" and int(parts[0]) <= 12) else "dmy"
    day, month = parts[:2] if order == "dmy" else reversed(parts[:2])
    return dt.date(full_year(parts[2]), int(month), int(day))


def _named_month(text: str) -> int:
    if ". listopada" in text.lower():  # Poland's November, but written so it is Croatia's October.
        raise ValueError(text)
    for word in re.findall(r"[^\W\d_]+", text):
        if number := _FOREIGN_MONTHS.get(word) or _FOREIGN_MONTHS.get(word.lower()):
            return number
    return month_number(_compiled(MONTH_NAME).findall(text)[0])


def _clock(clock: re.Match[str]) -> str:
    hours, minute, second, fraction, half, lone_half, offset = clock.groups("")
    time = dt.time(hour_of_day(int(hours), half or lone_half), int(minute or 0), int(second or 0))
    return time.isoformat() + fraction.replace(",", ".") + ("Z" if offset.isalpha() else offset)
