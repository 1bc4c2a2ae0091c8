"""Sums of money in prose: `$1,234.50`, `€ 1 234,56`, `USD 2.5m`, `-**$3**`, `$12 and 50 cents`.

An amount is read whole or not at all. The patterns take all that may belong to one, and it is then given a
value only if every part of that is understood.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from operator import attrgetter

import msgspec

from tieout.values import number_words
from tieout.values.currencies import CODE, POINT_CURRENCIES, SIGN, SIGNS, meaning
from tieout.values.numbers import IN_PROSE, SPACED, bare, in_threes, read_in_prose
from tieout.values.signs import Signs, has_digit, lower_in_place

_LARGEST = 10**15
_WITH_CENTS = meaning("$") | meaning("€")

_GAP = r"[*_`]{0,3}[ \u00a0\u202f]?[*_`]{0,3}"
_MINUS = r"(?<![\w)%*])[-+−–]"
_DIGITS = r"(?:\d|\.(?=\d))(?:\d|[.,'’\u00a0\u202f](?=\d)){0,40}+(?: \d{3}(?![\d%:/])){0,6}+(?:[.,]\d{1,9})?+"
_SCALE = (
    r"(?!(?i: grand total| tn\b| [km]-)|(?<!\.\d)"
    rf"(?<!\.\d\d) [bB]\b)[ \u00a0]?(?ai:{'|'.join(number_words.SCALES)})\b"
)
_SMALL_NUMBER = rf"\d\d?|(?i:(?:{number_words.WORD})(?:[- ](?:{number_words.WORD}))?)"
_CENT = r"(?: ?¢|[ -](?i:cents?|pence|centimes?|paise)\b)"
_CENTS = rf"(?:[*_]{{0,3}}(?:,? and| &|,)? (?P<cents>{_SMALL_NUMBER})(?:{_CENT}|p\b))?"
_UNIT_WORD = r"(?i:(?:US )?dollars?|bucks|euros?|pounds? sterling|yen|yuan|rupees?|francs?)\b"
_MONEY_LABEL = "price|cost|amount|refund|charge|fee|due|total|difference|quote|savings|balance|paid"

_LEADING = re.compile(
    rf"(?P<sign>{_MINUS})?[*_`]{{0,3}}(?<![A-Za-wyz])(?P<unit>(?:{CODE})(?: ?\$)?|{SIGN}|Rs\.?){_GAP}"
    rf"(?P<inner>[-+−–])?(?P<number>{_DIGITS})(?P<scale>{_SCALE})?(?: ?(?P<code>{CODE})\b(?! ?\d))?"
    rf"(?: (?=dollars? and )dollars?)?{_CENTS}"
)
_TRAILING = re.compile(
    rf"(?P<sign>{_MINUS})?(?<![\w.,$])(?P<number>{_DIGITS})(?P<scale>{_SCALE})?"
    rf"(?:{_GAP}(?P<unit>(?:{CODE}|zł|kr|Kč)\b|(?:{SIGN})(?! ?\d)|{_UNIT_WORD}){_CENTS}|{_CENT})"
)
_SPELLED = re.compile(
    rf"\b(?P<words>(?:a (?=hundred|thousand|[mb]illion))?(?:(?:{number_words.WORD})"
    rf"(?:-|,? (?:and )?)){{1,16}}+)"
    rf"(?:(?P<unit>{_UNIT_WORD}){_CENTS}|cents?\b)",
    re.IGNORECASE,
)
_LABELLED = re.compile(
    rf"\b(?:{_MONEY_LABEL})(?: (?:{CODE}))?[*_]{{0,3}}:[*_]{{0,3}} [*_]{{0,3}}"
    rf"(?P<whole>(?P<sign>[-+−])?(?P<number>{IN_PROSE}))[*_.,]{{0,3}}[ \r]?$",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d_.:])(?<!\d-)(?:(?![\d,]{{21}}){in_threes(',')}|\d{{1,15}})(?:\.\d{{1,20}})?(?![\w:]|-\d)"
)
_WELL_FORMED = re.compile(rf"{IN_PROSE}|{SPACED}|\d{{1,3}},\d")
#: What shows that the number began earlier, or goes on: a range, a fraction, a power or a further part.
_BEGAN_EARLIER = re.compile(
    r"(?:\d[-–/^'’]|\d[eE][-+]|\b(?:point|half(?: of)?|quarters?(?: of)?|hundred|thousand|[mb]illion) )$",
    re.IGNORECASE,
)
_GOES_ON = re.compile(
    r"(?i: cr|[- ](?:thousand|[mb]illion)s?)\b|"
    r"(?<=\d)(?:[.,]?\d|(?!(?:x|pp|ea|each|per)(?![a-z]))[A-Za-z]|[-–^]\d)| ?[¼-¾⅓-⅞]| \d/\d\b(?!/)"
    r"| and (?:a |one )?(?:half|quarter)\b|(?<=[a-z])(?: and)? \d{1,3} (?:hundred|thousand|million)\b"
    rf"|(?<=[sr]) (?:{_SMALL_NUMBER})(?![\w:/%]|[.,]\d| [a-z])"
)
_A_WORD_FOLLOWS = re.compile(" [A-Za-z]")

# Cheap searches for the places where the patterns above can match, which are slow to try everywhere.
_NAMES_A_UNIT = re.compile(
    rf"[{SIGNS}＄￥¢łčA-Z](?:(?<![A-Z])|[A-Z]{{2}}(?<={CODE})(?![A-Za-z])|s(?<=Rs)(?![a-z]))"
)
_A_NUMBER_FOLLOWS = re.compile(rf"(?:[A-Z]{{3}}(?: ?\$)?|Rs\.?|.){_GAP}[-+−–]?\.?\d")
_UNIT_STEMS = Signs(["dollar", "bucks", "euro", "sterling", "yen", "yuan", "rupee", "franc", " cent", " kr"])
_NAMES_A_WORD = re.compile(rf"{_UNIT_WORD}|(?i: cents?| kr)\b")
_LABEL_END = re.compile(r":[*_]{0,3} [*_]{0,3}[-+−]?[\d.][\d.,'’\u00a0\u202f*_]{0,60}[ \r]?$", re.MULTILINE)
_BEFORE_A_UNIT, _BEFORE_A_COLON, _LONGEST = len("-***US\\"), len("difference usd***"), 200


class Amount(msgspec.Struct, frozen=True):
    """`value` is never negative; `sign` is -1, 1 or 0 as written. A bare number has no `currencies`."""

    value: Decimal
    sign: int
    currencies: frozenset[str]
    start: int
    end: int


class Unread(msgspec.Struct, frozen=True):
    """Money that has no one certain value, such as `$5-10`, `$1,23,4` or `a few hundred dollars`."""

    start: int
    end: int


def find_amounts(text: str) -> list[Amount]:
    """In order of place. A bare number counts only as the whole value of a label such as `Total:`."""
    return [found for found in find_money(text, has_digit(text)) if isinstance(found, Amount)]


def find_numbers(text: str) -> list[Decimal]:
    """The plain numbers in a tool's result or other data, which may be amounts without their currency."""
    return [Decimal(bare(number, "point")) for number in _NUMBER.findall(text)]


