"""Dates and times of day in prose: `May 20th`, `20.05.2024`, `2024-05-20`, `3:30 p.m.`, `15:30`."""

import datetime as dt
import re
from collections.abc import Iterator

import msgspec

from tieout.values.date_grammar import DAY, MONTH, MONTH_NAME, ORDINAL, full_year, hour_of_day, month_number

_A_LEAP_YEAR = 2000
_YEAR = "(?:19|2[01])[0-9]{2}"
_STARTS, _ENDS = r"(?<![\w$€£#/-])(?<!\d[.,:])", r"(?![\w%/]|[.,:]\d)"
_NAME = rf"(?P<month>(?!may|mar\b|march){MONTH_NAME})"  # In lower case these are verbs.
_FORMS = tuple(
    re.compile(f"{_STARTS}{form}")
    for form in (
        rf"(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>{MONTH})(?P=mark)(?P<day>{DAY})(?:(?=T\d)|{_ENDS})",
        rf"(?P<day>{DAY})\.(?P<month>{MONTH})\.(?P<year>{_YEAR}){_ENDS}",
        rf"(?P<month>{DAY})(?P<open>[-/])(?P<day>{DAY})(?P=open)(?P<year>{_YEAR}|(?<=/)\d\d){_ENDS}",
        rf"{_NAME} (?:the )?(?P<day>{ORDINAL})(?:,? (?P<year>{_YEAR}))?{_ENDS}",
        rf"(?P<day>{ORDINAL})(?: of |[ -]){_NAME}(?:,?[ -](?P<year>{_YEAR}){_ENDS}|(?!\w| \d\d?\b(?!:)))",
    )
)
#: The numbers that may be a date's first. The forms are tried only there, which is many times faster.
_FIRST_NUMBER = re.compile(r"\d(?<![\w$/#-]\d)(?:\d{3}(?=[-/.]\d)|\d?(?!\d|:\d))")
_MONTH_BEFORE = re.compile(rf"\b{MONTH_NAME} (?:the )?$")
_LONGEST_MONTH = len("September the ")
_DAY_FIRST = re.compile(r"[-/.]\d|(?:st|nd|rd|th)?(?: of |[ -])[JFMASONDjfasond]")
_TIME = re.compile(
    r"(?P<hour>\d(?<![^\WT]\d)(?<![$€£#.,:/+]\d)(?<!:\d\d:\d\d-\d)\d?)"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?|\.(?P<pointed>[0-5]\d)(?= ?[apAP]))?"
    r"(?:[ \u00a0\u202f]?(?P<half>[apAP])(?:\.[mM]\.|[mM]\b)|(?<=:\d\d)(?![\d:]))"
)
_HALF_FOLLOWS = re.compile(r" ?(?:[-–—]|to|and|until) ?\d\d?(?::\d\d)? ?[apAP]\.?[mM]\b")


class Date(msgspec.Struct, frozen=True):
    """`readings` holds each (month, day) that the words can mean: two for 03/04/2026, and otherwise one."""

    year: int | None
    readings: tuple[tuple[int, int], ...]
    start: int
    end: int


class Time(msgspec.Struct, frozen=True):
    """`hours` holds each hour, from 0 to 23, that the words can mean: two for 3:30, and one for 15:30."""

    hours: tuple[int, ...]
    minute: int
    second: int | None
    start: int
    end: int


def find_dates(text: str) -> list[Date]:
    """In order of place. A day that no calendar has, such as 30 February, is not a date."""
    dates: list[Date] = []
    for start in _starts(text):
        if not dates or start >= dates[-1].end:
            found = next(filter(None, (form.match(text, start) for form in _FORMS)), None)
            if found and found[0].isascii() and (date := _date(found)).readings:
                dates.append(date)
    return dates


def _starts(text: str) -> Iterator[int]:
    for number in _FIRST_NUMBER.finditer(text):
        start = number.start()
        may_follow_month = text[start - 1 : start] == " "
        if may_follow_month and (month := _MONTH_BEFORE.search(text, max(0, start - _LONGEST_MONTH), start)):
            yield month.start()
        if _DAY_FIRST.match(text, number.end()):
            yield start


def find_times(text: str) -> list[Time]:
    """In order of place. A bare hour counts only with am or pm."""
    return [time for time in map(_time, _TIME.finditer(text)) if time.hours]


def _date(found: re.Match[str]) -> Date:
    year = full_year(found["year"]) if found["year"] else None
    month = int(found["month"]) if found["month"].isdigit() else month_number(found["month"])
    day = int(found["day"].rstrip("stndrh"))
    orders = [(month, day), (day, month)] if found.groupdict().get("open") else [(month, day)]
    end = found.end() - found[0].endswith(".")  # That point may end the sentence.
    return Date(year, tuple(dict.fromkeys(_on_the_calendar(year, orders))), found.start(), end)


def _on_the_calendar(year: int | None, orders: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for month, day in orders:
        try:
            dt.date(year or _A_LEAP_YEAR, month, day)
        except ValueError:
            continue
        yield month, day


def _time(found: re.Match[str]) -> Time:
    minute, second = int(found["minute"] or found["pointed"] or 0), found["second"]
    return Time(_hours(found), minute, int(second) if second else None, *found.span())


def _hours(found: re.Match[str]) -> tuple[int, ...]:
    hour = int(found["hour"])
    if hour > 12 or not hour:
        return (hour,) if hour < 24 else ()
    if found["half"]:
        return (hour_of_day(hour, found["half"]),)
    is_of_24 = found["hour"].startswith("0") or found["second"]
    return (
        (hour,)
        if is_of_24 and not _HALF_FOLLOWS.match(found.string, found.end())
        else (hour % 12, hour % 12 + 12)
    )
