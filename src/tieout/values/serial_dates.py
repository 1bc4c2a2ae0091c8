"""The numbers that spreadsheets keep dates as, which show when a column has lost its format."""

import datetime as dt
from decimal import Decimal

from tieout.values import numbers

_DAY_ZERO = dt.datetime(1899, 12, 30)  # noqa: DTZ001 - a spreadsheet has no time zone
#: From 1 March 1900, before which spreadsheets count differently, to the end of 2199.
_FIRST, _LAST = 61, 109_574


def read(value: object) -> str | None:
    """ISO 8601 text for the day, or the nearest second, that a number would be as a date."""
    days = numbers.read_claimed(str(value))
    if type(days) is not Decimal or not _FIRST <= days <= _LAST:
        return None
    moment = _DAY_ZERO + dt.timedelta(seconds=round(days * 86400))
    return moment.isoformat().removesuffix("T00:00:00")
