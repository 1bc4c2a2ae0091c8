"""Short ways to write a value that a claim may use: `50 cents`, `12€50`, `1,2 Mio. €` and `04MAR26`.

Each is written out in a form that the grammars of numbers and dates read.
"""

import re
from decimal import Decimal

from tieout.documents.json_values import EXACT
from tieout.values import numbers, spellings
from tieout.values.date_grammar import DAY, MONTH_NAME
from tieout.values.numbers import Quantity

_LONGEST = 120
#: The names of a currency's hundredth part, and the currencies that each can be a part of.
_HUNDREDTHS = {
    "cents?|¢": "dollar or euro or rand",
    "euro ?cents?": "EUR",
    "us cents?": "USD",
    "centimes?": "euro or franc",
    "pence|penny": "GBP",
    "pais[ae]": "rupee",
}
#: Other languages' words for a scale. Their "billion" is left out, since it is not the English one.
_SCALES = {
    "thousand": "tsd|tausend",
    "billion": "mrd|mia|mld|mds?|milliard(?:s|en?)?|miljard(?:er)?|miliard[io]|mil millones",
    "million": "mio|mln|millions|millionen|millón|millones|milhão|milhões|milion[ei]|miljoen|miljoner",
}
_IN_HUNDREDTHS = re.compile(
    rf"(?:(?P<whole>.+?)(?:,? and|,)? )??(?P<count>-?[0-9][0-9.,]*) ?(?P<name>{'|'.join(_HUNDREDTHS)})", re.I
)
_UNIT_AS_POINT = re.compile(r"(?P<whole>-?[0-9][0-9 ]*?)(?P<unit>[€£]| € | euros? )(?P<cents>[0-9]{2})", re.I)
_SCALED = re.compile(
    rf"(?P<digits>[0-9][0-9.,]*+) ?(?P<scale>{'|'.join(_SCALES.values())})\b\.?(?: d[e'’]| di)?", re.I
)
#: Every amount above has this in it, so other text is spared their patterns.
_HINT = re.compile(rf"\d\s*(?:[€£]|euro|{'|'.join([*_HUNDREDTHS, *_SCALES.values()])})", re.I)
_JOINED_DATE = re.compile(rf"({DAY})/?({MONTH_NAME})/?([0-9]{{4}}|[0-9]{{2}})(?:[: T](.+))?", re.ASCII)


def read_amount(text: str) -> Decimal | None:
    """Text that is one number in one of these spellings. With a currency it is a `Quantity`."""
    if len(text) > _LONGEST or not _HINT.search(text):
        return None
    text = _with_plain_spaces(text)
    if found := _IN_HUNDREDTHS.fullmatch(text):
        return _with_hundredths(found)
    if found := _UNIT_AS_POINT.fullmatch(text):
        return numbers.read_claimed(f"{found['whole']}.{found['cents']} {found['unit'].strip()}")
    # In 1.200 Mio. the point groups digits, which is not how a claim's number is read.
    if (found := _SCALED.search(text)) and not spellings.is_open_number(found["digits"]):
        scale = next(word for word, names in _SCALES.items() if _is_one_of(names, found["scale"]))
        return numbers.read_claimed(f"{text[: found.end('digits')]} {scale} {text[found.end() :].strip()}")
    return None


def is_in_hundredths(text: str) -> bool:
    """Whether text is like `50 cents`, with no whole amount before it."""
    found = _IN_HUNDREDTHS.fullmatch(_with_plain_spaces(text))
    return found is not None and not found["whole"]


def read_date(text: str) -> str | None:
    """ISO 8601 text for a date as airlines, SAS and web servers write it: 04MAR26, 04/Mar/2026:10:00:00."""
    found = _JOINED_DATE.fullmatch(text.strip())
    return found and spellings.read_evident_time(" ".join(filter(None, found.groups())))


def _with_hundredths(found: re.Match[str]) -> Decimal | None:
    count = numbers.read_claimed(found["count"])
    unit = next(unit for names, unit in _HUNDREDTHS.items() if _is_one_of(names, found["name"]))
    if count is None:
        return None
    part = Quantity(EXACT.scaleb(count, -2), unit)
    if not found["whole"]:
        return part
    whole = numbers.read_claimed(found["whole"])
    if type(whole) is not Quantity or numbers.units_differ(whole, part):
        return None
    if whole != whole.to_integral_value() or not 0 <= part < 1:
        return None
    return Quantity(EXACT.add(whole, part.copy_sign(whole)), whole.unit)


def _is_one_of(names: str, word: str) -> bool:
    return re.fullmatch(names, word, re.IGNORECASE) is not None


def _with_plain_spaces(text: str) -> str:
    return " ".join(numbers.narrowed(text).split())
