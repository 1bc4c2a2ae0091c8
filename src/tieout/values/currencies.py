"""The one list of currencies, and the signs and words that people write for them."""

import re
from functools import lru_cache

_DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN", "TWD", "ARS", "CLP", "COP", "UYU"})
#: ISO 4217 codes in common use. Only these are looked for in prose, or read in lower case.
CODES = _DOLLARS | {
    *("EUR", "GBP", "JPY", "CNY", "CHF", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "ZAR"),
    *("KRW", "TRY", "ILS", "AED", "SAR", "THB", "PHP", "IDR", "MYR", "NGN", "RUB", "UAH", "VND", "ISK"),
    *("RON", "BGN", "RSD", "KZT", "EGP", "KES", "GHS", "TZS", "UGX", "XOF", "XAF", "MAD", "TND", "DZD"),
    *("QAR", "KWD", "BHD", "OMR", "JOD", "PKR", "BDT", "LKR", "NPR", "PEN", "CRC", "DOP", "GTQ", "JMD"),
}
_RARER_DOLLARS = frozenset(
    "BBD BMD BND BSD BZD CUP DOP FJD GYD JMD KYD LRD NAD SBD SRD TTD XCD".split()  # noqa: SIM905
)
#: The other currencies of ISO 4217, and some that were withdrawn lately and still stand in books.
_RARER_CODES = (_RARER_DOLLARS - CODES) | frozenset(
    "AFN ALL AMD ANG AOA AWG AZN BAM BIF BOB BTN BWP BYN CDF CLF CVE DJF ERN ETB FKP GEL GIP GMD "  # noqa: SIM905
    "GNF HNL HRK HTG IQD IRR KGS KHR KMF KPW LAK LBP LSL LYD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MZN NIO "
    "PAB PGK PYG RWF SCR SDG SHP SLE SLL SOS SSP STN SVC SYP SZL TJS TMT TOP UZS VED VES VUV WST XAG XAU XCG "
    "XDR XPD XPF XPT YER ZMW ZWG ZWL".split()
)
#: The currencies that each sign can mean, as it is written beside a number.
_SIGN_MEANINGS: dict[str, frozenset[str]] = {
    **dict.fromkeys(("$", "＄"), _DOLLARS | _RARER_DOLLARS),
    **{
        sign: frozenset(codes.split())
        for codes, signs in {
            "USD": "US$ U$S $US", "CAD": "C$ CA$ Can$ CDN$ $CA", "AUD": "A$ AU$", "NZD": "NZ$", "HKD": "HK$",
            "SGD": "S$", "MXN": "MX$ Mex$", "TWD": "NT$", "BRL": "R$", "NAD": "N$", "JMD": "J$", "DOP": "RD$",
            "TTD": "TT$", "EUR": "€", "GBP": "£ ￡", "EGP": "E£", "JPY CNY": "¥ ￥", "JPY": "JP¥ 円",
            "CNY": "CN¥ RMB RMB¥ CNH 元", "KRW": "₩ 원", "INR": "₹", "INR PKR LKR NPR MUR": "Rs Rs.",
            "TRY": "₺ TL", "ILS": "₪", "RUB": "₽ руб руб.", "UAH": "₴ грн грн.", "THB": "฿", "PHP": "₱",
            "VND": "₫", "NGN": "₦", "KZT": "₸", "CHF": "Fr. SFr. SFr", "PLN": "zł zl", "CZK": "Kč Kc",
            "SEK NOK DKK ISK": "kr kr. Kr Kr.", "RON": "lei", "BGN": "лв лв.", "IDR": "Rp Rp.", "MYR": "RM",
            "PEN": "S/ S/.", "KES": "KSh Ksh", "GHS": "₵ GH₵", "CRC": "₡", "GEL": "₾", "AZN": "₼",
            "BDT": "৳ Tk", "PYG": "₲", "MNT": "₮", "XOF XAF": "CFA FCFA", "HUF": "Ft",
            "AED MAD": "Dhs Dhs.",
        }.items()
        for sign in signs.split()
    },
}  # fmt: skip
_MEANINGS: dict[str, frozenset[str]] = {
    **{code.lower(): frozenset({code}) for code in CODES | _RARER_CODES},
    "r": frozenset({"ZAR"}),
    **{sign.lower(): codes for sign, codes in _SIGN_MEANINGS.items()},
    **dict.fromkeys(("dollar", "buck"), _DOLLARS),
    **{
        word: frozenset({code})
        for word, code in {
            "euro": "EUR", "pound": "GBP", "yen": "JPY", "yuan": "CNY", "rupee": "INR", "franc": "CHF",
        }.items()
    },
}  # fmt: skip
#: The English names of currencies, in the singular, and what each can mean.
_NAMES: dict[str, frozenset[str]] = {
    **dict.fromkeys(("dollar", "buck"), _SIGN_MEANINGS["$"]),
    **{
        name: frozenset(codes.split())
        for codes, names in {
            "USD": "us dollar,u.s. dollar,american dollar", "CAD": "canadian dollar", "EUR": "euro",
            "AUD": "australian dollar", "NZD": "new zealand dollar", "HKD": "hong kong dollar",
            "SGD": "singapore dollar", "GBP EGP LBP SDG SYP": "pound", "EGP": "egyptian pound",
            "GBP": "pound sterling,pounds sterling,british pound,quid", "JPY": "yen,japanese yen",
            "CNY": "yuan,chinese yuan,renminbi", "INR PKR LKR NPR MUR": "rupee", "INR": "indian rupee",
            "CHF XOF XAF XPF RWF": "franc", "CHF": "swiss franc", "MXN ARS CLP COP UYU PHP DOP": "peso",
            "MXN": "mexican peso", "ZAR": "rand", "BRL": "reais", "SEK ISK": "krona,kronor",
            "NOK DKK": "krone,kroner", "PLN": "zloty,złoty", "RUB BYN": "ruble,rouble", "KRW": "korean won",
            "THB": "baht", "MYR": "ringgit", "IDR": "rupiah", "TRY": "lira,turkish lira", "ILS": "shekel",
            "AED MAD": "dirham", "SAR QAR": "riyal", "NGN": "naira", "HUF": "forint", "CZK": "koruna",
            "UAH": "hryvnia", "KES TZS UGX": "shilling",
        }.items()
        for name in names.split(",")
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
RARER_CODE = "|".join(sorted(_RARER_CODES))
#: Codes that are everyday words in front of a number, as in TOP 10.
WORD_CODE = "ALL|CUP|TOP"
#: Seldom money, and often a word or the start of a name, as in CVE 2024 and AMD 7950.
SELDOM_MONEY = f"{WORD_CODE}|AMD|BAM|BOB|BSD|BTN|CDF|CVE|ERN|GIP|MOP|PAB|SCR|SDG|SOS|SSP|STN|SVC|TMT"
#: Often money, but also names that a version or a year follows, as in PHP 8.1, COP 26 and CAD 2020.
ALSO_A_NAME = "CAD|COP|CRC|DOP|MAD|PEN|PHP|SAR|TRY|RM|TL|R"
#: So well known that a reader takes USD100 for nothing but money.
BEST_KNOWN = POINT_CURRENCIES | {"EUR", "CHF", "CNY", "AUD"}
#: The signs that are one character, the commonest first.
SIGNS = "$€£¥₹₩₺₪₽₴฿₱₫₦₸"
COMMON_SIGNS = SIGNS[:5]
#: A sign as it stands in prose, where Markdown may escape a dollar.
SIGN = rf"(?:US|CA|AU|NZ|HK|MX|NT|[CASR])?\\?[$＄]|[{SIGNS[1:]}￥]"
_ANY_SIGN = "|".join(map(re.escape, sorted(_SIGN_MEANINGS, key=len, reverse=True)))
#: The units that a claim may write in any case. Longer signs come first.
COMMON_UNIT = rf"(?:{CODE})(?: ?\$)?|{_ANY_SIGN}"
#: Any code or sign that may stand beside a number in a cell or a claim, except the rand's bare R.
UNIT = f"(?:{RARER_CODE}|{COMMON_UNIT})"
#: The English names of currencies, which a claim may write after a number.
NAME = rf"(?<![^\W\d])(?:{'|'.join(map(re.escape, sorted(_NAMES, key=len, reverse=True)))})s?\b"


def is_currency(code: str) -> bool:
    """Whether this is one of the `CODES`."""
    return code in CODES


def minor_digits(code: str) -> int:
    """How many decimal places the currency's smallest unit takes: 2 for the cent, 0 for the yen."""
    return _MINOR_DIGITS.get(code, 2)


@lru_cache(maxsize=512)
def could_mean(unit: str) -> frozenset[str]:
    """As `meaning`, with all that a claim's name for a currency can stand for. Empty for a per cent sign."""
    if unit == "GBp":  # Pence, as share prices are quoted.
        return frozenset({"GBX"})
    if " or " in unit:  # As for cents, which several currencies have.
        return frozenset().union(*map(could_mean, unit.split(" or ")))
    name = unit.lower()
    return _NAMES.get(name) or _NAMES.get(name.removesuffix("s")) or meaning(unit)


@lru_cache(maxsize=512)
def meaning(unit: str) -> frozenset[str]:
    """The currencies that a sign, code or word can stand for."""
    name = unit.lower().replace("\\", "")
    if name.startswith("us "):
        return _MEANINGS["usd"]
    word = name.split()[0]
    return _MEANINGS.get(word) or _MEANINGS.get(word.rstrip(".").rstrip("s$"), frozenset())
