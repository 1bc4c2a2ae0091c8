"""Whether one claimed value matches one recorded value."""

import math
import unicodedata
from decimal import Decimal
from typing import Any, Literal

import msgspec

from tieout.documents.json_values import EXACT, exact
from tieout.scoring.result import Reason
from tieout.values import instants
from tieout.values.numbers_v1 import read_claimed

FieldType = Literal["float", "integer", "timestamp", "date", "string", "exact", "boolean"]

RELATIVE = Decimal("0.001")
SECONDS = Decimal(5)
NEAR_ZERO = Decimal("1e-9")


class Tolerance(msgspec.Struct, frozen=True):
    """How a field's values are read and how far apart they may be. `absolute` overrides `relative`."""

    type: FieldType | None = None
    relative: Decimal = RELATIVE
    absolute: Decimal | None = None
    seconds: Decimal = SECONDS

    def limit(self, record: Decimal) -> Decimal:
        """The greatest distance from a recorded float."""
        if self.absolute is not None:
            return self.absolute
        return EXACT.multiply(self.relative, max(record.copy_abs(), NEAR_ZERO))

    def describe(self, rule: str) -> str | None:
        if rule == "float":
            return f"relative {self.relative}" if self.absolute is None else f"absolute {self.absolute}"
        return f"{self.seconds} seconds" if rule == "timestamp" else None


def number(value: object) -> Decimal | None:
    """A finite number, or text such as "$1,234.50" that is one. Commas may only separate thousands."""
    if isinstance(value, str):
        return read_claimed(value)
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    return None if isinstance(value, float) and not math.isfinite(value) else exact(value)


def fold(text: str) -> str:
    """Text without case or white space, in one Unicode form."""
    if text.isascii():
        return "".join(text.lower().split())
    return unicodedata.normalize("NFC", "".join(unicodedata.normalize("NFC", text).casefold().split()))


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def truth(value: object, *, numeric: bool) -> bool | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    if numeric and (amount := number(value)) in (0, 1):
        return amount == 1
    return None


def instant(value: object, zone: instants.Zone, *, epoch: bool) -> Decimal | None:
    resolved = zone.instant(value) if isinstance(value, str) else None
    return number(value) if resolved is None and epoch else resolved


def rule_for(record: Any, given: FieldType | None) -> str:
    """The profile's type where the record can be read as one, and otherwise the record's own."""
    if record is None:
        return "null"
    if isinstance(record, float) and not math.isfinite(record):
        return "exact"
    if given and _fits(record, given):
        return given
    if isinstance(record, str):
        return instants.kind_of(record) or "string"
    if isinstance(record, bool):
        return "boolean"
    return "integer" if isinstance(record, int) else "float"


def _fits(record: object, given: FieldType) -> bool:
    if given in ("float", "integer"):
        return number(record) is not None
    if given in ("timestamp", "date"):
        is_time = isinstance(record, str) and instants.kind_of(record) is not None
        return is_time or (given == "timestamp" and number(record) is not None)
    return given != "boolean" or truth(record, numeric=True) is not None


def mismatch(claim: Any, record: Any, rule: str, tolerance: Tolerance, zone: instants.Zone) -> Reason | None:
    """Why two leaves do not match under the rule that `rule_for` picked, or None if they do."""
    if claim is None or record is None:
        return None if claim is record else Reason.DIFFERS
    said, found = read(claim, rule, tolerance, zone), read(record, rule, tolerance, zone)
    if said is None:
        return Reason.WRONG_TYPE
    if said == found:
        return None
    if rule == "float" or rule == "timestamp":
        limit = tolerance.limit(found) if rule == "float" else tolerance.seconds
        if EXACT.subtract(said, found).copy_abs() <= limit:
            return None
    return Reason.WRONG_TYPE if rule == "exact" and said[0] != found[0] else Reason.DIFFERS


def read(value: Any, rule: str, tolerance: Tolerance, zone: instants.Zone) -> Any:
    """A leaf in the form that a rule compares, or None if it has no such form."""
    if rule == "float" or rule == "integer":
        return number(value)
    if rule == "string":
        return None if isinstance(value, float) and not math.isfinite(value) else fold(as_text(value))
    if rule == "timestamp":
        return instant(value, zone, epoch=tolerance.type == "timestamp")
    if rule == "date":
        return zone.day(value) if isinstance(value, str) else None
    if rule == "boolean":
        return truth(value, numeric=tolerance.type == "boolean")
    if value is None or isinstance(value, str | bool):
        return type(value).__name__, value
    amount = number(value)
    return "number", repr(value) if amount is None else amount
