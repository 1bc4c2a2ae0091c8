"""For how long a reviewer's word on a held call counts."""

import datetime as dt

from sqlalchemy import Connection

from tieout.store import ledger
from tieout.values import timestamps
from tieout.views.requests import Request


def age_of_ruling(db: Connection, request: Request, now: dt.datetime) -> dt.timedelta:
    """The longest time that the clock and the entries since a request's ruling show to have passed.

    An entry from before the ruling plays no part, however fast its clock ran. Setting the clock back does
    not make a ruling younger, and a ruling that is dated in the future ages all the same.
    """
    if request.decided_time is None or request.decided_entry is None:
        return dt.timedelta(0)
    since = [now, *map(timestamps.parse, ledger.time_span(db, after=request.decided_entry))]
    return max(since) - min(timestamps.parse(request.decided_time), *since)
