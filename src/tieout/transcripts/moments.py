"""The time at which a log says that something happened."""

from decimal import Decimal
from typing import Any

from tieout.scoring import matching
from tieout.values import instants

_KEYS = ("timestamp", "created_at", "created", "start_time", "time")
_YEAR_5000 = 10**11  # In seconds. A larger number counts milliseconds, microseconds or nanoseconds.

#: As the log wrote it, which may be a number since 1970.
Moment = str | None


def moment_of(item: dict[str, Any]) -> Moment:
    """The time that a message or a record gives under one of the usual keys, if any."""
    for key in _KEYS:
        if type(value := item.get(key)) in (str, int, Decimal):
            return str(value)
    return None


def instant(moment: object) -> str | None:
    """In RFC 3339, in UTC, or None if it is no time. Text without an offset is in UTC."""
    seconds = matching.instant(moment, instants.Zone(), epoch=True)
    if seconds is None or not 0 <= seconds < 10**20:
        return None
    while seconds >= _YEAR_5000 and matching.number(moment) is not None:
        seconds = seconds.scaleb(-3)
    return instants.as_utc(seconds)


def nanoseconds(moment: object) -> int:
    """Since 1970, or 0 if it is no time."""
    written = None if moment is None else instant(moment)
    seconds = matching.instant(written, instants.Zone(), epoch=False) if written else None
    return int(seconds * 10**9) if seconds else 0
