"""Lengths of time as people write them."""

import re
from decimal import Decimal

from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.values.plurals import counted

_UNITS: dict[str, Decimal | int] = {"ms": Decimal("0.001"), "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = 3650 * 86400


def seconds(value: object) -> float:
    """A length of time, given as a number of seconds or as text like "90s", "5m", "24h" or "7 days".

    Raises ValueError with a cause fit for a message.
    """
    amount = None
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        amount = Decimal(value)
    elif isinstance(value, str):
        spelling = (
            r"(\d{1,9}(?:\.\d{1,9})?) *(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)?"
        )
        if found := re.fullmatch(spelling, value.strip().lower()):
            unit = found[2] or "s"
            amount = Decimal(found[1]) * _UNITS[unit if unit == "ms" else unit[0]]
    if amount is None or not amount.is_finite() or not 0 <= amount <= _LONGEST:
        raise ValueError(f'{value!s:.40} is not a length of time; write seconds, or text like "5m" or "24h"')
    return float(amount)


def given(value: object, name: str) -> float:
    """As `seconds`, for an option or an argument. Raises InputError with its `name`."""
    try:
        return seconds(value)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error


def in_words(length: float) -> str:
    """Such as "24 hours" or "7 days"."""
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if length % size == 0 and (unit != "day" or length > size):
            return counted(int(length // size), unit)
    return f"{length:g} second{'' if length == 1 else 's'}"


def setting(document: TomlDocument, *steps: str | int, default: float) -> float:
    """The length of time that a settings file gives at `steps`, in seconds."""
    try:
        return seconds(document.at(steps))
    except LookupError:
        return default
    except ValueError as error:
        raise document.error(steps, str(error)) from error


def positive_setting(document: TomlDocument, *steps: str | int, default: float) -> float:
    """As `setting`, for a time-out or another length of time that cannot be 0."""
    length = setting(document, *steps, default=default)
    if length == 0:
        raise document.error(steps, "must be more than 0")
    return length
