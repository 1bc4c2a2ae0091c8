"""The ways that a whole cell can spell a number, a date or a truth value, and the plain value of each.

Each spelling has a common pattern, which is small and quick, and most have a full one. A column seldom needs
the full patterns, so a drill gives them to DuckDB only for a column that has shown an `UNCOMMON` cell.
"""

import re
from collections.abc import Collection
from decimal import Decimal
from enum import Enum
from functools import cache

from tieout.values import currencies, date_grammar, loose_dates, numbers
from tieout.values.date_grammar import CLOCK, COMMON_CLOCK, DAY, MONTH, after_weekday, in_order
from tieout.values.numbers import LEAD, MASK, commonly_dressed, grouped

PADDING = f"\t{numbers.SPACES}"


class Spelling(Enum):
    """A cell has the first spelling that it fits, once its padding is gone. Any other cell is text."""

    INTEGER = "42"
    WHOLE = "$12, (12) or 1 200"
    LETTERED = "RM100 or PHP 8, which may be an amount or an id"
    OPEN_POINT = "1.234"
    OPEN_COMMA = "1,234"
    GROUPED_BY_COMMA = "1,234,567"
    GROUPED_BY_POINT = "1.234.567"
    POINT = "1.5"
    COMMA = "1,5"
    POWER = "1e+9"
    NOT_FINITE = "NaN"
    TRUTH = "true"
    DAY = "2026-03-04"
    TIME = "2026-03-04 12:00"
    OPEN_DAY = "03/04/2026"
    OPEN_TIME = "03/04/2026 12:00"
    DMY_DAY = "13/04/2026"
    DMY_TIME = "13/04/2026 12:00"
    MDY_DAY = "04/13/2026"
    MDY_TIME = "04/13/2026 12:00"
    POINTED_MDY_DAY = "04.13.2026"
    POINTED_MDY_TIME = "04.13.2026 12:00"
    TIME_OF_DAY = "1:30 PM"
    ERROR = "#N/A"
    DASH = "-"
    ABSENT = "n/a, or another word that stands in place of a value"
    TEXT = "anything else"
    #: No cell's own spelling. It notes of a column that some cell fits only a full pattern.
    UNCOMMON = "R$ 12, 15% or Wed, 4 Mar 2026"


_S = Spelling
_DIGITS = {
    _S.WHOLE: numbers.WHOLE,
    _S.OPEN_POINT: rf"[+]?{LEAD}\.[0-9]{{3}}",
    _S.OPEN_COMMA: f"[+]?{LEAD},[0-9]{{3}}",
    _S.GROUPED_BY_COMMA: grouped(","),
    _S.GROUPED_BY_POINT: numbers.in_threes(r"\."),
    _S.POINT: numbers.fraction(r"\.", ","),
    _S.COMMA: numbers.fraction(",", r"\."),
}


def _dates(evident: str, clock: str) -> dict[Spelling, str]:
    days = {
        (_S.DAY, _S.TIME): evident,
        (_S.OPEN_DAY, _S.OPEN_TIME): in_order(MONTH, MONTH),
        (_S.DMY_DAY, _S.DMY_TIME): in_order(DAY, MONTH),
        (_S.MDY_DAY, _S.MDY_TIME): in_order(MONTH, DAY),
    }
    return {
        spelling: f"(?:{pattern}){rest}"
        for pair, pattern in days.items()
        for spelling, rest in zip(pair, ("", clock), strict=True)
    }


_VERSION = r"[1-9][0-9]?\.[0-9]"
_COMMON = {
    _S.INTEGER: "0|-?[1-9][0-9]*",
    **{spelling: commonly_dressed(digits) for spelling, digits in _DIGITS.items()},
    _S.POWER: "-?(?:[1-9][eE][0-9]{1,2}|[1-9][0-9]*[eE][-+][0-9]{1,3})",  # But 12E45 is an id.
    _S.NOT_FINITE: "(?i:nan|[-+]?inf(?:inity)?)",
    _S.TRUTH: "(?i:true|false)",
    **_dates(date_grammar.COMMON_EVIDENT_DAY, COMMON_CLOCK),
}
#: The full patterns of all but numbers, whose currencies Python and DuckDB find in different ways.
_FULL = {
    **{spelling: after_weekday(day) for spelling, day in _dates(date_grammar.EVIDENT_DAY, CLOCK).items()},
    _S.POINTED_MDY_DAY: date_grammar.POINTED_MDY,
    _S.POINTED_MDY_TIME: date_grammar.POINTED_MDY + CLOCK,
    _S.TIME_OF_DAY: date_grammar.TIME_OF_DAY,
    _S.ERROR: r"#(?:N/A|(?:NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC)!|NAME\?)|Err:[0-9]{3}",
    _S.DASH: numbers.MINUS,
    _S.LETTERED: f"(?:{currencies.IN_CAPITALS}|{currencies.RARER_CODE}|R)-?{numbers.UNGROUPED}"
    f"|(?:{currencies.SELDOM_MONEY}) (?:{numbers.UNGROUPED}|{_VERSION})"
    f"|(?:{currencies.ALSO_A_NAME}) (?:[1-9][0-9]?|(?:19|20)[0-9]{{2}}|{_VERSION})",
}
_ABSENT = (
    r"(?i:n/[ad]|n\.?a\.?|k\.a\.|null|\(null\)|<na>|nat|none|nil|tb[acd]|unknown"
    r"|missing|not (?:available|applicable))"
    r"|\\N|\?|—|---?|\.\.\.?"
)