def find_money(text: str, may_have_digits: bool = True) -> list[Amount | Unread]:
    """The amounts, and between them the money that could not be read whole."""
    money: list[Amount | Unread] = []
    words = _unit_words(text)
    candidates = list(_in_digits(text, words)) if may_have_digits else []
    if words:
        candidates += map(_spelled, _ending_at(_SPELLED, text, words))
    for found in sorted(candidates, key=attrgetter("start")):
        if not money or found.start >= money[-1].end:
            money.append(found)
    return money


def _leading_at(text: str, unit: int, done: int) -> re.Match[str] | None:
    if not _A_NUMBER_FOLLOWS.match(text, unit):
        return None
    found = _LEADING.search(text, max(done, unit - _BEFORE_A_UNIT), unit + _LONGEST)
    return found if found and found.start() <= unit else None


def _in_digits(text: str, words: list[int]) -> Iterator[Amount | Unread]:
    """`words` has the offsets of the words for units."""
    units, done = [], 0  # The units that no number follows, and the end of the last amount.
    for unit in map(re.Match.start, _NAMES_A_UNIT.finditer(text)):
        if unit < done:
            continue
        if found := _leading_at(text, unit, done):
            done = found.end()
            yield _written(found)
        else:
            units.append(unit)
    if units or words:
        yield from map(_written, _ending_at(_TRAILING, text, sorted(units + words)))
    for end in _LABEL_END.finditer(text):
        if found := _LABELLED.search(text, max(0, end.start() - _BEFORE_A_COLON), end.end()):
            value = read_in_prose(found["number"], point_groups=False)
            yield Amount(value, _sign(found["sign"]), frozenset(), *found.span("whole"))


