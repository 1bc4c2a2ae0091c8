"""Whether one claimed value matches one recorded value."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

import msgspec

from tieout.documents.json_values import EXACT, exact
from tieout.scoring.result import RULES_VERSION, Reason
from tieout.values import currencies, date_grammar, instants, numbers, numbers_v1, shorthands, spellings
from tieout.values.numbers import Quantity

FieldType = Literal["float", "integer", "timestamp", "date", "string", "exact", "boolean"]

RELATIVE = Decimal("0.001")
SECONDS = Decimal(5)
NEAR_ZERO = Decimal("1e-9")

_LONGEST_VALUE = 120
_CODE = re.compile(r"([A-Za-z]+[-_]?)[0-9]*")  # The usual id or word, which is no date and no time.
_TWO_NUMBERS = re.compile(r"\d\D+\d")
_ENDS_WITH_A_NAME = re.compile(rf"[0-9] (?:{currencies.NAME}|per ?cent)$", re.IGNORECASE)


class Tolerance(msgspec.Struct, frozen=True):
    """How a field's values are read and how far apart they may be. `absolute` overrides `relative`."""

    type: FieldType | None = None
    relative: Decimal = RELATIVE
    absolute: Decimal | None = None
    seconds: Decimal = SECONDS
    version: int = RULES_VERSION
    """Of the scoring rules. Version 1 reads only English numbers and ISO dates, and ignores currencies."""

    @property
    def is_given(self) -> bool:
        """Whether a profile asked for this distance."""
        return self.absolute is not None or self.relative is not RELATIVE

    def limit(self, record: Decimal) -> Decimal:
        """The greatest distance from a recorded float."""
        if self.absolute is not None:
            return self.absolute
        return EXACT.multiply(self.relative, max(record.copy_abs(), NEAR_ZERO))

    def applies_to(self, rule: str) -> bool:
        """Whether numbers may differ under a rule. An amount kept as text has no tolerance by default."""
        return rule == "float" or (rule == "amount" and self.is_given)

    def describe(self, rule: str) -> str | None:
        """The tolerance in words, such as "absolute 0.005". None for a rule that has none."""
        if self.applies_to(rule):
            return f"relative {self.relative}" if self.absolute is None else f"absolute {self.absolute}"
        return f"{self.seconds} seconds" if rule == "timestamp" else None


class Margin(msgspec.Struct, frozen=True):
    """A little less than a tolerance, in floats. It spares exact arithmetic where the answer is plain."""

    relative: float
    absolute: float

    @classmethod
    def within(cls, tolerance: Tolerance) -> "Margin":
        """The margin that lies just inside a tolerance."""
        if tolerance.absolute is None:
            return cls(0.999 * min(float(tolerance.relative), 1.0), 0.0)
        return cls(0.0, 0.999 * min(float(tolerance.absolute), 1e300))

    def surely_covers(self, claim: float, record: float) -> bool:
        """True only if the decimals that two floats stand for match. False says nothing."""
        size = abs(record)
        rounding = 1e-15 * (abs(claim) + size) + 1e-300  # More than floats can be off from their decimals.
        return abs(claim - record) + rounding < self.absolute + self.relative * size


def is_same_wording(claim: str, record: str) -> bool:
    """Whether the record is mere text, and the claim differs from it at most in case and white space."""
    differs_only_in_case = claim.isascii() and record.isascii() and claim.lower() == record.lower()
    if not differs_only_in_case and fold(claim) != fold(record):
        return False
    code = _CODE.fullmatch(record)
    return (code is not None and not _is_a_currency(code[1])) or rule_for(record, None) == "string"


@lru_cache(maxsize=1024)
def _is_a_currency(letters: str) -> bool:
    return bool(numbers.mask_units(f"{letters}1")[1])


def number(value: object, version: int = RULES_VERSION) -> Decimal | None:
    """A finite number, or text such as "$1,234.50" that is one."""
    if isinstance(value, str):
        if version == 1:
            return numbers_v1.read_claimed(value)
        amount = numbers.read_claimed(value)
        return shorthands.read_amount(value) if amount is None else amount
    if type(value) is Quantity:
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    return None if isinstance(value, float) and not math.isfinite(value) else exact(value)


def fold(text: str) -> str:
    """Text without case or white space, in one Unicode form."""
    if text.isascii():
        return "".join(text.lower().split())
    return unicodedata.normalize("NFC", "".join(unicodedata.normalize("NFC", text).casefold().split()))


def as_text(value: object) -> str:
    """A single value as the text that the rule `string` compares."""
    if type(value) is Quantity:
        return value.text
    return str(value).lower() if isinstance(value, bool) else str(value)


def truth(value: object, *, numeric: bool, version: int = RULES_VERSION) -> bool | None:
    """A truth value, or text that spells one. With `numeric`, 0 and 1 count too."""
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    if numeric and (amount := number(value, version)) in (0, 1):
        return amount == 1
    return None


def instant(
    value: object, zone: instants.Zone, *, epoch: bool, version: int = RULES_VERSION
) -> Decimal | None:
    """A time as seconds since 1970, or None. With `epoch`, a number is taken to be such seconds."""
    resolved = None
    if isinstance(value, str) and (resolved := zone.instant(value)) is None:
        resolved = zone.instant(respelt(value, version))
    return number(value, version) if resolved is None and epoch else resolved


