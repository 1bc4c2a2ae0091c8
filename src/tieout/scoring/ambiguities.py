"""The words for a value that has two readings, in a score's warnings and in the reason for UNVERIFIED.

A warning only says that a wrong field has such a value. `doubts.py` tries whether the other reading is right.
"""

from tieout.values import spellings

DATE_ORDER = "does not show the order of its day, month and year; write dates as 2026-03-04"
CENTURY = "does not show its century; write dates as 2026-03-04"
TIME_ZONE = "names a time zone that has several offsets; write times as 2026-03-04T10:00:00-05:00"
SERIAL_DATE = "is a number, as which a spreadsheet stores a date that has lost its format"
DECIMAL_MARK = "does not show which mark is the decimal one"
BALANCE = "is marked as a credit or a debit, which does not show its sign; write a signed number"
AMOUNT_OR_ID = 'may be an amount or an id; for an amount, give the field type = "float"'
NUMBER_OR_CODE = 'is text, which may be a number or a code; for a number, give the field type = "float"'
PERCENTAGE = "is a percentage, and the other side does not show whether it is one too"
HUNDREDTHS = "counts cents or pence, and the other side does not show whether it counts them too"


def warning(claim: object, record: object, rule: str) -> str | None:
    """What is open about the values of a wrong field, if anything. It does not quote the record."""
    return _about_claim(claim, rule) or _about_record(claim, record, rule)


def _about_claim(claim: object, rule: str) -> str | None:
    if type(claim) is not str:
        return None
    if rule in ("date", "timestamp") and spellings.is_open_time(claim):
        return f"{claim!r} {DATE_ORDER}"
    if rule in ("float", "integer", "amount") and spellings.is_open_number(claim):
        return f"{claim!r} {DECIMAL_MARK}, and was read as in English; write a JSON number"
    return None


def _about_record(claim: object, record: object, rule: str) -> str | None:
    if type(record) is not str:
        return None
    if rule == "amount" and type(claim) is not str and spellings.may_be_an_id(record):
        return f"the record {AMOUNT_OR_ID}"
    if rule == "string" and (spellings.is_open_time(record) or spellings.is_open_amount(record)):
        return "the record's value can be read in two ways, so it matches only the same text"
    return None