_WITH_EITHER = {_S.INTEGER, _S.WHOLE, _S.LETTERED, _S.OPEN_POINT, _S.OPEN_COMMA, _S.POWER, _S.NOT_FINITE}
_WITH_MARK = {
    "point": _WITH_EITHER | {_S.POINT, _S.GROUPED_BY_COMMA},
    "comma": _WITH_EITHER | {_S.COMMA, _S.GROUPED_BY_POINT},
}
NUMBERS = frozenset(_WITH_MARK["point"] | _WITH_MARK["comma"])
DAYS = frozenset({_S.DAY, _S.OPEN_DAY, _S.DMY_DAY, _S.MDY_DAY, _S.POINTED_MDY_DAY})
TIMES = DAYS | {_S.TIME, _S.OPEN_TIME, _S.DMY_TIME, _S.MDY_TIME, _S.POINTED_MDY_TIME}
_OPEN_TIMES = frozenset({_S.OPEN_DAY, _S.OPEN_TIME})

#: Every date and time has one of these, so other text is spared their patterns.
_MAY_BE_A_TIME = re.compile(r"[0-9]{4}|[0-9][:/]|[0-9] ?[AaPp]\.?[Mm]|[ '’-][0-9]{2}\b", re.ASCII)
#: Spares ids such as ORD-2026-17 the tidying: a loose date has a space or a typeset dash, or is all digits.
_MAY_BE_LOOSE = re.compile(r"[^!-~]|^[0-9]{8}|^[0-9].*[.A-Z]")
_LONGEST_UNCOMMON = 200
_IS_ABSENT = re.compile(_ABSENT, re.ASCII)
_LETTERS_AND_DIGITS = re.compile("[A-Za-z]+-?[0-9]+")
_IN_DIGITS = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})((?:[ ,T].*)?)")


def pattern_of(spellings: Collection[Spelling]) -> str:
    """A pattern for a cell, without padding, that has any of these spellings other than text."""
    choices = [_COMMON[spelling] for spelling in spellings if spelling in _COMMON]
    if _S.ABSENT in spellings:
        choices.append(_ABSENT)
    if _S.UNCOMMON in spellings:
        choices += [_FULL[spelling] for spelling in spellings if spelling in _FULL]
        if digits := "|".join(_DIGITS[spelling] for spelling in spellings if spelling in _DIGITS):
            choices += [numbers.dressed(digits), numbers.in_rand(digits)]
        if _S.WHOLE in spellings:
            choices.append(numbers.dash())
    return "|".join(f"(?:{choice})" for choice in choices)


@cache
def _common(spelling: Spelling) -> re.Pattern[str]:
    return re.compile(_COMMON[spelling], re.ASCII)


@cache
def _full(spelling: Spelling) -> re.Pattern[str]:
    """For a number, the pattern is of a cell whose currencies are masked."""
    if spelling in _FULL:
        return re.compile(_FULL[spelling], re.ASCII)
    pattern = numbers.dressed(_DIGITS[spelling], MASK)
    return re.compile(f"{pattern}|{numbers.dash(MASK)}" if spelling is _S.WHOLE else pattern, re.ASCII)


def common_spelling_of(cell: str) -> Spelling | None:
    """As `spelling_of`, but an uncommon cell counts as text."""
    cell = cell.strip(PADDING)
    if not cell:
        return None
    is_words = cell[0].isalpha() and not cell[-1].isdigit() and ":" not in cell  # Spares most patterns.
    tried = (_S.NOT_FINITE, _S.TRUTH) if is_words else _COMMON
    return next((spelling for spelling in tried if _common(spelling).fullmatch(cell)), _S.TEXT)


def spelling_of(cell: str) -> Spelling | None:
    """None for a blank cell."""
    spelling = common_spelling_of(cell)
    if spelling is not _S.TEXT or len(cell) > _LONGEST_UNCOMMON:
        return spelling
    cell = cell.strip(PADDING)
    if _IS_ABSENT.fullmatch(cell):
        return _S.ABSENT
    if (narrow := numbers.narrowed(cell)) != cell:
        spelling = spelling_of(narrow) or _S.TEXT
        return spelling if spelling in NUMBERS or spelling in TIMES else _S.TEXT
    masked, units = numbers.mask_units(cell)
    if units and _full(_S.LETTERED).fullmatch(cell):
        return _S.LETTERED
    if units or masked.endswith(("%", ")", "-")):
        spelling = next((spelling for spelling in _DIGITS if _full(spelling).fullmatch(masked)), _S.TEXT)
    if spelling is _S.TEXT and (len(cell) == 1 or cell.startswith(("#", "Err:")) or _may_be_a_time(cell)):
        return next((spelling for spelling in _FULL if _full(spelling).fullmatch(cell)), _S.TEXT)
    return spelling


