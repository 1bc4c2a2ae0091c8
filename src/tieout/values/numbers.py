"""The one grammar of written numbers and money. Cells, claims and prose each take the parts that suit them.

A number is its digits, and the dress around them: a sign, brackets, a currency or a per cent sign.
Drills run these patterns in DuckDB too, so they keep to what both Python and RE2 read alike.
"""

import re
from decimal import Decimal
from functools import cache
from typing import Literal, Self

from tieout.documents.json_values import EXACT, MAX_DIGITS, parse_decimal
from tieout.values import currencies, number_words

DecimalMark = Literal["point", "comma"]

PER_CENT = "%"
SPACES = " \u00a0\u202f"
#: The digits before the first group mark.
LEAD = "[1-9][0-9]{0,2}"
#: Group marks that can never be a decimal mark.
_PLAIN_GROUPS = f"{SPACES}'’"
UNGROUPED = "(?:0|[1-9][0-9]*)"
WHOLE = f"(?:{UNGROUPED}|{LEAD}(?:[{_PLAIN_GROUPS}][0-9]{{3}})+)"
POWER = "(?:[eE][-+]?[0-9]{1,3})"

#: A number inside a sentence, where a plain space ends it and its length is bounded.
IN_PROSE = (
    r"\d{1,3}(?:,\d{2,3}){0,5},\d{3}(?:\.\d{1,6})?|\d{1,3}(?:\.\d{3}){1,5},\d{1,2}|\d{1,3}(?:\.\d{3}){2,5}"
    rf"|\d{{1,3}}(?:[{_PLAIN_GROUPS[1:]}]\d{{3}}){{1,5}}(?:[.,]\d{{1,2}})?"
    r"|\d{1,15}(?:\.\d{1,20}|,\d\d)?|\.\d\d"
)
SPACED = r"\d{1,3}(?: \d{3}){1,5}(?:[.,]\d{1,2})?"

_GAP = f"[{SPACES}]*"
MINUS, _SIGN = "[-−–]", "[-−–+]"
_NO_PLAIN_GROUPS = str.maketrans("", "", _PLAIN_GROUPS)
_ONLY_DIGITS = str.maketrans("−–(", "---", f"{SPACES})%")
_LONGEST = 2 * MAX_DIGITS


class Quantity(Decimal):
    """A number that was written with a currency or a per cent sign. Made plain, it is the bare number.

    The value of 5% is 0.05.
    """

    unit: str

    def __new__(cls, amount: Decimal | int | str, unit: str = "") -> Self:
        quantity = super().__new__(cls, amount)
        quantity.unit = unit
        return quantity

    @property
    def text(self) -> str:
        """A spelling that `read_claimed` reads back, whatever marks the original had."""
        if self.unit == PER_CENT:
            return f"{EXACT.scaleb(self, 2):f}{PER_CENT}"
        digits = f"{self:f}"
        if digits[-4:-3] == "." and currencies.could_mean(self.unit).isdisjoint(currencies.POINT_CURRENCIES):
            digits += "0"  # €1.234 may be a thousand and more.
        if self.unit == "R":
            return f"R {digits}"
        return f"{self.unit}{digits}" if self.unit[-1] in currencies.SIGNS else f"{digits} {self.unit}"


def units_differ(first: object, second: object) -> bool:
    """Whether two numbers have units that cannot be the same. A `$` may be any dollar, but not a `%`."""
    if type(first) is not Quantity or type(second) is not Quantity or first.unit == second.unit:
        return False
    return currencies.could_mean(first.unit).isdisjoint(currencies.could_mean(second.unit))


def in_threes(mark: str) -> str:
    """The pattern of 1,234,567."""
    return f"{LEAD}(?:{mark}[0-9]{{3}})+"


def grouped(mark: str) -> str:
    """The pattern of 1,234,567, or of India's 12,34,567."""
    return f"(?:{in_threes(mark)}|[1-9][0-9]?(?:{mark}[0-9]{{2}})+{mark}[0-9]{{3}})"


def fraction(mark: str, group: str) -> str:
    """The pattern of 1,234.5 or 1.5e3, given the decimal mark and the group mark."""
    return f"[+]?(?:{WHOLE}?{mark}[0-9]+{POWER}?|{grouped(group)}{mark}[0-9]+)"


