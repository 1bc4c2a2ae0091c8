"""ISO 8601 dates and times as exact instants."""

import datetime as dt
import re
from decimal import Decimal

from tieout.documents.json_values import EXACT

_ISO = re.compile(
    r"\s*(\d{4})-(\d\d)-(\d\d)"
    r"(?:[Tt ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,30}))?)?"
    r" ?(?:([Zz]|UTC|GMT)|([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)?)?\s*",
    re.ASCII,
)
_EPOCH = dt.datetime(1970, 1, 1)  # noqa: DTZ001 - wall-clock arithmetic; offsets are applied apart
_SECOND = dt.timedelta(seconds=1)
_DAY = 86400
# Two days inside the years 1 to 9999, so that no offset leads out of what datetime holds.
_EARLIEST, _LATEST = -62135596800 + 2 * _DAY, 253402300799 - 2 * _DAY


def _parse(text: str) -> tuple[int, str | None, int | None, bool] | None:
    """Wall-clock seconds since 1970, the fraction's digits, any offset, and whether it has a time."""
    found = _ISO.fullmatch(text)
    if not found:
        return None
    year, month, day, hour, minute, second, fraction, utc, sign, hours, minutes, seconds = found.groups()
    try:
        wall = dt.datetime(  # noqa: DTZ001
            int(year), int(month), int(day), int(hour or 0), int(minute or 0), int(second or 0)
        )
    except ValueError:
        return None
    offset = 0 if utc else None
    if sign:
        offset = (int(hours) * 3600 + int(minutes or 0) * 60 + int(seconds or 0)) * int(f"{sign}1")
    return (wall - _EPOCH) // _SECOND, fraction, offset, hour is not None


def kind_of(text: str) -> str | None:
    """ "timestamp", "date", or None for other text."""
    parts = _parse(text)
    return parts and ("timestamp" if parts[3] else "date")


def as_utc(instant: Decimal) -> str:
    """An instant in ISO form, or as epoch seconds if it is outside the calendar."""
    whole = int(instant.to_integral_value("ROUND_FLOOR"))
    if not _EARLIEST <= whole <= _LATEST:
        return str(instant)
    fraction = f"{EXACT.subtract(instant, whole):f}"[1:].rstrip("0.") if instant != whole else ""
    return f"{(_EPOCH + whole * _SECOND).isoformat()}{fraction}Z"


class Zone:
    """Resolves times in one time zone, and notes each offset that it used.

    Evidence keeps those `offsets`, so a later change to the world's time zone rules cannot change how it
    recomputes.
    """

    def __init__(self, name: str = "UTC", offsets: dict[str, int] | None = None) -> None:
        self.name = name
        self.offsets = {} if offsets is None else offsets

    def instant(self, text: str) -> Decimal | None:
        """Seconds since 1970. A date alone is its midnight; a wall time that occurs twice is the first."""
        parts = _parse(text)
        if not parts:
            return None
        wall, fraction, offset, _ = parts
        whole = Decimal(wall - (self._offset(wall, local=True) if offset is None else offset))
        return EXACT.add(whole, Decimal(f"0.{fraction}")) if fraction else whole

    def day(self, text: str) -> int | None:
        """Days since 1970 on this zone's calendar."""
        parts = _parse(text)
        if not parts:
            return None
        wall, _, offset, _ = parts
        if offset is not None:
            wall += self._offset(wall - offset, local=False) - offset
        return wall // _DAY

    def _offset(self, seconds: int, *, local: bool) -> int:
        if self.name == "UTC":
            return 0
        moment = _EPOCH + min(max(seconds, _EARLIEST), _LATEST) * _SECOND
        label = moment.isoformat() + ("" if local else "Z")
        if label not in self.offsets:
            from zoneinfo import ZoneInfo

            zone = ZoneInfo(self.name)
            aware = moment.replace(tzinfo=zone) if local else moment.replace(tzinfo=dt.UTC).astimezone(zone)
            self.offsets[label] = (aware.utcoffset() or dt.timedelta()) // _SECOND
        return self.offsets[label]
