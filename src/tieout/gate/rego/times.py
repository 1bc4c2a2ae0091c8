"""Rego's `time.*` builtins, over nanoseconds since 1970. None of them reads a clock."""

import calendar
import datetime as dt
import re
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from tieout.gate.rego.terms import UndefinedError, count, integer, text
from tieout.values import date_grammar

_BILLION = 10**9
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_DAYS = [name.title() for name in date_grammar.WEEKDAYS]
_MONTHS = [name.title() for name in date_grammar.MONTHS]
_RFC3339 = "2006-01-02T15:04:05Z07:00"
_NAMED_LAYOUTS = {
    "ANSIC": "Mon Jan _2 15:04:05 2006",
    "UnixDate": "Mon Jan _2 15:04:05 MST 2006",
    "RubyDate": "Mon Jan 02 15:04:05 -0700 2006",
    "RFC822": "02 Jan 06 15:04 MST",
    "RFC822Z": "02 Jan 06 15:04 -0700",
    "RFC850": "Monday, 02-Jan-06 15:04:05 MST",
    "RFC1123": "Mon, 02 Jan 2006 15:04:05 MST",
    "RFC1123Z": "Mon, 02 Jan 2006 15:04:05 -0700",
    "RFC3339": _RFC3339,
    "RFC3339Nano": "2006-01-02T15:04:05.999999999Z07:00",
}
_ELEMENT = re.compile(
    r"(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|_?_2(?!006)|002|0[1-6]|15|[1-5]|PM|pm"
    r"|[Z-]07(?::00:00|0000|:00|00)?|[.,](?:0+|9+)(?![0-9]))"
)
#: From an element of a Go layout to the field that it holds and the text that it matches.
_FIELDS = {
    "2006": ("year", r"\d{4}"),
    "06": ("short_year", r"\d\d"),
    "January": ("month_name", f"(?i:{'|'.join(_MONTHS)})"),
    "Jan": ("month_name", f"(?i:{'|'.join(name[:3] for name in _MONTHS)})"),
    "Monday": ("weekday", f"(?i:{'|'.join(_DAYS)})"),
    "Mon": ("weekday", f"(?i:{'|'.join(name[:3] for name in _DAYS)})"),
    "01": ("month", r"\d\d"),
    "1": ("month", r"\d\d?+"),
    "02": ("day", r"\d\d"),
    "2": ("day", r"\d\d?+"),
    "_2": ("day", r" ?\d\d?+"),
    "15": ("hour", r"\d\d?+"),
    "03": ("hour", r"0\d|1[0-2]"),
    "3": ("hour", r"1[0-2]|0?\d(?!\d)"),
    "04": ("minute", r"\d\d"),
    "4": ("minute", r"\d\d?+"),
    "05": ("second", r"\d\d"),
    "5": ("second", r"\d\d?+"),
    "PM": ("half", "AM|PM"),
    "pm": ("half", "am|pm"),
    "MST": ("zone", "[A-Z]{3}|[A-Z]{3,4}T"),
}
_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": _BILLION}
_UNITS |= {unit: seconds * _BILLION for unit, seconds in [("m", 60), ("h", 3600), ("d", 86400)]}
_UNITS |= {"w": 7 * _UNITS["d"], "y": 365 * _UNITS["d"]}


def _moment(value: Any) -> tuple[dt.datetime, int]:
    """The whole second and its nanoseconds, from `ns` or `[ns, zone]`."""
    given = value if type(value) is list and value else [value]
    name = text(given[1]) if len(given) > 1 else ""
    if name == "Local":
        raise NotImplementedError("the zone Local depends on the machine; name one such as Europe/Paris")
    try:
        zone = ZoneInfo(name) if name else dt.UTC
    except (KeyError, ValueError, OSError) as error:
        raise UndefinedError from error
    seconds, nanos = divmod(integer(given[0]), _BILLION)
    return (_EPOCH + dt.timedelta(seconds=seconds)).astimezone(zone), nanos


