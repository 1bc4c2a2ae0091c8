"""The one spelling of a moment in stored records. It has a fixed width, so it sorts as text."""

import datetime as dt

import msgspec

from tieout.errors import InputError


def utc_now() -> dt.datetime:
    """The present moment, in UTC."""
    return dt.datetime.now(dt.UTC)


def stamp(moment: dt.datetime) -> str:
    """A moment as it is stored, such as 2026-03-01T12:00:00.000000Z."""
    moment = moment.astimezone(dt.UTC)
    if type(moment) is dt.datetime and moment.microsecond:  # Here msgspec writes the same, much faster.
        text: str = msgspec.to_builtins(moment)
        return text
    return moment.isoformat(timespec="microseconds")[:-6] + "Z"


def parse(value: str | dt.datetime, name: str = "time") -> dt.datetime:
    """An ISO date or time; UTC unless it says otherwise."""
    try:
        moment = dt.datetime.fromisoformat(value) if isinstance(value, str) else value
        return moment.astimezone(dt.UTC) if moment.tzinfo else moment.replace(tzinfo=dt.UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name}: {value!r:.60} is not a time like 2026-03-01 or 2026-03-01T12:00Z"
        ) from error