def respelt(text: str, version: int = RULES_VERSION) -> str:
    """A date that is not in ISO form, in that form. Empty if there is none."""
    return (version > 1 and (spellings.read_evident_time(text) or shorthands.read_date(text))) or ""


def _time_kind(text: str, version: int) -> str | None:
    return instants.kind_of(text) or instants.kind_of(respelt(text, version))


def rule_for(record: Any, given: FieldType | None, version: int = RULES_VERSION) -> str:
    """The profile's type where the record can be read as one, and otherwise the record's own."""
    if record is None:
        return "null"
    if isinstance(record, float) and not math.isfinite(record):
        return "exact"
    if given and _fits(record, given, version):
        return given
    if isinstance(record, str):
        return instants.kind_of(record) or (_rule_for_text(record) if version > 1 else "string")
    if isinstance(record, bool):
        return "boolean"
    is_whole = isinstance(record, int) or (type(record) is Quantity and record.as_tuple().exponent == 0)
    return "integer" if is_whole else "float"


def _rule_for_text(text: str) -> str:
    """Digits alone may be an id, so only a unit, or both a group mark and a decimal mark, makes an amount."""
    text = text.strip()
    if len(text) > _LONGEST_VALUE or not numbers.may_be_a_number(text):
        return "string"
    if text[-1].isalpha() and _ENDS_WITH_A_NAME.search(text) and type(number(text)) is Quantity:
        return "amount"
    is_dressed = text.endswith(("%", "％")) or ("," in text and "." in text) or numbers.mask_units(text)[1]
    if is_dressed and spellings.spelling_of(text) in spellings.NUMBERS and number(text) is not None:
        is_an_id = ("-" in text or "." in text) and spellings.may_be_an_id(text)  # As CAD-100 or PHP 8.1.
        return "string" if is_an_id or spellings.is_open_amount(text) else "amount"
    if date_grammar.read_time_of_day(text):
        return "time"
    if type(shorthands.read_amount(text)) is Quantity:
        return "amount"
    may_be_a_date = _TWO_NUMBERS.search(text)  # It has at least a day and a year.
    return (may_be_a_date and _time_kind(text, RULES_VERSION)) or "string"


def _fits(record: object, given: FieldType, version: int) -> bool:
    if given in ("float", "integer"):
        return number(record, version) is not None
    if given in ("timestamp", "date"):
        is_time = isinstance(record, str) and _time_kind(record, version) is not None
        return is_time or (given == "timestamp" and number(record, version) is not None)
    return given != "boolean" or truth(record, numeric=True, version=version) is not None


def mismatch(claim: Any, record: Any, rule: str, tolerance: Tolerance, zone: instants.Zone) -> Reason | None:
    """Why two leaves do not match under the rule that `rule_for` picked, or None if they do."""
    if claim is None or record is None:
        return None if claim is record else Reason.DIFFERS
    said, found = read(claim, rule, tolerance, zone), read(record, rule, tolerance, zone)
    if said is None:
        is_same_text = tolerance.version > 1 and type(claim) is type(record) is str
        return None if is_same_text and fold(claim) == fold(record) else Reason.WRONG_TYPE
    if numbers.units_differ(said, found) or (rule == "amount" and _lacks_the_letters(said, record)):
        return Reason.DIFFERS
    if said == found:
        return None
    if rule == "timestamp" or tolerance.applies_to(rule):
        limit = tolerance.seconds if rule == "timestamp" else tolerance.limit(found)
        if EXACT.subtract(said, found).copy_abs() <= limit:
            return None
    return Reason.WRONG_TYPE if rule == "exact" and said[0] != found[0] else Reason.DIFFERS


def _lacks_the_letters(said: Decimal, record: str) -> bool:
    """A bare 100 does not show that RM100 is money, where a claim with a currency does."""
    return type(said) is not Quantity and spellings.may_be_an_id(record)


def read(value: Any, rule: str, tolerance: Tolerance, zone: instants.Zone) -> Any:
    """A leaf in the form that a rule compares, or None if it has no such form."""
    version = tolerance.version
    if rule == "float" or rule == "integer" or rule == "amount":
        return number(value, version)
    if rule == "string":
        return None if isinstance(value, float) and not math.isfinite(value) else fold(as_text(value))
    if rule == "timestamp":
        return instant(value, zone, epoch=tolerance.type == "timestamp", version=version)
    if rule == "date" or rule == "time":
        return _read_calendar(value, rule, zone, version) if isinstance(value, str) else None
    if rule == "boolean":
        return truth(value, numeric=tolerance.type == "boolean", version=version)
    if value is None or isinstance(value, str | bool):
        return type(value).__name__, value
    amount = number(value)
    return "number", repr(value) if amount is None else amount


def _read_calendar(text: str, rule: str, zone: instants.Zone, version: int) -> int | str | None:
    if rule == "time":
        return date_grammar.read_time_of_day(text.strip())
    day = zone.day(text)
    return zone.day(respelt(text, version)) if day is None else day