def _nanoseconds(moment: dt.datetime, nanos: int) -> int:
    return integer((moment - _EPOCH) // dt.timedelta(seconds=1) * _BILLION + nanos)


def date(value: object) -> list[int]:
    """`time.date`: the year, month and day."""
    return list(_moment(value)[0].timetuple()[:3])


def clock(value: object) -> list[int]:
    """`time.clock`: the hour, minute and second."""
    return list(_moment(value)[0].timetuple()[3:6])


def weekday(value: object) -> str:
    """`time.weekday`: the day's English name."""
    return _DAYS[_moment(value)[0].weekday()]


def add_date(value: object, years: object, months: object, days: object) -> int:
    """`time.add_date`. As in Go, a day past the end of its month runs on into the next."""
    moment, nanos = _moment(value)
    year, month = divmod((moment.year + count(years)) * 12 + moment.month - 1 + count(months), 12)
    try:
        moment = moment.replace(year, month + 1, 1) + dt.timedelta(moment.day - 1 + count(days))
    except (ValueError, OverflowError) as error:
        raise UndefinedError from error
    return _nanoseconds(moment, nanos)


def diff(one: object, other: object) -> list[int]:
    """`time.diff`: the years, months, days, hours, minutes and seconds between two times."""
    first, second = _moment(one)[0], _moment(other)[0]
    early, late = sorted([first, second.astimezone(first.tzinfo)], key=dt.datetime.timestamp)
    parts = [
        after - before for before, after in zip(early.timetuple()[:6], late.timetuple()[:6], strict=True)
    ]
    sizes = [0, 12, calendar.monthrange(early.year, early.month)[1], 24, 60, 60]
    for place in range(5, 0, -1):
        if parts[place] < 0:
            parts[place] += sizes[place]
            parts[place - 1] -= 1
    return parts


def parse_duration_ns(value: object) -> int:
    """`time.parse_duration_ns`, for text such as "1h30m"."""
    part = rf"([0-9]+\.?[0-9]*|\.[0-9]+)({'|'.join(sorted(_UNITS, key=len, reverse=True))})"
    written = text(value)
    if not re.fullmatch(rf"[-+]?(?:0|(?:{part})++)", written):
        raise UndefinedError
    total = sum(int(Fraction(amount) * _UNITS[unit]) for amount, unit in re.findall(part, written))
    return integer(-total if written[0] == "-" else total)


def parse_rfc3339_ns(value: object) -> int:
    """`time.parse_rfc3339_ns`."""
    return parse_ns(_RFC3339, value)


def parse_ns(layout: object, value: object) -> int:
    """`time.parse_ns`. The layout is one of Go's, or the name of one, such as "RFC822"."""
    pieces = _ELEMENT.split(_NAMED_LAYOUTS.get(text(layout), text(layout)))
    names, pattern = [], ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            pattern += re.sub(r"(\\ )+", " ++", re.escape(piece))
            continue
        name, shape = _shape(piece)
        names.append(name)
        pattern += f"({shape})"
        if name == "second" and not "".join(pieces[index + 2 : index + 3]).startswith((".", ",")):
            names.append("fraction")  # Go accepts a fraction that the layout does not mention.
            pattern += r"((?:[.,]\d+)?+)"
    if not (found := re.fullmatch(pattern, text(value), re.ASCII)):
        raise UndefinedError
    try:
        return _from_fields(dict(zip(names, found.groups(), strict=True)))
    except (ValueError, OverflowError) as error:
        raise UndefinedError from error


def _shape(element: str) -> tuple[str, str]:
    if element in _FIELDS:
        return _FIELDS[element]
    if element[0] in ".,":
        return "fraction", rf"[.,]\d{{{len(element) - 1}}}" if element[1] == "0" else r"(?:[.,]\d+)?+"
    if element[0] in "Z-":
        digits = element[3:].replace("00", r"[0-5]\d")
        return "offset", ("Z|" if element[0] == "Z" else "") + rf"[-+](?:[01]\d|2[0-4]){digits}"
    raise NotImplementedError(f"the layout element {element} is not supported")


def _from_fields(fields: dict[str, str]) -> int:
    year, month = int(fields.get("year", 0)), int(fields.get("month", 1))
    if short := fields.get("short_year"):
        year = date_grammar.full_year(short)
    if name := fields.get("month_name"):
        month = date_grammar.month_number(name)
    hour, minute, second = (int(fields.get(name, 0)) for name in ("hour", "minute", "second"))
    if (half := fields.get("half", "").lower()) and hour <= 12:
        hour = hour % 12 + (12 if half == "pm" else 0)
    moment = dt.datetime(year, month, int(fields.get("day", 1)), hour, minute, second, tzinfo=dt.UTC)
    offset = fields.get("offset", "Z").replace(":", "").ljust(7, "0")
    shift = dt.timedelta(hours=int(offset[1:3]), minutes=int(offset[3:5]), seconds=int(offset[5:]))
    nanos = int(fields.get("fraction", "")[1:10].ljust(9, "0"))
    return _nanoseconds(moment + shift if offset[0] == "-" else moment - shift, nanos)


def format_time(value: Any) -> str:
    """`time.format`, for `ns`, `[ns, zone]` or `[ns, zone, layout]`."""
    moment, nanos = _moment(value)
    layout = text(value[2]) if type(value) is list and len(value) > 2 else ""
    layout = _NAMED_LAYOUTS.get(layout or "RFC3339Nano", layout)
    return _ELEMENT.sub(lambda element: _written(element[0], moment, nanos), layout)


def _written(element: str, moment: dt.datetime, nanos: int) -> str:
    if element[0] in ".,":
        fraction = f"{element[0]}{nanos:09}"[: len(element)]
        return fraction if element[1] == "0" else fraction.rstrip("0").rstrip(".,")
    if element[0] in "Z-":
        offset = moment.strftime("%z").ljust(7, "0")
        if element[0] == "Z" and not moment.utcoffset():
            return "Z"
        return (f"{offset[:3]}:{offset[3:5]}:{offset[5:]}" if ":" in element else offset)[: len(element)]
    month, day, half = _MONTHS[moment.month - 1], _DAYS[moment.weekday()], "AM" if moment.hour < 12 else "PM"
    day_of_year = moment.timetuple().tm_yday
    numbers = [
        moment.month,
        moment.day,
        moment.hour % 12 or 12,
        moment.minute,
        moment.second,
        moment.year % 100,
    ]
    words = {"January": month, "Jan": month[:3], "Monday": day, "Mon": day[:3], "MST": moment.tzname() or ""}
    words |= {"2006": f"{moment.year}", "15": f"{moment.hour:02}", "PM": half, "pm": half.lower()}
    words |= {"_2": f"{moment.day:2}", "002": f"{day_of_year:03}", "__2": f"{day_of_year:3}"}
    return words.get(element) or str(numbers[int(element) - 1]).zfill(len(element))
