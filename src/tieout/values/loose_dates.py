"""What sentences, typesetting and programs add to a date, which a claim may keep and a cell seldom has."""

import re
import unicodedata
from collections.abc import Callable

from tieout.values import date_grammar, languages

#: Hours from UTC, for the abbreviations that are not also in common use for another zone.
_ZONES = {
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2,
    "EET": 2, "EEST": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
#: The offsets of abbreviations that name several zones, or a zone in both summer and winter.
_OPEN_ZONES = {
    "ET": "-05 -04", "CT": "-06 -05", "MT": "-07 -06", "PT": "-08 -07", "CST": "-06 +08", "AST": "-04 +03",
    "BST": "+01 +06", "IST": "+05:30 +01 +02",
}  # fmt: skip


def in_each_zone(text: str) -> list[str]:
    """Text that ends in an abbreviation such as CST, with each offset that it can mean in its place."""
    start, _, zone = text.strip().rpartition(" ")
    return [f"{start} {offset}" for offset in _OPEN_ZONES.get(zone, "").split()]


def _weekday_in_english(start: re.Match[str]) -> str:
    if not start[1]:
        return ""
    weekday = languages.WEEKDAYS.get(start[1].lower())
    return f"{date_grammar.WEEKDAYS[weekday - 1]} " if weekday else start[0]


def _day_first(found: re.Match[str]) -> str:
    return f"{found[2]} {found[1]} " if found[1].lower() in languages.MONTHS else found[0]


#: Each pattern, in turn, and what takes its place.
_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    "[\u2010-\u2013]": "-",
    r"(?<=[0-9])(?:ST|ND|RD|TH)\b|(?<=[0-9])\.$|(?<= )['’](?=[0-9]{2}$)| Uhr$": "",
    r"(?<=[a-z]) the (?=[0-9]{1,2}\w\w,? [0-9]{4})": " ",
    r"(?i)^(?:(?:le|am|el|il|den) )?(?:([^\W\d]+(?:-feira)?),? )?"
    r"(?:(?:le|den) )?(?=[0-9])": _weekday_in_english,
    r",? (?:à|às|um|om|a las?|alle(?: ore)?|kl\.?|в) (?=[0-9]{1,2}:)": " ",
    r"^([^\W\d]+) ([0-9]{1,2}), (?=[0-9]{4})": _day_first,
    r"^([0-9]{1,2}\.)(?=[^\W\d])": r"\1 ",
    r"^([0-9]{4})\. ([0-9]{1,2})\. ([0-9]{1,2})\b\.?": r"\1-\2-\3",
    # ISO 8601 without its marks: 20260304T100000Z.
    r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])(?=$|T)": r"\1-\2-\3",
    r"(?<=T)([0-9]{2})([0-9]{2})([0-9]{2})(?![0-9])": r"\1:\2:\3",
    r"^([0-9]{1,2}:.{2,20}?) on (.*)": r"\2 \1",
    # As the `date` command writes it: Wed Mar 4 10:00:00 UTC 2026.
    r"^([A-Za-z ]+ [0-9]{1,2}) ([0-9:]{8}(?: [A-Z]{3,4})?) ([0-9]{4})$": r"\1 \3 \2",
    r"(?:UTC|GMT)([-+])([0-9]{1,2})((?::?[0-9]{2})?)$": lambda found: f"{found[1]}{found[2]:0>2}{found[3]}",
    f" ({'|'.join(_ZONES)})$": lambda found: f" {_ZONES[found[1]]:+03}",
}


def tidied(text: str) -> str:
    """A date in a form that the grammar has. Other text may be changed too, but does not become a date."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text
