"""The one grammar of written numbers. Claims, cells and prose each take the parts that suit them.

Drills run these patterns in DuckDB too, so they keep to what both Python and RE2 read alike.
"""

import re
from decimal import Decimal
from typing import Literal

from tieout.documents.json_values import parse_decimal
from tieout.values import currencies

DecimalMark = Literal["point", "comma"]

#: The digits before the first group mark.
LEAD = "[1-9][0-9]{0,2}"
#: Group marks that can never be a decimal mark.
_PLAIN_GROUPS = " \u00a0\u202f'’"
WHOLE = f"(?:0|[1-9][0-9]*|{LEAD}(?:[{_PLAIN_GROUPS}][0-9]{{3}})+)"

#: A number inside a sentence, where a plain space ends it and its length is bounded.
IN_PROSE = (
    r"\d{1,3}(?:,\d{2,3}){0,5},\d{3}(?:\.\d{1,6})?|\d{1,3}(?:\.\d{3}){1,5},\d{1,2}|\d{1,3}(?:\.\d{3}){2,5}"
    r"|\d{1,3}(?:['’\u00a0\u202f]\d{3}){1,5}(?:[.,]\d{1,2})?|\d{1,15}(?:\.\d{1,20}|,\d\d)?|\.\d\d"
)
SPACED = r"\d{1,3}(?: \d{3}){1,5}(?:[.,]\d{1,2})?"

_NO_PLAIN_GROUPS = str.maketrans("", "", _PLAIN_GROUPS)
_SPACES_AND_MINUS = str.maketrans("\u00a0\u202f\u2212", "  -")


def in_threes(mark: str) -> str:
    """The pattern of 1,234,567."""
    return f"{LEAD}(?:{mark}[0-9]{{3}})+"


def grouped(mark: str) -> str:
    """The pattern of 1,234,567, or of India's 12,34,567."""
    return f"(?:{in_threes(mark)}|[1-9][0-9]?(?:{mark}[0-9]{{2}})+{mark}[0-9]{{3}})"


def bare(digits: str, decimal: str) -> str:
    """Digits without their group marks, and with a point for the `decimal` mark."""
    digits = digits.translate(_NO_PLAIN_GROUPS)
    return digits.replace(",", "") if decimal == "point" else digits.replace(".", "").replace(",", ".")


def read_in_prose(digits: str, *, point_groups: bool) -> Decimal:
    """`point_groups`: whether 1.234 is a thousand and more, as it is in front of most euro signs."""
    digits = digits.translate(_NO_PLAIN_GROUPS)
    whole, mark, fraction = max(digits.rpartition("."), digits.rpartition(","), key=lambda cut: len(cut[0]))
    if not whole:
        return Decimal(digits)
    is_group = len(fraction) == 3 and whole != "0" and (mark == "," or point_groups or "." in whole)
    return Decimal(bare(whole, "point").replace(".", "") + ("" if is_group else ".") + fraction)


_CLAIMED_V1 = re.compile(
    rf"(?P<sign>[-+]?) ?(?:{currencies.SCORING_V1} ?(?P<inner>[-+]?))?"
    rf"(?P<digits>(?:{in_threes(',')}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?: ?{currencies.SCORING_V1})?"
)


def read_claimed(text: str) -> Decimal | None:
    """Text such as "$1,234.50" that is one number, by version 1 of the scoring rules."""
    text = text.strip()
    if not text.isascii():
        text = text.translate(_SPACES_AND_MINUS)
    if text.startswith("(") and text.endswith(")"):  # An accountant's negative.
        text = f"-{text[1:-1]}"
    found = _CLAIMED_V1.fullmatch(text)
    if not found or (found["sign"] and found["inner"]):
        return None
    try:
        sign = found["sign"] or found["inner"] or ""
        return parse_decimal(sign + bare(found["digits"], "point") + (found["power"] or ""))
    except ValueError:
        return None