def commonly_dressed(digits: str) -> str:
    """The pattern of digits with at most a minus or brackets, and one of the commonest currency signs."""
    sign, gap = f"[{currencies.COMMON_SIGNS}]", f"[{SPACES}]?"
    money = f"(?:{sign}{gap})?(?:{digits})(?:{gap}{sign})?"
    return rf"[-−]?{money}|{money}-|{sign}{gap}-(?:{digits})|\({money}\)"


def dressed(digits: str, unit: str = currencies.UNIT) -> str:
    """The pattern of digits with any currency or a per cent sign, in any layout that accountants use."""
    digits, after = f"(?:{digits})", f"(?:{unit}|%)"
    return (
        f"(?:(?:{_SIGN}{_GAP})?{unit}|{unit}{_GAP}{_SIGN}){_GAP}{digits}(?:{_GAP}{unit})?"
        f"|(?:{_SIGN}{_GAP})?{digits}{_GAP}{after}"
        rf"|(?:\({_GAP}{unit}|{unit}{_GAP}\(){_GAP}{digits}{_GAP}\)"
        rf"|\({_GAP}{digits}{_GAP}(?:{after}{_GAP}\)|\)(?:{_GAP}{after})?)"
        f"|{unit}{_GAP}{digits}{_GAP}-|{digits}(?:-{_GAP}{after}|{_GAP}{after}-)"
    )


def dash(unit: str = currencies.UNIT) -> str:
    """The pattern of `$ -`, an accountant's zero."""
    return f"{unit}{_GAP}{MINUS}|{MINUS}{_GAP}{unit}"


#: What stands for a currency once `mask_units` has found it, so that the patterns above stay small.
MASK = "\ue000"


#: The rand's R, in front of what looks like an amount. R1.2 is a version, or a paragraph's number.
_RAND = rf"(?<![\w.])R(?=[{SPACES}]+[-−(]?[0-9]|-?[0-9](?![0-9]*[.,](?:[0-9]|[0-9]{{4,}})(?![0-9])))"


def in_rand(digits: str) -> str:
    """The pattern of the usual way to write rand, with a space. RE2 cannot tell the others from ids."""
    return f"-?R[{SPACES}]-?(?:{digits})"


@cache
def _units(*, loosely: bool) -> re.Pattern[str]:
    if loosely:
        return re.compile(
            f"(?i:{currencies.NAME})|{currencies.RARER_CODE}|(?i:{currencies.COMMON_UNIT})|{_RAND}"
        )
    return re.compile(f"{currencies.UNIT}|{_RAND}")


def mask_units(text: str, *, loosely: bool = False) -> tuple[str, list[str]]:
    """The text with a `MASK` for each currency, and those currencies. Loosely, case does not matter."""
    if MASK in text:
        return "", []
    units = _units(loosely=loosely)
    found = units.findall(text)
    return units.sub(MASK, text) if found else text, found


def bare(digits: str, decimal: str) -> str:
    """Digits without their group marks, and with a point for the `decimal` mark."""
    digits = digits.translate(_NO_PLAIN_GROUPS)
    return digits.replace(",", "") if decimal == "point" else digits.replace(".", "").replace(",", ".")


def undress(masked: str, units: list[str], decimal: str) -> int | Decimal | None:
    """The value of text that fits one of the dressed patterns, or None if it contradicts itself."""
    digits = masked.replace(MASK, "").translate(_ONLY_DIGITS)
    if digits.endswith("-"):  # As accounting systems write it.
        digits = f"-{digits[:-1]}" if digits != "-" else "0"
    digits = bare(digits, decimal)
    try:
        number = int(digits) if digits.lstrip("+-").isdigit() else parse_decimal(digits)
    except (ValueError, ArithmeticError):
        return None
    if PER_CENT in masked:
        return Quantity(EXACT.scaleb(number, -2), PER_CENT)
    if not units:
        return number
    if currencies.could_mean(units[0]).isdisjoint(currencies.could_mean(units[-1])):
        return None
    return Quantity(number, min(units, key=lambda unit: len(currencies.could_mean(unit))))


