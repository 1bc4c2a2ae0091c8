"""Whether a date or a time of day in a reply is among those of a call or a record."""

import re
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from tieout.gate.replies.records import Field
from tieout.prose.act_words import word_set
from tieout.values.dates import Date, Time, find_dates, find_times

_LONGEST_TEXT = 4000
_STAMPS = word_set("created updated modified timestamp dob birth")
_ENDS = word_set("end ends until finish")
_HAS_ZONE = re.compile(r"\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d| ?UTC| ?GMT)")
#: After a time in folded text, the name of its zone.
ZONE = re.compile(r" *\(?(?:[a-z]{1,2}[sd]?t|utc|gmt|local|[a-z]+ time)\b(?<!at)")
_MAY_HOLD_ONE = re.compile(r"\d[-/.:]\d|\d ?[apAP]\.?[mM]|[a-z]{3} \d|\d(?:st|nd|rd|th)? [A-Zo]")


class Moments(msgspec.Struct):
    """The dates and times in some fields. Those that only say when a record was made are no evidence."""

    dates: list[Date] = []
    times: list[Time] = []
    end_times: list[Time] = []
    shown_dates: list[str] = []
    shown_times: list[str] = []
    has_zone: bool = False
    """A time is given in some zone, so the reply may rightly give it in another."""

    @classmethod
    def of(cls, fields: Iterable[Field]) -> "Moments":
        """Read from every field that is text."""
        moments = cls()
        for field in fields:
            if isinstance(field.value, str) and (found := _moments_in(text := field.value[:_LONGEST_TEXT])):
                moments._add(field.key_words, text, *found)
        return moments

    def _add(self, key: tuple[str, ...], text: str, dates: list[Date], times: list[Time]) -> None:
        self.dates += dates
        if key or not (self.times or self.end_times):
            (self.times if _ENDS.isdisjoint(key) else self.end_times).extend(times)
        is_whole = len(text) <= len("Wednesday, 20 September 2026, 10:00 AM") and "\\" not in text
        if key and is_whole and _STAMPS.isdisjoint(key):
            self.shown_dates += [text] if dates else []
            self.shown_times += [text] if times and _ENDS.isdisjoint(key) else []
            self.has_zone |= bool(_HAS_ZONE.search(text))

    def has_date(self, stated: Date, *, slack: int = 0) -> bool:
        """`slack` allows for so many days after one of the dates, as for an arrival."""
        slack = max(slack, self.has_zone)
        for date in self.dates:
            if None in (stated.year, date.year) or stated.year == date.year:
                pairs = ((one, other) for one in stated.readings for other in date.readings)
                if any(-self.has_zone <= _days_between(other, one) <= slack for one, other in pairs):
                    return True
        return False

    def has_time(self, stated: Time, *, may_be_end: bool = True) -> bool:
        """Whether it is one of the times, among which an end counts only if `may_be_end`."""
        for time in self.times + (self.end_times if may_be_end else []):
            if time.minute == stated.minute and not set(time.hours).isdisjoint(stated.hours):
                return True
        return False

    def could_be_in_another_zone(self, stated: Time) -> bool:
        """Whether the time differs from one of these by whole or half hours."""
        return any((time.minute - stated.minute) % 30 == 0 for time in self.times + self.end_times)


@lru_cache(maxsize=512)  # The records of one conversation repeat their days, hours and codes.
def _moments_in(text: str) -> tuple[list[Date], list[Time]] | None:
    return (find_dates(text), find_times(text)) if _MAY_HOLD_ONE.search(text) else None


def _days_between(first: tuple[int, int], second: tuple[int, int]) -> int:
    """Exact within a month. From the last days of one month to the first of the next, it is 1."""
    if first[0] == second[0]:
        return second[1] - first[1]
    if second[0] == first[0] % 12 + 1 and second[1] == 1 and first[1] >= 28:
        return 1
    return -1 if first[0] == second[0] % 12 + 1 and first[1] == 1 and second[1] >= 28 else 99
