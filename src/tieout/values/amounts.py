"""Sums of money in prose: `$1,234.50`, `1.234,50 €`, `USD 12`, `-**$3**`, `fifty dollars`."""

import re
from collections.abc import Iterator
from decimal import Decimal

import msgspec

from tieout.values.currencies import CODE, SIGN, meaning
from tieout.values.numbers import IN_PROSE, SPACED, read_in_prose

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"hundred": 100, "k": 1000, "thousand": 1000, "m": 10**6, "million": 10**6, "billion": 10**9}

_GAP = r"[*_`]{0,3}[ \u00a0\u202f]?[*_`]{0,3}"
_SCALE = r"[kKM]\b|\ (?:thousand|million|billion)\b"
_MINUS = r"(?<![\w)%*])[-+−–]"
_NUMBER_WORD = "|".join([*_WORD_VALUES, "hundred", "thousand", "million"])
_UNIT_WORD = r"(?i:(?:US\ )?dollars?|bucks|euros?|pounds?\ sterling|yen|yuan|rupees?|francs?)\b"
_MONEY_LABEL = "price|cost|fare|amount|refund|charge|fee|due|total|difference|quote|savings|balance|paid"

_LEADING = re.compile(
    rf"(?P<sign>{_MINUS})?[*_`]{{0,3}}(?<![A-Za-z])(?P<unit>(?:{CODE})(?:\ ?\$)?|{SIGN}|Rs\.?){_GAP}"
    rf"(?P<inner>[-+−–])?(?P<number>{IN_PROSE})(?!\d)(?P<scale>{_SCALE})?(?:\ (?P<code>{CODE})\b)?"
)
_TRAILING = re.compile(
    rf"(?P<sign>{_MINUS})?(?<![\w.,$])(?P<number>{SPACED}|{IN_PROSE})(?P<scale>{_SCALE})?{_GAP}"
    rf"(?P<unit>(?:{CODE}|zł)\b|(?:{SIGN})(?!\ ?\d)|{_UNIT_WORD})(?:\ and\ (?P<cents>\d\d?)\ cents?)?"
)
_SPELLED = re.compile(
    rf"\b(?P<words>(?:a\ (?=hundred|thousand))?(?:(?:{_NUMBER_WORD})(?:-|,?\ (?:and\ )?)){{1,12}})"
    rf"(?P<unit>{_UNIT_WORD})(?:\ and\ (?P<cents>(?:(?:{_NUMBER_WORD})[-\ ]){{1,2}})cents?)?",
    re.IGNORECASE,
)
_LABELLED = re.compile(
    rf"\b(?:{_MONEY_LABEL})(?:\ usd)?[*_]{{0,3}}:[*_]{{0,3}}\ [*_]{{0,3}}"
    rf"(?P<whole>(?P<sign>[-+−])?(?P<number>{IN_PROSE}))[*_.,]{{0,3}}$",
    re.IGNORECASE | re.MULTILINE,
)

# Cheap searches for the places where the patterns above can match, which are slow to try everywhere.
_NAMES_A_UNIT = re.compile(rf"[$＄€£¥￥₹₩₺₪A-Zz](?:(?<![A-Zz])|[A-Z]{{2}}(?<={CODE})|[łs](?<=zł|Rs))")
_LABEL_END = re.compile(r":[*_]{0,3} [*_]{0,3}[-+−]?[\d.][\d.,'’\u00a0\u202f*_]{0,60}$", re.MULTILINE)
_BEFORE_A_UNIT, _BEFORE_A_COLON = len("-***US\\"), len("difference usd***")
_UNIT_STEMS = ("dollar", "bucks", "euro", "sterling", "yen", "yuan", "rupee", "franc")


class Amount(msgspec.Struct, frozen=True):
    """`value` is never negative; `sign` is -1, 1 or 0 as written. A bare number has no `currencies`."""

    value: Decimal
    sign: int
    currencies: frozenset[str]
    start: int
    end: int


def find_amounts(text: str) -> list[Amount]:
    """In order of place. A bare number counts only as the whole value of a label such as `Total:`."""
    lowered = text.lower()
    in_words = any(stem in lowered for stem in _UNIT_STEMS)
    found: list[Amount] = []
    units = [unit.start() for unit in _NAMES_A_UNIT.finditer(text)]
    found += map(_written, _leading(text, units))
    if in_words or len(found) < len(units):
        found += map(_written, _TRAILING.finditer(text))
    if in_words:
        found += map(_spelled, _SPELLED.finditer(text))
    for end in _LABEL_END.finditer(text):
        if labelled := _LABELLED.search(text, max(0, end.start() - _BEFORE_A_COLON), end.end()):
            found.append(_labelled(labelled))
    amounts: list[Amount] = []
    for amount in sorted(found, key=lambda amount: amount.start):
        if not amounts or amount.start >= amounts[-1].end:
            amounts.append(amount)
    return amounts


def _leading(text: str, units: list[int]) -> Iterator[re.Match[str]]:
    done = 0
    for unit in units:
        if unit >= done:
            if not (found := _LEADING.search(text, max(done, unit - _BEFORE_A_UNIT))):
                return
            done = found.end()
            yield found


def _written(found: re.Match[str]) -> Amount:
    parts = found.groupdict()
    currencies = meaning(parts.get("code") or parts["unit"])
    value = read_in_prose(parts["number"], point_groups=not currencies & {"USD", "GBP", "INR", "JPY"})
    if parts["scale"]:
        value *= _SCALES[parts["scale"].strip().lower()]
    if parts.get("cents"):
        value += Decimal(parts["cents"]) / 100
    start = found.start() if parts["sign"] else min(found.start("unit"), found.start("number"))
    return Amount(value, _sign(parts["sign"] or parts.get("inner")), currencies, start, found.end())


def _spelled(found: re.Match[str]) -> Amount:
    value = Decimal(_from_words(found["words"])) + Decimal(_from_words(found["cents"] or "")) / 100
    return Amount(value, 0, meaning(found["unit"]), *found.span())


def _labelled(found: re.Match[str]) -> Amount:
    value = read_in_prose(found["number"], point_groups=False)
    return Amount(value, _sign(found["sign"]), frozenset(), *found.span("whole"))


def _sign(mark: str | None) -> int:
    return 0 if not mark else 1 if mark == "+" else -1


def _from_words(words: str) -> int:
    total = group = 0
    for word in re.findall(r"[a-z]+", words.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _WORD_VALUES.get(word, 0)
    return total + group