def _may_be_a_time(text: str) -> bool:
    return len(text) <= _LONGEST_UNCOMMON and _MAY_BE_A_TIME.search(text) is not None


def read_number(cell: str, decimal: str) -> int | float | Decimal | None:
    """The number in a cell whose decimal mark is "point" or "comma", or None if it holds none."""
    is_padded, cell = cell.endswith(" "), numbers.narrowed(cell).strip(PADDING)
    spelling = spelling_of(cell.removeprefix("+"))
    if spelling is _S.DASH:  # An accounting format pads its zero to line up. A bare dash may mean "none".
        return 0 if is_padded else None
    if spelling not in _WITH_MARK[decimal]:
        return None
    if spelling is _S.NOT_FINITE:
        return None if cell.startswith(("++", "+-")) else float(cell)
    masked, units = (cell, []) if spelling is _S.INTEGER else numbers.mask_units(cell)
    return numbers.undress(masked, units, "point" if spelling is _S.LETTERED else decimal)


def read_time(cell: str, dates: str) -> str | None:
    """A cell's date or time as ISO 8601 text, or None if it holds none. `dates` is the order."""
    cell = numbers.narrowed(cell).strip(PADDING)
    return date_grammar.read_date(cell, dates) if spelling_of(cell) in TIMES else None


@cache
def _any_time() -> re.Pattern[str]:
    days = f"{date_grammar.EVIDENT_DAY}|{in_order(DAY, DAY)}|{date_grammar.POINTED_MDY}"
    return re.compile(f"{after_weekday(days)}(?:{CLOCK})?", re.ASCII)


def time_spelling(text: str) -> Spelling | None:
    """The spelling of text that is a date, with or without a clock. Quick for any other text."""
    text = text.strip()
    if not _may_be_a_time(text) or not _any_time().fullmatch(text):
        return None
    return next((each for each in _FULL if each in TIMES and _full(each).fullmatch(text)), None)


def is_open_number(text: str) -> bool:
    """Whether text is a number whose one mark may be the decimal one or not, as in 1.234."""
    return spelling_of(text) in (_S.OPEN_POINT, _S.OPEN_COMMA)


def is_open_amount(text: str) -> bool:
    """Whether text is like 1.200 €, in a currency whose users may mean a thousand and more by it."""
    return spelling_of(text) is _S.OPEN_POINT and any(
        currencies.meaning(unit).isdisjoint(currencies.POINT_CURRENCIES)
        for unit in numbers.mask_units(text)[1]
    )


def may_be_an_id(text: str) -> bool:
    """Whether text is like RM100, which is an amount in ringgit to one reader and a room to another."""
    return spelling_of(text) is _S.LETTERED and text.strip()[:3] not in currencies.BEST_KNOWN


def is_lettered_id(text: str) -> bool:
    """Whether text is letters and then digits, as R-5531 is, and not surely money, as USD100 is."""
    if not _LETTERS_AND_DIGITS.fullmatch(text):
        return False
    return may_be_an_id(text) or spelling_of(text) not in NUMBERS


def is_open_time(text: str) -> bool:
    """Whether text is a date that could be another: 03/04/2026, or 13/04/26, whose year may be first."""
    spelling = time_spelling(text)
    return spelling is not None and _is_open(text, spelling)


def read_evident_time(text: str) -> str | None:
    """ISO 8601 text for a date that needs no other cell to settle it, and None for any other text."""
    text = numbers.narrowed(text)
    if not _may_be_a_time(text):
        return None
    if (spelling := time_spelling(text)) is None and _MAY_BE_LOOSE.search(text):
        spelling = time_spelling(text := loose_dates.tidied(text))
    if spelling is None or _is_open(text, spelling):
        return None
    return date_grammar.read_date(text.strip(), "mdy" if spelling in (_S.MDY_DAY, _S.MDY_TIME) else "dmy")


def possible_times(text: str) -> list[str]:
    """ISO 8601 text for each day or moment that a date in digits can be, by the order of its parts."""
    text = numbers.narrowed(text).strip()
    found = _IN_DIGITS.fullmatch(text)
    if not found:
        return []
    first, _, second, last, clock = found.groups()
    orders = [(last, second, first), (last, first, second)]
    if len(first) == len(last) == 2:
        orders.append((first, second, last))
    days = (f"{date_grammar.full_year(year)}-{month}-{day}{clock}" for year, month, day in orders)
    return list(dict.fromkeys(filter(None, map(read_evident_time, days))))


def _is_open(text: str, spelling: Spelling) -> bool:
    if spelling in (_S.MDY_DAY, _S.MDY_TIME):  # With more than 12 in the middle, the year cannot be first.
        return False
    return spelling in _OPEN_TIMES or re.search(r"\b[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}\b", text) is not None