def _unit_words(text: str) -> list[int]:
    stems = _UNIT_STEMS.find(lower_in_place(text))
    if not (stems and any(stem == "sterling" or _NAMES_A_WORD.match(text, at) for at, stem in stems)):
        return []
    return [found.start() for found in _NAMES_A_WORD.finditer(text)]


def _ending_at(pattern: re.Pattern[str], text: str, units: list[int]) -> Iterator[re.Match[str]]:
    """The matches that hold these units. The search goes over no stretch of the text twice."""
    done = 0
    for unit in units:
        if unit >= done:
            if not (found := pattern.search(text, max(done, unit - _LONGEST))):
                return
            done = found.end()
            yield found


def _written(found: re.Match[str]) -> Amount | Unread:
    parts = found.groupdict()
    unit = parts.get("code") or parts["unit"]
    currencies = meaning(unit) if unit else _WITH_CENTS
    start = found.start() if parts["sign"] else found.start("unit" if "code" in parts else "number")
    if not _is_whole(found, start) or not _is_one_number(found, currencies):
        return Unread(start, found.end())
    value = read_in_prose(parts["number"], point_groups=not (parts["scale"] or currencies & POINT_CURRENCIES))
    if parts["scale"]:
        value *= number_words.SCALES[parts["scale"].strip().lower()]
    return _amount(found, value, _sign(parts["sign"] or parts.get("inner")), currencies, start)


def _spelled(found: re.Match[str]) -> Amount | Unread:
    value = number_words.from_words(found["words"])
    if value is None or not _is_whole(found, found.start()):
        return Unread(*found.span())
    return _amount(
        found, Decimal(value), 0, meaning(found["unit"]) if found["unit"] else _WITH_CENTS, found.start()
    )


def _amount(
    found: re.Match[str], value: Decimal, sign: int, currencies: frozenset[str], start: int
) -> Amount | Unread:
    if not found["unit"]:
        value = value.scaleb(-2)
    elif written := found["cents"]:
        cents = int(written) if written.isdecimal() else number_words.from_words(written)
        if cents is None or value != value.to_integral():
            return Unread(start, found.end())
        value += Decimal(cents).scaleb(-2)
    return (
        Amount(value, sign, currencies, start, found.end())
        if value < _LARGEST
        else Unread(start, found.end())
    )


def _is_whole(found: re.Match[str], start: int) -> bool:
    text = found.string
    if _GOES_ON.match(text, found.end()):
        return False
    if found.re is _LEADING:  # The 50 of 12€50 is no amount, but that of $12-$50 is.
        return not text[start - 1 : start].isdecimal()
    return not _BEGAN_EARLIER.search(text, max(0, start - len("quarters of ")), start)


def _is_one_number(found: re.Match[str], currencies: frozenset[str]) -> bool:
    """In `$5 100 times` the space may part two numbers, but not in `$5 000` or `€5 100 in all`."""
    digits = found["number"]
    if not _WELL_FORMED.fullmatch(digits):
        return False
    is_doubtful = found.re is _LEADING and digits[-4:-3] == " " and " 0" not in digits and not found["code"]
    return not (
        is_doubtful and currencies & POINT_CURRENCIES and _A_WORD_FOLLOWS.match(found.string, found.end())
    )


def _sign(mark: str | None) -> int:
    return 0 if not mark else 1 if mark == "+" else -1
