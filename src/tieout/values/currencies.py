"""Currencies, and the signs and words that people write for them."""

_DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN", "TWD", "ARS", "CLP", "COP"})
CODES = _DOLLARS | {
    *("EUR", "GBP", "JPY", "CNY", "CHF", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "ZAR"),
    *("KRW", "TRY", "ILS", "AED", "SAR", "THB", "PHP", "IDR", "MYR", "NGN", "RUB", "UAH", "VND"),
}
#: The currencies that each sign or word can mean.
_MEANINGS: dict[str, frozenset[str]] = {
    **{code.lower(): frozenset({code}) for code in CODES},
    **dict.fromkeys(("$", "＄", "dollar", "buck"), _DOLLARS),
    **dict.fromkeys(("¥", "￥"), frozenset({"JPY", "CNY"})),
    **{
        name: frozenset({code})
        for code, names in {
            "USD": "us$", "CAD": "c$ ca$", "AUD": "a$ au$", "NZD": "nz$", "HKD": "hk$", "SGD": "s$",
            "MXN": "mx$", "BRL": "r$", "EUR": "€ euro", "GBP": "£ pound", "JPY": "yen", "CNY": "yuan",
            "INR": "₹ rs rupee", "KRW": "₩", "TRY": "₺", "ILS": "₪", "CHF": "franc", "PLN": "zł",
        }.items()
        for name in names.split()
    },
}  # fmt: skip

CODE = "|".join(sorted(CODES))
#: The signs that are one character. A table's cell may hold the first five.
SIGNS = "$€£¥₹₩₺₪"
CELL_SIGNS = SIGNS[:5]
#: A sign as it stands in prose, where Markdown may escape a dollar.
SIGN = rf"(?:US|CA|AU|NZ|HK|MX|[CASR])?\\?[$＄]|[{SIGNS[1:]}￥]"
#: What version 1 of the scoring rules takes for a currency. Old evidence depends on it, so it never changes.
SCORING_V1 = (
    "(?:(?:US|CA|AU|NZ|HK|[ACRS])?[$]|[€£¥₹₩₽₺₪]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK)"
)


def is_currency(code: str) -> bool:
    return code in CODES


def meaning(unit: str) -> frozenset[str]:
    """The currencies that a sign, code or word can stand for."""
    name = unit.lower().replace("\\", "").rstrip(".")
    if name.startswith("us "):
        return _MEANINGS["usd"]
    word = name.split()[0]
    return _MEANINGS.get(word) or _MEANINGS.get(word.rstrip("s$"), frozenset())