def read_in_prose(digits: str, *, point_groups: bool) -> Decimal:
    """`point_groups`: whether 1.234 is a thousand and more, as it is in front of most euro signs."""
    digits = digits.translate(_NO_PLAIN_GROUPS)
    whole, mark, rest = max(digits.rpartition("."), digits.rpartition(","), key=lambda cut: len(cut[0]))
    if not whole:
        return Decimal(digits)
    is_group = len(rest) == 3 and whole != "0" and (mark == "," or point_groups or "." in whole)
    return Decimal(bare(whole, "point").replace(".", "") + ("" if is_group else ".") + rest)


_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
#: The dash of "CHF 12.-", "12,- €" and "Rs. 12/-" stands for no cents, and is no minus.
_NO_CENTS = re.compile(r"(?<=[0-9])([.,/])[-–—]{1,2}(?![0-9])")
_DIGITS_AND_DASHES = frozenset("0123456789-−–")
_WORD_AND_NUMBER = re.compile(f"(?:{currencies.WORD_CODE}) ?[0-9]+")
_PER_CENT_IN_WORDS = re.compile("per ?cent$", re.IGNORECASE)
#: A letter alone may be a unit of measure, as in 5m, so it scales only an amount of money.
_SCALE = re.compile(
    r"(?<=[0-9]) ?(?:(thousand|[mb]illion|trillion|lakhs?|crores?)|(k|m|mn|bn))\b", re.I | re.A
)
_NARROW: dict[int, int | str | None] = {
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **str.maketrans("\u3000\u2009\u2007\u066b\u066c\u066a", "   .,%", "\u200b\u200e\u200f\u061c\u2060\ufeff"),
}


def narrowed(text: str) -> str:
    """Text with ASCII for full-width, Arabic and Devanagari digits and marks, and no invisible marks."""
    return text if text.isascii() else text.translate(_NARROW)


@cache
def _claimed(decimal: str) -> re.Pattern[str]:
    if decimal == "point":
        digits = rf"(?:(?:{grouped(',')}|{WHOLE}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    else:
        group = r"\."
        digits = f"(?:{grouped(group)}|{WHOLE}),[0-9]+|{in_threes(group)}"
    around = rf"\({_GAP}{MASK}{_GAP}(?:{digits}){_GAP}(?:{MASK}\)|\){_GAP}{MASK})"
    return re.compile(
        f"(?:{_SIGN}{_GAP})?(?:{digits})|(?:{digits})-|{dressed(digits, MASK)}|{around}|{dash(MASK)}"
    )


def may_be_a_number(text: str) -> bool:
    """False for text that has neither a digit nor the dash of a zero, and so needs no pattern tried on it."""
    return not _DIGITS_AND_DASHES.isdisjoint(narrowed(text))


def read_claimed(text: str) -> Decimal | None:
    """Text that is one number, such as "$1,234.50", "1.234,50 €" or "15%". With a unit it is a `Quantity`.

    No other cell can settle what 1,234 and 1.234 mean, so they are read as in English.
    """
    text = text.strip()
    if len(text) <= MAX_DIGITS and _PLAIN.fullmatch(text):
        return Decimal(text)
    if len(text) > _LONGEST or not may_be_a_number(text):
        return None
    if _WORD_AND_NUMBER.fullmatch(text := narrowed(text)):
        return None
    text = _NO_CENTS.sub(lambda found: ",00" if found[1] == "," else ".00", text.replace("US $", "US$"))
    masked, units = mask_units(_PER_CENT_IN_WORDS.sub(PER_CENT, text), loosely=True)
    number = _read_masked(masked, units)
    return _read_scaled(masked, units) if number is None else number


def _read_masked(masked: str, units: list[str]) -> Decimal | None:
    for decimal in ("point", "comma"):
        if _claimed(decimal).fullmatch(masked):
            number = undress(masked, units, decimal)
            return Decimal(number) if isinstance(number, int) else number
    return None


def _read_scaled(masked: str, units: list[str]) -> Decimal | None:
    """Such as "1.2 million" or "$5k"."""
    scale = _SCALE.search(masked)
    if not scale or PER_CENT in masked or not (scale[1] or units):
        return None
    number = _read_masked(masked[: scale.start()] + masked[scale.end() :], units)
    if number is None:
        return None
    scaled = EXACT.multiply(number, number_words.SCALES[scale[0].strip().lower()])
    return Quantity(scaled, number.unit) if type(number) is Quantity else scaled
