"""The one list of currencies, and the signs and words that people write for them."""

import re
from functools import lru_cache

_DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN", "TWD", "ARS", "CLP", "COP", "UYU"})
#: ISO 4217 codes in common use, less those that are also English words, such as ALL, CUP and TOP.
CODES = _DOLLARS | {
    *("EUR", "GBP", "JPY", "CNY", "CHF", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "ZAR"),
    *("KRW", "TRY", "ILS", "AED", "SAR", "THB", "PHP", "IDR", "MYR", "NGN", "RUB", "UAH", "VND", "ISK"),
    *("RON", "BGN", "RSD", "KZT", "EGP", "KES", "GHS", "TZS", "UGX", "XOF", "XAF", "MAD", "TND", "DZD"),
    *("QAR", "KWD", "BHD", "OMR", "JOD", "PKR", "BDT", "LKR", "NPR", "PEN", "CRC", "DOP", "GTQ", "JMD"),
}
#: The currencies that each sign can mean, as it is written beside a number.
_SIGN_MEANINGS: dict[str, frozenset[str]] = {
    **dict.fromkeys(("$", "＄"), _DOLLARS),
    **{
        sign: frozenset(codes.split())
        for codes, signs in {
            "USD": "US$ U$S", "CAD": "C$ CA$", "AUD": "A$ AU$", "NZD": "NZ$", "HKD": "HK$", "SGD": "S$",
            "MXN": "MX$", "TWD": "NT$", "BRL": "R$", "EUR": "€", "GBP": "£", "EGP": "E£",
            "JPY CNY": "¥ ￥", "JPY": "JP¥ 円", "CNY": "CN¥ RMB 元", "KRW": "₩ 원", "INR": "₹",
            "INR PKR LKR NPR": "Rs Rs.", "TRY": "₺ TL", "ILS": "₪", "RUB": "₽ руб руб.", "UAH": "₴ грн грн.",
            "THB": "฿", "PHP": "₱", "VND": "₫", "NGN": "₦", "KZT": "₸", "CHF": "Fr. SFr. SFr", "PLN": "zł",
            "SEK NOK DKK ISK": "kr kr. Kr Kr.", "CZK": "Kč", "HUF": "Ft", "RON": "lei", "BGN": "лв лв.",
            "IDR": "Rp Rp.", "MYR": "RM", "PEN": "S/", "KES": "KSh",
        }.items()
        for sign in signs.split()
    },
}  # fmt: skip
_MEANINGS: dict[str, frozenset[str]] = {
    **{code.lower(): frozenset({code}) for code in CODES},
    **{sign.lower(): codes for sign, codes in _SIGN_MEANINGS.items()},
    **dict.fromkeys(("dollar", "buck"), _DOLLARS),
    **{
        word: frozenset({code})
        for word, code in {
            "euro": "EUR", "pound": "GBP", "yen": "JPY", "yuan": "CNY", "rupee": "INR", "franc": "CHF",
        }.items()
    },
}  # fmt: skip
#: Where these are paid, a point is always the decimal mark, and a space does not usually group digits.
POINT_CURRENCIES = frozenset({"USD", "GBP", "INR", "JPY"})
_MINOR_DIGITS = {
    **dict.fromkeys(("JPY", "KRW", "VND", "CLP", "ISK", "UGX", "XOF", "XAF"), 0),
    **dict.fromkeys(("KWD", "BHD", "OMR", "JOD", "TND"), 3),
}

CODE = "|".join(sorted(CODES))
#: The codes and signs that look like the start of an id.
IN_CAPITALS = "|".join([CODE, *(sign for sign in _SIGN_MEANINGS if re.fullmatch("[A-Z]+", sign))])
#: The signs that are one character, the commonest first.
SIGNS = "$€£¥₹₩₺₪₽₴฿₱₫₦₸"
COMMON_SIGNS = SIGNS[:5]
#: A sign as it stands in prose, where Markdown may escape a dollar.
SIGN = rf"(?:US|CA|AU|NZ|HK|MX|NT|[CASR])?\\?[$＄]|[{SIGNS[1:]}￥]"
#: Any code or sign that may stand beside a number in a cell or a claim. Longer signs come first.
UNIT = rf"(?:(?:{CODE})(?: ?\$)?|{'|'.join(map(re.escape, sorted(_SIGN_MEANINGS, key=len, reverse=True)))})"
#: The English names of currencies, which a claim may write after a number.
NAME = "(?:(?:US )?dollars?|euros?|pounds? sterling|yen|yuan|rupees?|francs?)"


def is_currency(code: str) -> bool:
    """Whether this is one of the `CODES`."""
    return code in CODES


def minor_digits(code: str) -> int:
    """How many decimal places the currency's smallest unit takes: 2 for the cent, 0 for the yen."""
    return _MINOR_DIGITS.get(code, 2)


@lru_cache(maxsize=512)
def meaning(unit: str) -> frozenset[str]:
    """The currencies that a sign, code or word can stand for."""
    name = unit.lower().replace("\\", "")
    if name.startswith("us "):
        return _MEANINGS["usd"]
    word = name.split()[0]
    return _MEANINGS.get(word) or _MEANINGS.get(word.rstrip(".").rstrip("s$"), frozenset())
