"""How version 1 of the scoring rules reads a number. Old evidence depends on it, so it never changes."""

import re
from decimal import Decimal

from tieout.documents.json_values import parse_decimal

_CURRENCY = (
    "(?:(?:US|CA|AU|NZ|HK|[ACRS])?[$]|[€£¥₹₩₽₺₪]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK)"
)
_NUMBER = (
    rf"(?P<sign>[-+]?) ?(?:{_CURRENCY} ?(?P<inner>[-+]?))?"
    r"(?P<digits>(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?: ?{_CURRENCY})?"
)
_SPACES_AND_MINUS = str.maketrans("\u00a0\u202f\u2212", "  -")


def read_claimed(text: str) -> Decimal | None:
    """Text such as "$1,234.50" that is one number."""
    text = text.strip().translate(_SPACES_AND_MINUS)
    if text.startswith("(") and text.endswith(")"):  # An accountant's negative.
        text = f"-{text[1:-1]}"
    found = re.fullmatch(_NUMBER, text)
    if not found or (found["sign"] and found["inner"]):
        return None
    try:
        sign = found["sign"] or found["inner"] or ""
        return parse_decimal(sign + found["digits"].replace(",", "") + (found["power"] or ""))
    except ValueError:
        return None
