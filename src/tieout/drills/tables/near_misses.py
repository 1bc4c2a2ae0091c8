"""Differences whose cause does not show when the two cells are read side by side."""

import unicodedata

from tieout.values import serial_dates, spellings

_WITH_A_PROFILE = "which a profile's rule for strings ignores"


def explain(baseline: str, export: str) -> str | None:
    """What a spreadsheet or a copy may have done to one of two cells that differ."""
    if baseline == export:
        return None
    if unicodedata.normalize("NFC", baseline) == unicodedata.normalize("NFC", export):
        return f"only in how accents are encoded, {_WITH_A_PROFILE}"
    if baseline.split() == export.split():
        return f"only in white space, {_WITH_A_PROFILE}"
    if _is_serial_of(baseline, export) or _is_serial_of(export, baseline):
        return "the number is how a spreadsheet stores this date, so give its column a date format"
    return None


def _is_serial_of(number: str, date: str) -> bool:
    if not (moment := serial_dates.read(number)):
        return False
    readings = (spellings.read_time(date, order) or "" for order in ("dmy", "mdy"))
    return moment in (reading.removesuffix("T00:00:00") for reading in readings)
